/* Runs a map on the CPU. While a thread writes one box it prefetches the next, so that memory is read and written at
 * once, however far apart the runs lie. */
#include <string.h>

#include "base/arith.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "families/cpu_map/map.h"

enum { LINE = TWI_MAP_LINE_BYTES, CHUNK_BYTES = TWI_MAP_CHUNK_BYTES };

typedef struct job {
    const twi_cpu_map *map;
    const twi_call *call;
    bool streams;
} job;

typedef struct worker {
    job job;
    char *tensor[TWK_MAP_TENSORS];
    twi_mode_order grid_order;
    twi_odometer grid;
    twi_prefetcher prefetchers[TWK_MAP_TENSORS];
    twi_stager stagers[TWI_MAP_INPUTS];
    _Alignas(LINE) char chunk[CHUNK_BYTES];
    _Alignas(LINE) char buffers[TWI_MAP_BUFFER_BYTES + TWI_MAP_INPUTS * (TWK_CPU_MAP_SLACK_BYTES + LINE)];
} worker;

static void start_grid(worker *w, int64_t box_index) {
    const twi_box *box = &w->job.map->box;
    const int count = twi_box_grid_order(box, TWI_ALONG_LEAD, &w->grid_order);
    twi_odometer_clear(&w->grid);
    for (int i = 0; i < count; i++) {
        const twi_box_mode *mode = &box->modes[w->grid_order.mode[i]];
        struct twi_wheel *wheel = &w->grid.wheels[w->grid.count++];
        wheel->length = twi_ceil_div(mode->length, mode->extent);
        wheel->digit = box_index % wheel->length;
        box_index /= wheel->length;
        for (int t = 0; t < TWK_MAP_TENSORS; t++) {
            wheel->stride[t] = mode->stride[t] * mode->extent;
            w->grid.offset[t] += wheel->digit * wheel->stride[t];
        }
    }
}

static void find_place(twi_map_place *place, const worker *w) {
    const twi_box *box = &w->job.map->box;
    memcpy(place->origin, w->grid.offset, sizeof place->origin);
    for (int i = 0; i < box->count; i++) place->extent[i] = (int32_t)box->modes[i].extent;
    for (int i = 0; i < w->grid.count; i++) {
        const twi_box_mode *mode = &box->modes[w->grid_order.mode[i]];
        place->extent[w->grid_order.mode[i]] =
            (int32_t)twi_min(mode->extent, mode->length - w->grid.wheels[i].digit * mode->extent);
    }
}

static inline void scatter_as(char *to, const char *from, int64_t count, int64_t step, int size) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * step * size, from + i * size, (size_t)size);
}

static void scatter(char *to, const char *from, int64_t count, int64_t step, int size) {
    switch (size) {
    case 1: scatter_as(to, from, count, step, 1); break;
    case 2: scatter_as(to, from, count, step, 2); break;
    case 4: scatter_as(to, from, count, step, 4); break;
    case 8: scatter_as(to, from, count, step, 8); break;
    default: scatter_as(to, from, count, step, 16); break;
    }
}

static void write_chunk(worker *w, char *e, const char *a, const char *b, int64_t count) {
    const twi_cpu_map *map = w->job.map;
    const int size = map->box.bytes[TWK_MAP_E];
    const int64_t step = map->box.modes[0].stride[TWK_MAP_E];
    const char *result = a;
    if (map->streams_computed && w->job.streams && ((uintptr_t)e | (uintptr_t)(count * size)) % LINE == 0) {
        map->functions->stream_computed(&w->job.call->ops, e, a, b, (int)count);
        return;
    }
    if (!map->is_plain) {
        const bool is_direct = step == 1 && !w->job.streams;
        map->functions->compute(&w->job.call->ops, is_direct ? e : w->chunk, a, b, (int)count);
        if (is_direct) return;
        result = w->chunk;
    }
    if (step != 1) scatter(e, result, count, step, size);
    else if (w->job.streams) map->functions->stream(e, result, (size_t)(count * size));
    else memcpy(e, result, (size_t)(count * size));
}

/* Returns the input's buffer, filled with copies of one element. */
static char *repeat(worker *w, int input, const char *element, int64_t count) {
    static const int32_t start = 0;
    const twi_cpu_map *map = w->job.map;
    char *buffer = w->buffers + map->staging[input].buffer_offset;
    const twk_cpu_runs run = {.starts = &start, .count = 1, .length = (int)count};
    map->functions->gather[__builtin_ctz((unsigned)map->box.bytes[input])](buffer, element, &run);
    return buffer;
}

