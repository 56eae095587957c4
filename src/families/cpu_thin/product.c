/* Lists the rows, columns and steps of a box's product. */
#include "families/cpu_thin/schedule.h"

/* A core's, as in the loop nest's cost model. */
static const double LOADS_PER_CYCLE = 2, INSTRUCTIONS_PER_CYCLE = 4, MULTIPLY_LATENCY = 4;

/* Fitted: cycles to start each of these, and for each of a tile's rows and results. */
static const double CALL_CYCLES = 21, TILE_CYCLES = 5.5, ROW_CYCLES = 1.1, RESULT_CYCLES = 0.81, STRETCH_CYCLES = 3;
static const double LEAST_FULL_SHARE = 0.7; /* of the tiles of rows that share their factors */

typedef enum role { STEP, COLUMN, SHARING_ROW, OWN_ROW, ROLES } role;

static role role_of(const twi_thin_side *side) {
    if (side->stride[TWI_THIN_OUT] == 0) return STEP;
    if (side->stride[TWI_THIN_RIGHT] == 0) return SHARING_ROW;
    return side->stride[TWI_THIN_LEFT] == 0 ? COLUMN : OWN_ROW;
}

/* Offsets in left, right and out, as they are being listed. */
typedef struct lists {
    int32_t *list[3];
    int count;
} lists;

static lists start_lists(twi_thin_pool *pool, int count, bool in_left, bool in_out) {
    int32_t *left = in_left ? twi_thin_take(pool, count) : NULL, *right = twi_thin_take(pool, count);
    return (lists){{left, right, in_out ? twi_thin_take(pool, count) : NULL}, 1};
}

static void add_sides(lists *to, const twi_thin_shape *shape, role wanted) {
    for (const twi_thin_side *side = shape->sides + shape->lane_count; side < shape->sides + shape->count; side++) {
        if (role_of(side) != wanted) continue;
        for (int i = 0; i < 3; i++)
            twi_thin_extend(to->list[i], to->count, side->extent, side->stride[TWI_THIN_LEFT + i]);
        to->count *= side->extent;
    }
}

/* The lanes as vectors, of which the last overlaps the one before it. */
typedef struct vectors {
    int count, width, last;
    bool in_right;
} vectors;

static void add_vectors(lists *to, const vectors *v, int count) {
    for (int i = 0; i < 3; i++) {
        const int has_lanes = i != 1 || v->in_right;
        twi_thin_extend(to->list[i], to->count, count, has_lanes * v->width);
        for (int j = 0; to->list[i] && count == v->count && j < to->count; j++)
            to->list[i][(count - 1) * to->count + j] = to->list[i][j] + has_lanes * v->last;
    }
    to->count *= count;
}

/* By repeating the last row. */
static void fill_tile(lists *rows, int height) {
    for (; rows->count % height != 0; rows->count++)
        for (int i = 0; i < 3 && rows->list[i]; i++) rows->list[i][rows->count] = rows->list[i][rows->count - 1];
}

static twk_cpu_thin_offsets offsets_of(const lists *from, int count) {
    return (twk_cpu_thin_offsets){from->list[0], from->list[1], from->list[2], count};
}

/* A ragged last vector comes first, since its sums are masked before the others join them. */
static void list_steps(twk_cpu_thin_product *product, const twi_thin_setting *setting, const twi_thin_shape *shape,
                       const vectors *v, int slots, twi_thin_pool *pool) {
    lists steps = start_lists(pool, v->count * slots, true, false);
    product->steps = offsets_of(&steps, v->count * slots);
    const int kept = shape->lanes % v->width;
    if (kept == 0 || v->last < 0) {
        if (v->count > 1) add_vectors(&steps, v, v->count);
        add_sides(&steps, shape, STEP);
        return;
    }
    const int words = setting->sum_size / 4, first = v->count > 1 ? v->width - kept : 0;
    for (int word = first * words; word < (first + kept) * words; word++) product->mask[word] = -1;
    product->masked_steps = slots;
    lists whole = {.count = 1};
    for (int i = 0; i < 2 && steps.list[i]; i++) {
        steps.list[i][0] = i == 0 || v->in_right ? v->last : 0;
        if (v->count > 1) *(whole.list[i] = steps.list[i] + slots) = 0;
    }
    add_sides(&steps, shape, STEP);
    if (v->count > 1) add_vectors(&whole, v, v->count - 1);
    add_sides(&whole, shape, STEP);
}

