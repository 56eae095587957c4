#include "families/cpu_contraction/layout.h"

#include "base/arith.h"

enum {
    NO_MODE = -1,
    NEGLIGIBLE = 32,  /* a tensor this many times lighter than another does not affect their order */
    E_ADVANTAGE = 4,  /* kernels store straight into a contiguous E, which is worth this factor in weight */
    SHORTEST_RUN = 8, /* elements */
    SHORT_RUN = 16,   /* leaves room in a block for as many steps of the second mode */
    LONG_RUN_BYTES = 512
};

/* One of the two tensors that share an axis. Its weight is its elements for each index of the axis. */
typedef struct axis_tensor {
    int tensor;
    double weight;
    int64_t wanted_run;
    int contiguous_mode;
} axis_tensor;

static int contiguous_mode(const twi_folded *folded, twi_group group, int tensor) {
    for (int mode = group.first; mode < group.first + group.count; mode++)
        if (folded->modes[mode].stride[tensor] == 1) return mode;
    return NO_MODE;
}

/* Modes along which the tensor is constant go last. */
static uint64_t rank_of(const twi_folded *folded, int mode, int tensor) {
    return (uint64_t)twi_abs(folded->modes[mode].stride[tensor]) - 1;
}

static void sort_modes(const twi_folded *folded, twi_group group, int tensor, twi_cpu_order *order) {
    order->count = group.count;
    for (int i = 0; i < group.count; i++) {
        const int mode = group.first + i;
        int place = i;
        for (; place > 0 && rank_of(folded, order->factors[place - 1].mode, tensor) > rank_of(folded, mode, tensor);
             place--)
            order->factors[place] = order->factors[place - 1];
        order->factors[place] = (twi_cpu_factor){mode, folded->modes[mode].length, 1};
    }
}

static void keep_order(const twi_folded *folded, twi_group group, twi_cpu_order *order) {
    order->count = group.count;
    for (int i = 0; i < group.count; i++)
        order->factors[i] = (twi_cpu_factor){group.first + i, folded->modes[group.first + i].length, 1};
}

/* A factor of `length` near `wanted`, of whole vectors if possible; 0 if it has none. */
static int64_t inner_length(int64_t length, int64_t wanted, int64_t lanes) {
    for (int64_t inner = twi_round_up(wanted, lanes); inner >= SHORTEST_RUN; inner -= lanes)
        if (length % inner == 0) return inner;
    if (length <= 2 * wanted) return length;
    for (int64_t inner = wanted; inner >= SHORTEST_RUN; inner--)
        if (length % inner == 0) return inner;
    return 0;
}

static void insert_second(twi_cpu_order *order, twi_cpu_factor factor, int vacant) {
    for (int place = vacant; place > 1; place--) order->factors[place] = order->factors[place - 1];
    order->factors[1] = factor;
}

/* Puts `mode` after the first `inner` indices of the leading one. */
static void interleave(twi_cpu_order *order, int mode, int64_t inner) {
    twi_cpu_factor *lead = &order->factors[0];
    if (inner < lead->length) {
        insert_second(order, (twi_cpu_factor){lead->mode, lead->length / inner, inner}, order->count++);
        lead->length = inner;
    }
    for (int place = 1; place < order->count; place++) {
        if (order->factors[place].mode != mode) continue;
        insert_second(order, order->factors[place], place);
        return;
    }
}

static bool leads(const axis_tensor *one, const axis_tensor *other) {
    if ((one->contiguous_mode == NO_MODE) == (other->contiguous_mode == NO_MODE)) return one->weight >= other->weight;
    if (other->contiguous_mode == NO_MODE) return one->weight * NEGLIGIBLE >= other->weight;
    return one->weight > other->weight * NEGLIGIBLE;
}

