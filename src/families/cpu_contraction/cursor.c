#include "families/cpu_contraction/cursor.h"

#include "base/arith.h"

static twi_cpu_range range_from(int64_t first, int64_t length, int64_t end) {
    return (twi_cpu_range){first, first + twi_min(length, end - first)};
}

/* Moves on to the next range within `whole`, or back to its first. It is false in the second case. */
static bool step_range(twi_cpu_range *range, int64_t length, twi_cpu_range whole) {
    const bool has_more = range->end < whole.end;
    *range = range_from(has_more ? range->end : whole.first, length, whole.end);
    return has_more;
}

int64_t twi_cpu_region_count(const twi_cpu_nest *nest) {
    const twi_cpu_blocking *blocking = &nest->blocking;
    return nest->layout.batch * blocking->regions[TWI_ROWS] * blocking->regions[TWI_COLUMNS] *
           blocking->parts[TWI_ROWS] * blocking->parts[TWI_COLUMNS] * blocking->parts[TWI_DEPTH];
}

/* Takes the last digit off a number in mixed bases. */
static int64_t take_digit(int64_t *number, int64_t base) {
    if (base == 1) return 0;
    const int64_t digit = *number % base;
    *number /= base;
    return digit;
}

/* Rows or columns of a region. A short last part lacks some of its regions. */
static twi_cpu_range region_range(const twi_cpu_nest *nest, int axis, int64_t part, int64_t region, int64_t length) {
    const int64_t part_length = nest->blocking.part[axis];
    const twi_cpu_range whole = range_from(part * part_length, part_length, nest->layout.size[axis]);
    return range_from(whole.first + region * length, length, whole.end);
}

bool twi_cpu_start_region(const twi_cpu_nest *nest, int64_t region, twi_cpu_block_place *place) {
    const twi_cpu_blocking *blocking = &nest->blocking;
    place->region = region;
    const int64_t across = take_digit(&region, blocking->regions[TWI_COLUMNS]);
    const int64_t down = take_digit(&region, blocking->regions[TWI_ROWS]);
    const int64_t row_part = take_digit(&region, blocking->parts[TWI_ROWS]);
    const int64_t column_part = take_digit(&region, blocking->parts[TWI_COLUMNS]);
    place->depth_part = take_digit(&region, blocking->parts[TWI_DEPTH]);
    place->batch = region;
    const twi_cpu_range rows = region_range(nest, TWI_ROWS, row_part, down, blocking->region_rows);
    const twi_cpu_range columns = region_range(nest, TWI_COLUMNS, column_part, across, blocking->region_columns);
    const twi_cpu_range depth = region_range(nest, TWI_DEPTH, place->depth_part, 0, blocking->part[TWI_DEPTH]);
    place->region_columns = columns;
    place->region_depth = depth;
    place->block[TWI_ROWS] = rows;
    place->block[TWI_COLUMNS] = range_from(columns.first, blocking->block_columns, columns.end);
    place->block[TWI_DEPTH] = range_from(depth.first, blocking->block_depth, depth.end);
    return rows.first < rows.end && columns.first < columns.end;
}

bool twi_cpu_advance(const twi_cpu_nest *nest, twi_cpu_block_place *place) {
    return step_range(&place->block[TWI_COLUMNS], nest->blocking.block_columns, place->region_columns) ||
           step_range(&place->block[TWI_DEPTH], nest->blocking.block_depth, place->region_depth);
}

void twi_cpu_open_cursor(const twi_cpu_nest *nest, const twi_call *call, twk_i64 *table_memory,
                         twi_cpu_cursor *cursor) {
    const int64_t entries[] = {nest->blocking.region_rows, nest->blocking.block_columns, nest->blocking.block_depth};
    *cursor = (twi_cpu_cursor){.nest = nest, .call = call};
    for (int axis = 0; axis < TWI_CPU_AXES; axis++) {
        for (int tensor = 0; tensor < TWK_TENSORS; tensor++) {
            if (nest->walk[axis][tensor].even) continue;
            cursor->tables[axis][0].offsets[tensor] = table_memory;
            cursor->tables[axis][1].offsets[tensor] = table_memory + entries[axis];
            table_memory += 2 * entries[axis];
        }
    }
}

