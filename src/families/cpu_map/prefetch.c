/* Prefetches a box, since the hardware's own prefetchers cannot follow hundreds of short runs. */
#include "base/arith.h"
#include "families/cpu_map/map.h"

enum { LINE = TWI_MAP_LINE_BYTES };

void twi_start_prefetch(twi_prefetcher *p, const twi_cpu_map *map, int tensor, const char *data,
                        const twi_map_place *place, bool ends_only) {
    int64_t run = 1;
    int64_t runs = 1;
    int64_t volume = 1;
    int64_t offset_bits = 0;
    twi_odometer_clear(&p->runs);
    for (int i = 0; i < map->box.count; i++) {
        const int mode = tensor == TWK_MAP_E ? i : map->staging[tensor].order.mode[i];
        const int64_t *stride = map->box.modes[mode].stride;
        volume *= place->extent[mode];
        if (stride[tensor] == run && p->runs.count == 0) {
            run *= place->extent[mode];
        } else if (stride[tensor] != 0 && place->extent[mode] > 1) {
            twi_odometer_add(&p->runs, place->extent[mode], stride);
            runs *= place->extent[mode];
            offset_bits |= stride[tensor];
        }
    }
    p->tensor = tensor;
    p->size = map->box.bytes[tensor];
    p->origin = data + place->origin[tensor] * p->size;
    p->ends_only = ends_only;
    p->run_bytes = run * p->size;
    p->done_bytes = 0;
    p->may_straddle = ((uintptr_t)p->origin | (uintptr_t)(offset_bits * p->size)) % LINE != 0;
    const int64_t lines = runs * (ends_only ? 2 : twi_ceil_div(p->run_bytes, LINE) + p->may_straddle);
    p->lines_per_chunk = twi_ceil_div(lines * TWI_MAP_CHUNK_BYTES, twi_max(volume * map->box.bytes[TWK_MAP_E], 1));
    if (ends_only && !p->may_straddle && p->run_bytes % LINE == 0) p->origin = NULL;
}

static void prefetch_line(const char *address) { __builtin_prefetch(address, 0, 2); }

void twi_prefetch(twi_prefetcher *p, int64_t written_bytes) {
    int64_t lines = (p->lines_per_chunk * written_bytes + TWI_MAP_CHUNK_BYTES - 1) / TWI_MAP_CHUNK_BYTES;
    while (p->origin && lines > 0) {
        const char *run = p->origin + p->runs.offset[p->tensor] * p->size;
        if (p->ends_only) {
            if ((uintptr_t)run % LINE) prefetch_line(run);
            if ((uintptr_t)(run + p->run_bytes) % LINE) prefetch_line(run + p->run_bytes - 1);
            lines -= 2;
        } else {
            const int64_t end = twi_min(p->run_bytes, p->done_bytes + lines * LINE);
            int64_t done = p->done_bytes;
            for (; done < end; done += LINE, lines--) prefetch_line(run + done);
            p->done_bytes = done;
            if (done < p->run_bytes) return;
            if (p->may_straddle) prefetch_line(run + p->run_bytes - 1);
            lines -= p->may_straddle;
        }
        p->done_bytes = 0;
        if (!twi_odometer_step(&p->runs)) p->origin = NULL;
    }
}