static void order_axis(const twi_folded *folded, twi_group group, axis_tensor one, axis_tensor other, int lanes,
                       twi_cpu_order *order) {
    if (group.count < 2) {
        sort_modes(folded, group, one.tensor, order);
        return;
    }
    one.contiguous_mode = contiguous_mode(folded, group, one.tensor);
    other.contiguous_mode = contiguous_mode(folded, group, other.tensor);
    const axis_tensor *first = leads(&one, &other) ? &one : &other;
    const axis_tensor *second = first == &one ? &other : &one;
    sort_modes(folded, group, first->tensor, order);
    if (second->contiguous_mode == NO_MODE || second->contiguous_mode == order->factors[0].mode) return;
    if (second->weight * NEGLIGIBLE * E_ADVANTAGE < first->weight) return;
    const int64_t inner = inner_length(order->factors[0].length, first->wanted_run, lanes);
    if (inner > 0) interleave(order, second->contiguous_mode, inner);
}

static int64_t stride_of(const twi_folded *folded, const twi_cpu_factor *factor, int tensor) {
    return folded->modes[factor->mode].stride[tensor] * factor->scale;
}

twi_cpu_walk twi_cpu_walk_of(const twi_folded *folded, const twi_cpu_order *order, int tensor) {
    twi_cpu_walk walk = {.even = true, .stride = order->count ? stride_of(folded, order->factors, tensor) : 0};
    int64_t indices = 1;
    for (int i = 0; i < order->count; i++) {
        const twi_cpu_factor *factor = &order->factors[i];
        const int64_t stride = stride_of(folded, factor, tensor);
        walk.even = walk.even && stride == walk.stride * indices;
        if (walk.run == 0 && stride == 1) {
            walk.run = factor->length;
            walk.distance = indices;
        } else if (walk.run > 0 && stride == walk.run && indices == walk.distance * walk.run) {
            walk.run *= factor->length;
        }
        indices *= factor->length;
    }
    return walk;
}

void twi_cpu_lay_out(const twi_folded *folded, bool swap, int lanes, twi_cpu_layout *layout,
                     twi_cpu_order orders[TWI_CPU_AXES]) {
    const int left = swap ? TWK_B : TWK_A;
    const int right = swap ? TWK_A : TWK_B;
    const twi_group rows = folded->group[swap ? TWI_N : TWI_M];
    const twi_group columns = folded->group[swap ? TWI_M : TWI_N];
    const twi_group depth = folded->group[TWI_K];
    const double m = (double)rows.size;
    const double n = (double)columns.size;
    const double k = (double)depth.size;
    const int64_t long_run = LONG_RUN_BYTES / twk_dtype_bytes(folded->dtype[right]);

    order_axis(folded, rows, (axis_tensor){TWK_E, n, SHORT_RUN, NO_MODE}, (axis_tensor){left, k, SHORT_RUN, NO_MODE},
               lanes, &orders[TWI_ROWS]);
    order_axis(folded, columns, (axis_tensor){TWK_E, m * E_ADVANTAGE, 2 * (int64_t)SHORT_RUN, NO_MODE},
               (axis_tensor){right, k, long_run, NO_MODE}, lanes, &orders[TWI_COLUMNS]);
    if (folded->batch_invariant) keep_order(folded, depth, &orders[TWI_DEPTH]);
    else
        order_axis(folded, depth, (axis_tensor){left, m, SHORT_RUN, NO_MODE},
                   (axis_tensor){right, n, SHORT_RUN, NO_MODE}, lanes, &orders[TWI_DEPTH]);
    *layout = (twi_cpu_layout){
        .left = left,
        .right = right,
        .batch = folded->group[TWI_G].size,
        .size = {rows.size, columns.size, depth.size},
        .left_rows = twi_cpu_walk_of(folded, &orders[TWI_ROWS], left),
        .left_depth = twi_cpu_walk_of(folded, &orders[TWI_DEPTH], left),
        .right_depth = twi_cpu_walk_of(folded, &orders[TWI_DEPTH], right),
        .right_columns = twi_cpu_walk_of(folded, &orders[TWI_COLUMNS], right),
        .e_rows = twi_cpu_walk_of(folded, &orders[TWI_ROWS], TWK_E),
        .e_columns = twi_cpu_walk_of(folded, &orders[TWI_COLUMNS], TWK_E),
    };
}