static int64_t offset_of(const twi_mode *modes, int count, int tensor, int64_t index) {
    int64_t offset = 0;
    for (int i = 0; i + 1 < count; i++) {
        offset += index % modes[i].length * modes[i].stride[tensor];
        index /= modes[i].length;
    }
    return count ? offset + index * modes[count - 1].stride[tensor] : 0;
}

static void fill_offsets(const twi_mode *modes, int count, int tensor, twi_cpu_range range, twk_i64 *offsets) {
    const int64_t length = modes[0].length;
    const int64_t stride = modes[0].stride[tensor];
    int64_t outer = range.first / length;
    int64_t inner = range.first % length;
    for (int64_t left = range.end - range.first; left > 0; outer++, inner = 0) {
        const int64_t start = offset_of(modes + 1, count - 1, tensor, outer) + inner * stride;
        const int64_t steps = twi_min(left, length - inner);
        for (int64_t i = 0; i < steps; i++) offsets[i] = start + i * stride;
        offsets += steps;
        left -= steps;
    }
}

static bool is_same(twi_cpu_range one, twi_cpu_range other) { return one.first == other.first && one.end == other.end; }

static const twi_cpu_tables *tables_for(twi_cpu_cursor *cursor, int axis, twi_cpu_range range) {
    const twi_group group = cursor->nest->group[axis];
    int *latest = &cursor->latest[axis];
    if (group.count < 2 || is_same(cursor->tables[axis][*latest].range, range)) return &cursor->tables[axis][*latest];
    *latest ^= 1;
    twi_cpu_tables *tables = &cursor->tables[axis][*latest];
    if (is_same(tables->range, range)) return tables;
    tables->range = range;
    for (int tensor = 0; tensor < TWK_TENSORS; tensor++)
        if (tables->offsets[tensor])
            fill_offsets(cursor->nest->modes + group.first, group.count, tensor, range, tables->offsets[tensor]);
    return tables;
}

static inline twk_cpu_axis axis_of(const twi_cpu_walk *walk, const twk_i64 *offsets, const twi_cpu_range *range) {
    return (twk_cpu_axis){offsets, walk->stride, range->first, range->end - range->first, walk->run, walk->distance};
}

static inline void find_view(const twi_cpu_cursor *cursor, const twi_cpu_block_place *place,
                             const twi_cpu_tables *const *tables, int tensor, int rows, int columns,
                             twk_cpu_view *view) {
    const twi_cpu_nest *nest = cursor->nest;
    const twi_group batch = nest->group[TWI_BATCH];
    view->data = cursor->call->tensor[tensor];
    view->dtype = cursor->call->ops.dtype[tensor];
    if (view->data)
        view->data = twk_cpu_address(view, offset_of(nest->modes + batch.first, batch.count, tensor, place->batch));
    view->rows = axis_of(&nest->walk[rows][tensor], tables[rows]->offsets[tensor], &place->block[rows]);
    view->columns = axis_of(&nest->walk[columns][tensor], tables[columns]->offsets[tensor], &place->block[columns]);
}

void twi_cpu_find_views(twi_cpu_cursor *cursor, const twi_cpu_block_place *place, twk_cpu_view views[TWK_TENSORS]) {
    const twi_cpu_layout *layout = &cursor->nest->layout;
    const twi_cpu_tables *tables[TWI_CPU_AXES];
    for (int axis = 0; axis < TWI_CPU_AXES; axis++) tables[axis] = tables_for(cursor, axis, place->block[axis]);
    find_view(cursor, place, tables, layout->left, TWI_ROWS, TWI_DEPTH, &views[layout->left]);
    find_view(cursor, place, tables, layout->right, TWI_DEPTH, TWI_COLUMNS, &views[layout->right]);
    find_view(cursor, place, tables, TWK_E, TWI_ROWS, TWI_COLUMNS, &views[TWK_E]);
    for (int d = TWK_D0; d < TWK_D0 + cursor->nest->d_count; d++)
        find_view(cursor, place, tables, d, TWI_ROWS, TWI_COLUMNS, &views[d]);
}
