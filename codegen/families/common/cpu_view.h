/* A block of a tensor, seen as a matrix: element (i, j) lies at the offset of row i plus the offset of column j. */
#ifndef TWK_COMMON_CPU_VIEW_H
#define TWK_COMMON_CPU_VIEW_H

#include "common/convert.h"

/* `count` indices of a group of modes, from `first` on, as one tensor stores them. Offsets count elements. */
typedef struct twk_cpu_axis {
    const twk_i64 *offsets; /* null if the indices are `stride` apart */
    twk_i64 stride;
    twk_i64 first, count;

    /* If the tensor is contiguous along this axis, `run` indices that are `distance` apart are neighbours in memory.
     * Otherwise both are 0. */
    twk_i64 run, distance;
} twk_cpu_axis;

typedef struct twk_cpu_view {
    char *data;
    int dtype;
    twk_cpu_axis rows, columns;
} twk_cpu_view;

/* A row-major matrix cut into panels of `width` columns. The pitches count elements. */
typedef struct twk_cpu_panels {
    void *data;
    twk_i64 row_pitch, width, panel_pitch;
} twk_cpu_panels;

#define TWK_CPU_ONE_PANEL (1LL << 30) /* as a width */

/* For each of its lanes, index `first + lane + step * distance` lies `step` elements after index `first + lane`. */
typedef struct twk_cpu_band {
    twk_i64 lanes, steps;
} twk_cpu_band;

TWK_FN twk_i64 twk_cpu_offset(const twk_cpu_axis *axis, twk_i64 index) {
    return axis->offsets ? axis->offsets[index] : (axis->first + index) * axis->stride;
}

TWK_FN void *twk_cpu_address(const twk_cpu_view *view, twk_i64 offset) {
    return view->data + offset * twk_dtype_bytes(view->dtype);
}

TWK_FN int twk_cpu_is_constant(const twk_cpu_axis *axis) { return !axis->offsets && axis->stride == 0; }

/* Keeps at most `count` indices, from `start` on. */
TWK_FN void twk_cpu_narrow(twk_cpu_axis *axis, twk_i64 start, twk_i64 count) {
    if (axis->offsets) axis->offsets += start;
    axis->first += start;
    axis->count = twk_min_i64(count, axis->count - start);
}

TWK_FN twk_cpu_view twk_cpu_transposed(const twk_cpu_view *view) {
    return (twk_cpu_view){view->data, view->dtype, view->columns, view->rows};
}

TWK_FN twk_cpu_view twk_cpu_row_major(void *data, int dtype, twk_i64 rows, twk_i64 columns, twk_i64 pitch) {
    return (twk_cpu_view){(char *)data, dtype, {0, pitch, 0, rows, 0, 0}, {0, 1, 0, columns, pitch, 1}};
}

/* The longest band that starts at `index`, on an axis that has runs. It covers lanes * steps indices. */
TWK_FN twk_cpu_band twk_cpu_band_at(const twk_cpu_axis *axis, twk_i64 index) {
    const twk_i64 left = axis->count - index;
    const twk_i64 place = axis->first + index;
    if (axis->distance == 1)
        return (twk_cpu_band){1, twk_min_i64(left, axis->run - (place < axis->run ? place : place % axis->run))};
    const twk_i64 lane = place % axis->distance;
    if (lane != 0 || left < axis->distance) return (twk_cpu_band){twk_min_i64(left, axis->distance - lane), 1};
    const twk_i64 steps = axis->run - place / axis->distance % axis->run;
    return (twk_cpu_band){axis->distance, twk_min_i64(left / axis->distance, steps)};
}

#endif