static double step_cycles(const twi_thin_setting *setting, const twk_cpu_thin_product *product, double rows,
                          double columns) {
    const bool multiplies = product->factor != TWK_CPU_THIN_NO_FACTOR;
    const double parts = twk_is_complex(setting->needs->dtype) ? 2 : 1;
    const double factors = multiplies ? parts * columns * (product->sharing_rows ? 1 : rows) : 0;
    const double loads = rows + factors + (1 + multiplies) * (product->dense_steps ? 0 : product->is_deep ? rows : 1);
    const double issue = (loads + parts * rows * columns + 2) / INSTRUCTIONS_PER_CYCLE;
    return fmax(fmax(rows * columns * setting->needs->cycles_per_multiply, MULTIPLY_LATENCY),
                fmax(loads / LOADS_PER_CYCLE, issue));
}

static twi_thin_effort effort_of(const twi_thin_setting *setting, const twk_cpu_thin_product *product) {
    const int height = product->is_deep ? TWI_THIN_DEEP_SUMS : setting->instance->tile[0];
    const int widest = product->sharing_rows ? setting->instance->tile[1] : setting->needs->own_columns;
    const int group = product->sharing_rows ? product->sharing_rows : product->rows.count;
    const double across = (double)twi_ceil_div(product->columns.count, widest),
                 columns = product->columns.count / across;
    const double calls = across * product->rows.count / group;
    const double tiles = calls * (double)(product->is_deep ? group : twi_ceil_div(group, height));
    const double steps =
        (double)twi_ceil_div(product->steps.count + product->dense_steps, product->is_deep ? height : 1);
    const double stretches =
        (double)twi_ceil_div((int64_t)steps, TWK_CPU_THIN_TICK_STEPS) + (product->masked_steps > 0);
    const double results = height * columns * (twk_is_complex(setting->needs->dtype) ? 2 : 1);
    const double tile = TILE_CYCLES + (product->is_deep ? 0 : ROW_CYCLES * height) + RESULT_CYCLES * results +
                        STRETCH_CYCLES * stretches + steps * step_cycles(setting, product, height, columns);
    return (twi_thin_effort){calls * CALL_CYCLES + tiles * tile,
                             tiles * (product->columns.count == 1 ? steps : stretches)};
}

void twi_thin_plan_product(twi_thin_schedule *schedule, const twi_thin_setting *setting, const twi_thin_box *box,
                           const twi_thin_shape *shape, twi_thin_pool *pool) {
    twk_cpu_thin_product *product = &schedule->product;
    const int width = setting->needs->lanes, height = setting->instance->tile[0];
    if (box->is_dense) product->dense_steps = (int)twi_max(shape->lanes / width - 1, 0) & -TWI_THIN_DEEP_SUMS;
    const int listed = product->dense_start = shape->lanes - product->dense_steps * width;
    const vectors all = {(int)twi_ceil_div(listed, width), width, (int)twi_max(listed - width, 0),
                         box->right_has_lanes};
    const vectors none = {1, width, -1, false};
    int slots[ROLES] = {1, 1, 1, 1};
    for (int i = shape->lane_count; i < shape->count; i++) slots[role_of(&shape->sides[i])] *= shape->sides[i].extent;
    product->factor = box->right_has_lanes ? TWK_CPU_THIN_VECTOR : TWK_CPU_THIN_SCALAR;
    if (!setting->size[box->right]) product->factor = TWK_CPU_THIN_NO_FACTOR;
    list_steps(product, setting, shape, box->sums_lanes ? &all : &none, slots[STEP], pool);

    lists columns = start_lists(pool, slots[COLUMN], false, true);
    add_sides(&columns, shape, COLUMN);
    product->columns = offsets_of(&columns, columns.count);

    const int row_vectors = box->sums_lanes ? 1 : all.count;
    const int sharing = slots[SHARING_ROW] * (box->right_has_lanes ? 1 : row_vectors);
    const int sharing_rows = (int)twi_round_up(sharing, height),
              all_rows = row_vectors * slots[SHARING_ROW] * slots[OWN_ROW];
    const bool shares = columns.count > 1 && sharing >= LEAST_FULL_SHARE * sharing_rows;
    product->sharing_rows = shares ? sharing_rows : 0;
    product->is_deep =
        columns.count == 1 && (box->is_dense || all_rows < height || product->steps.count > setting->instance->tile[2]);
    lists rows = start_lists(pool, shares ? all_rows / sharing * sharing_rows : all_rows + height, true, true);
    const bool has_vectors_first = !shares || !box->right_has_lanes;
    if (row_vectors > 1 && has_vectors_first) add_vectors(&rows, &all, row_vectors);
    add_sides(&rows, shape, SHARING_ROW);
    if (shares) fill_tile(&rows, height);
    if (row_vectors > 1 && !has_vectors_first) add_vectors(&rows, &all, row_vectors);
    add_sides(&rows, shape, OWN_ROW);
    if (!product->is_deep) fill_tile(&rows, height);
    product->rows = offsets_of(&rows, rows.count);
    schedule->multiplying = effort_of(setting, product);
}
