/* Copies an input's part of a box to a buffer, in E's order. */
#include <string.h>

#include "base/arith.h"
#include "families/cpu_map/map.h"

enum { LEAST_PLANE = 32 /* elements: a smaller one is not worth a call */ };

static bool has_mode(twi_mode_set set, int mode) { return set >> mode & 1; }

/* The modes of a plane. The shorter side takes its next mode while that follows in memory and the other lacks it. */
static void choose_plane(twi_staging *staging, const twi_box *box, int input, int64_t *width, int64_t *height) {
    int across = 0;
    int down = 0;
    *width = *height = 1;
    for (;;) {
        const twi_mode_set taken = staging->across | staging->down;
        const int x = across < box->count ? staging->order.mode[across] : 0;
        const bool rows_follow = across == 0 || x == staging->order.mode[across - 1] + 1; /* as a low plane's must */
        const bool can_widen = across < box->count && !has_mode(taken, x) && box->modes[x].stride[input] == *width &&
                               (rows_follow || *height * box->bytes[input] >= TWK_CPU_MAP_TRANSPOSE_BYTES);
        const bool can_deepen = down < box->count && !has_mode(taken, down);
        if (can_deepen && (!can_widen || *height <= *width)) {
            staging->down |= 1U << down;
            *height *= box->modes[down++].extent;
        } else if (can_widen) {
            staging->across |= 1U << x;
            *width *= box->modes[x].extent;
            across = box->modes[x].extent == box->modes[x].length ? across + 1 : box->count;
        } else {
            return;
        }
    }
}

int64_t twi_plan_staging(twi_staging *staging, const twi_box *box, int input, bool can_transpose) {
    staging->across = staging->down = 0;
    const int64_t side = TWK_CPU_MAP_TRANSPOSE_BYTES / box->bytes[input];
    const int64_t run = box->modes[0].extent;
    if (can_transpose && twi_abs(box->modes[0].stride[input]) > 1) {
        int64_t width = 0;
        int64_t height = 0;
        choose_plane(staging, box, input, &width, &height);
        staging->kind = TWI_BY_TRANSPOSING;
        if (width > 1 && width * height >= LEAST_PLANE && twi_max(width, height) >= side) return width + height;
    }
    staging->kind = run >= twi_max(side, 2) ? TWI_BY_RUNS : TWI_BY_ELEMENTS;
    return twi_box_volume(box) / (staging->kind == TWI_BY_RUNS ? run : 1);
}

/* Repeats a list of offsets along one more mode, and returns its new length. */
static int extend(int32_t *offsets, int count, int extent, int64_t stride) {
    for (int done = count; done < count * extent; done++) offsets[done] = (int32_t)(offsets[done - count] + stride);
    return count * extent;
}

static void list_runs(twi_stager *stager, const twi_box *box, int input, int first_mode) {
    int count = 1;
    stager->table[0] = 0;
    for (int i = first_mode; i < box->count; i++)
        count = extend(stager->table, count, stager->extent[i], box->modes[i].stride[input]);
    stager->runs =
        (twk_cpu_runs){stager->table, count, first_mode ? stager->extent[0] : 1, box->modes[0].stride[input]};
}

/* Unless the stager is direct, the buffer stands for E. */
static void list_planes(twi_stager *stager, const twi_box *box, const twi_staging *staging, int input) {
    int64_t buffer_stride[TWK_MAP_MAX_MODES];
    int32_t *from_rows = stager->table;
    int height = 1;
    int64_t volume = 1;
    from_rows[0] = 0;
    stager->reach = 0;
    twi_odometer_clear(&stager->planes);
    for (int i = 0; i < box->count; i++) {
        const int64_t *stride = box->modes[i].stride;
        buffer_stride[i] = stager->is_direct ? stride[TWK_MAP_E] : volume;
        const int64_t strides[] = {stride[TWK_MAP_A], stride[TWK_MAP_B], buffer_stride[i]};
        if (has_mode(staging->down, i)) height = extend(from_rows, height, stager->extent[i], stride[input]);
        else if (!has_mode(staging->across, i)) twi_odometer_add(&stager->planes, stager->extent[i], strides);
        stager->reach += twi_max((stager->extent[i] - 1) * stride[input], 0);
        volume *= stager->extent[i];
    }
    int32_t *to_rows = from_rows + height;
    int width = 1;
    bool rows_follow = true;
    to_rows[0] = 0;
    for (int i = 0; i < box->count && has_mode(staging->across, staging->order.mode[i]); i++) {
        const int mode = staging->order.mode[i];
        rows_follow &= stager->extent[mode] == 1 || buffer_stride[mode] == (int64_t)width * height;
        width = extend(to_rows, width, stager->extent[mode], buffer_stride[mode]);
    }
    stager->plane = (twk_cpu_plane){to_rows, from_rows, width, height, .may_overrun = rows_follow};
}

void twi_list_offsets(twi_stager *stager, const twi_cpu_map *map, int input, const twi_map_place *place,
                      bool is_direct) {
    const twi_staging *staging = &map->staging[input];
    const size_t extent_bytes = (size_t)map->box.count * sizeof *place->extent;
    if (stager->extent[0] && stager->is_direct == is_direct && memcmp(stager->extent, place->extent, extent_bytes) == 0)
        return;
    memcpy(stager->extent, place->extent, extent_bytes);
    stager->is_direct = is_direct;
    stager->staged = NULL;
    if (staging->kind == TWI_BY_TRANSPOSING) list_planes(stager, &map->box, staging, input);
    else list_runs(stager, &map->box, input, staging->kind == TWI_BY_RUNS);
}

void twi_stage(twi_stager *stager, const twi_cpu_map *map, int input, const char *tensor, const twi_map_place *place,
               char *buffer) {
    const twi_box *box = &map->box;
    const twi_staging *staging = &map->staging[input];
    const int size = box->bytes[input];
    const int size_index = __builtin_ctz((unsigned)size);
    const char *from = tensor + place->origin[input] * size;
    twi_list_offsets(stager, map, input, place, false);
    if (stager->staged == from) return;
    stager->staged = from;
    if (staging->kind != TWI_BY_TRANSPOSING) {
        map->functions->gather[size_index](buffer, from, &stager->runs);
        return;
    }
    stager->plane.may_overread =
        place->origin[input] + stager->reach + TWK_CPU_MAP_TRANSPOSE_BYTES / size <= staging->highest;
    const int64_t *offset = stager->planes.offset;
    do {
        map->functions->transpose_block[size_index](buffer + offset[TWK_MAP_E] * size, from + offset[input] * size,
                                                    &stager->plane);
    } while (twi_odometer_step(&stager->planes));
}