/* Chunks end at lines of E, so that only a run's own ends share one. */
static void write_run(worker *w, char *at[TWK_MAP_TENSORS], int64_t length) {
    const twi_box *box = &w->job.map->box;
    const int log2_size = __builtin_ctz((unsigned)box->bytes[TWK_MAP_E]);
    const int64_t e_step = box->modes[0].stride[TWK_MAP_E] * box->bytes[TWK_MAP_E];
    const int64_t most = twi_min(CHUNK_BYTES >> log2_size, TWK_CPU_MAP_CHUNK);
    int64_t step[TWI_MAP_INPUTS];
    for (int t = 0; t < TWI_MAP_INPUTS; t++) {
        const bool is_repeated = w->job.map->staging[t].kind == TWI_REPEATED;
        if (is_repeated) at[t] = repeat(w, t, at[t], twi_min(length, most));
        step[t] = is_repeated ? 0 : box->bytes[t];
    }
    for (int64_t done = 0, count = 0; done < length; done += count) {
        char *e = at[TWK_MAP_E] + done * e_step;
        count = length - done <= most ? length - done : most - (int64_t)((uintptr_t)e % LINE >> log2_size);
        for (int t = 0; t < TWK_MAP_TENSORS; t++)
            if (w->prefetchers[t].origin) twi_prefetch(&w->prefetchers[t], count << log2_size);
        write_chunk(w, e, at[TWK_MAP_A] + done * step[TWK_MAP_A], at[TWK_MAP_B] + done * step[TWK_MAP_B], count);
    }
}

static void write_box(worker *w, const twi_map_place *place) {
    const twi_cpu_map *map = w->job.map;
    char *origin[TWK_MAP_TENSORS];
    bool is_staged[TWK_MAP_TENSORS] = {false};
    for (int t = 0; t < TWK_MAP_TENSORS; t++) {
        is_staged[t] = t < TWI_MAP_INPUTS && map->staging[t].kind > TWI_REPEATED;
        origin[t] = is_staged[t] ? w->buffers + map->staging[t].buffer_offset
                                 : w->tensor[t] + place->origin[t] * map->box.bytes[t];
        if (is_staged[t]) twi_stage(&w->stagers[t], map, t, w->tensor[t], place, origin[t]);
    }
    twi_odometer runs;
    twi_odometer_clear(&runs);
    int64_t length = 1;
    for (int i = 0; i < map->box.count; i++) {
        if (i < map->run_modes) length *= place->extent[i];
        else twi_odometer_add(&runs, place->extent[i], map->box.modes[i].stride);
    }
    int64_t written = 0;
    do {
        char *at[TWK_MAP_TENSORS];
        for (int t = 0; t < TWK_MAP_TENSORS; t++)
            at[t] = origin[t] + (is_staged[t] ? written : runs.offset[t]) * map->box.bytes[t];
        write_run(w, at, length);
        written += length;
    } while (twi_odometer_step(&runs));
}

static void start_worker(worker *w, const job *shared) {
    w->job = *shared;
    for (int t = 0; t < TWK_MAP_TENSORS; t++) {
        w->tensor[t] = shared->call->tensor[shared->map->box.bytes[t] ? twi_map_tensor(t) : TWK_A];
        w->prefetchers[t].origin = NULL;
    }
    for (int t = 0; t < TWI_MAP_INPUTS; t++) twi_reset_stager(&w->stagers[t]);
}

static void work(void *context, int index, int count) {
    TWI_SCRATCH(worker, w);
    start_worker(w, context);
    const twi_cpu_map *map = w->job.map;
    const int64_t boxes = twi_box_count(&map->box);
    const int64_t share = boxes / count + (index < boxes % count);
    start_grid(w, boxes / count * index + twi_min(index, boxes % count));
    twi_map_place places[2];
    find_place(&places[0], w);
    for (int64_t i = 0; i < share; i++) {
        twi_map_place *next = &places[(i + 1) % 2];
        twi_odometer_step(&w->grid);
        find_place(next, w);
        const bool is_direct = w->job.streams && twi_can_stream_directly(map, w->tensor[TWK_MAP_E], &places[i % 2]);
        for (int t = 0; t < TWK_MAP_TENSORS && i + 1 < share; t++)
            if (map->prefetches[t] && !(is_direct && t == TWK_MAP_E))
                twi_start_prefetch(&w->prefetchers[t], map, t, w->tensor[t], next, t == TWK_MAP_E && w->job.streams);
        if (is_direct)
            twi_stream_directly(&w->stagers[TWK_MAP_A], &w->prefetchers[TWK_MAP_A], map, w->tensor, &places[i % 2]);
        else write_box(w, &places[i % 2]);
    }
    if (w->job.streams) map->functions->fence();
}

tw_status twi_run_cpu_map(const void *state, const twi_call *call) {
    const twi_cpu_map *map = state;
    /* In place, E's lines are in the cache already. */
    const bool in_place = call->tensor[TWK_E] == call->tensor[TWK_A] || call->tensor[TWK_E] == call->tensor[TWK_B];
    job shared = {map, call, map->streams && !in_place};
    if (map->threads == 1) work(&shared, 0, 1);
    else twi_parallel(map->threads, work, &shared);
    return TW_OK;
}
