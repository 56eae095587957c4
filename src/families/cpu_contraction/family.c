/* The family of every CPU contraction instance: the ways to run one, and the state for the way that is picked. */
#include <math.h>

#include "base/arith.h"
#include "cpu/detect.h"
#include "families/common/cost.h"
#include "families/cpu_contraction/nest.h"
#include "families/cpu_contraction/pruning.h"

enum { SWAP, PACK, THREADS, SPLIT_M, SPLIT_N, SPLIT_K }; /* a choice's values */
enum { PACK_LEFT = 1, PACK_RIGHT = 2 };

enum {
    MOVE_WEIGHT = 16, /* bringing an element to a core takes about as long as this many products */
    MOST_SHARED_ACC = 1 << 22,
    SHORTEST_DEPTH_PART = 128,
    NEAR_BYTES = 1024,
    FEW_REUSES = 64,
    LONGEST_DOT_REDUCTION = 8192,
    CYCLES_FOR_A_THREAD = 4000 /* with less work than this, it does not pay for its start */
};

_Static_assert(sizeof(twi_cpu_nest) <= TWI_MAX_STATE_BYTES, "the state must fit");

typedef struct choice_list {
    twi_choice *choices;
    int count;
    size_t workspace_limit;
} choice_list;

/* The nest adds blocks of K in one chain. That loses digits which a pairwise sum keeps, as thin instances do. */
static bool is_long_f32_reduction(const twi_folded *folded) {
    const twi_group *group = folded->group;
    return folded->compute == TW_F32 && group[TWI_K].size > LONGEST_DOT_REDUCTION &&
           (folded->times_one || (group[TWI_M].size == 1 && group[TWI_N].size == 1));
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_cpu_contraction_needs *needs = instance->needs;
    if (needs->kind == TWK_CPU_DOT && is_long_f32_reduction(folded))
        return twi_decline(why, "an f32 reduction of more than %d terms would lose digits", LONGEST_DOT_REDUCTION);
    const char *missing = twi_cpu_missing(needs->extension);
    return !missing || twi_decline(why, "this processor lacks %s", missing);
}

/* Into how many parts each product is cut: none if the batch alone keeps the threads nearly even. */
static int parts_of_a_product(int64_t batch, int threads) {
    const int64_t idle = twi_round_up(batch, threads) - batch;
    return idle <= batch / 16 ? 1 : threads / (int)twi_gcd(threads, batch);
}

/* Splits rows and columns so that a part has the least to multiply and to fetch. */
static void split_area(const twi_cpu_setting *setting, int parts, twi_cpu_method *method) {
    double least = INFINITY;
    for (int rows = 1; rows <= parts; rows++) {
        const int columns = parts / rows;
        rows = parts / columns;
        const double m = (double)twi_cpu_part(setting, TWI_ROWS, rows);
        const double n = (double)twi_cpu_part(setting, TWI_COLUMNS, columns);
        const double cost = m * n + MOVE_WEIGHT * (m + n);
        if (cost > least) continue;
        least = cost;
        method->split[TWI_ROWS] = rows;
        method->split[TWI_COLUMNS] = columns;
    }
}

static twi_cpu_method divided(const twi_cpu_setting *setting, twi_cpu_method method, int threads, int depth_parts) {
    method.threads = threads;
    method.split[TWI_DEPTH] = depth_parts;
    split_area(setting, twi_max(1, parts_of_a_product(setting->layout.batch, threads) / depth_parts), &method);
    return method;
}

static bool is_listed(const choice_list *so_far, const twi_choice *choice) {
    for (int i = 0; i < so_far->count; i++) {
        bool is_same = true;
        for (int value = 0; value <= SPLIT_K; value++)
            is_same &= so_far->choices[i].value[value] == choice->value[value];
        if (is_same) return true;
    }
    return false;
}

/* Returns the estimate, or infinity if the method adds nothing. */
static double add_choice(choice_list *so_far, const twi_cpu_setting *setting, twi_cpu_method method) {
    int64_t tasks = setting->layout.batch;
    for (int axis = 0; axis < TWI_CPU_AXES; axis++) {
        if (method.split[axis] == 1) continue;
        const int64_t part = twi_cpu_part(setting, axis, method.split[axis]);
        method.split[axis] = (int)twi_max(1, twi_ceil_div(setting->layout.size[axis], part));
        tasks *= method.split[axis];
    }
    method.threads = (int)twi_min(method.threads, tasks);
    twi_choice choice = {.value = {setting->layout.left == TWK_B,
                                   method.pack_left * PACK_LEFT + method.pack_right * PACK_RIGHT, method.threads,
                                   method.split[TWI_ROWS], method.split[TWI_COLUMNS], method.split[TWI_DEPTH]}};
    twi_cpu_blocking blocking;
    if (so_far->count == TWI_MAX_CHOICES || is_listed(so_far, &choice) ||
        !twi_cpu_block(setting, &method, so_far->workspace_limit, &blocking))
        return INFINITY;
    choice.workspace_bytes = blocking.workspace_bytes;
    choice.seconds = twi_cpu_seconds(setting, &method, &blocking);
    so_far->choices[so_far->count++] = choice;
    return choice.seconds;
}

/* An operand whose steps along K are far apart is read in place only if the kernel goes over it a few times. */
static bool may_stay(const twi_cpu_setting *setting, int tensor, const twi_cpu_walk *depth, int64_t reuses) {
    const int64_t step_bytes = twi_abs(depth->stride) * twk_dtype_bytes(setting->folded->dtype[tensor]);
    return step_bytes <= NEAR_BYTES || reuses <= FEW_REUSES;
}

/* Offers packing each operand and not, where both can be best, and returns the least estimate with its method. */
static double add_packings(choice_list *so_far, const twi_cpu_setting *setting, int threads, twi_cpu_method *best) {
    const twi_cpu_layout *layout = &setting->layout;
    const bool is_dot = setting->needs->kind == TWK_CPU_DOT;
    const bool left_may_stay =
        setting->left_fits && may_stay(setting, layout->left, &layout->left_depth, layout->size[TWI_COLUMNS]);
    const bool right_may_stay =
        setting->right_fits && may_stay(setting, layout->right, &layout->right_depth, layout->size[TWI_ROWS]);
    const bool left_is_ideal =
        left_may_stay && setting->needs->kind != TWK_CPU_TILES && (is_dot || twi_abs(layout->left_depth.stride) <= 1);
    const bool right_is_ideal = right_may_stay && is_dot;
    twi_cpu_method method = divided(setting, (twi_cpu_method){0}, threads, 1);
    double least = INFINITY;
    *best = method;
    for (int left = !left_may_stay; left <= !left_is_ideal; left++) {
        for (int right = !right_may_stay; right <= !right_is_ideal; right++) {
            method.pack_left = left;
            method.pack_right = right;
            const double seconds = add_choice(so_far, setting, method);
            if (seconds >= least) continue;
            least = seconds;
            *best = method;
        }
    }
    return least;
}

static void add_thread_splits(choice_list *so_far, const twi_cpu_setting *setting, const twi_cpu_method *best,
                              double seconds) {
    const twi_cpu_layout *layout = &setting->layout;
    const int threads = best->threads;
    const int parts = parts_of_a_product(layout->batch, threads);
    const double acc = (double)layout->batch * (double)layout->size[TWI_ROWS] * (double)layout->size[TWI_COLUMNS];
    const int depth_parts =
        (int)twi_gcd(parts, 1LL << (63 - __builtin_clzll(twi_max(1, layout->size[TWI_DEPTH] / SHORTEST_DEPTH_PART))));
    const bool is_deep = layout->size[TWI_DEPTH] / SHORTEST_DEPTH_PART >= parts;
    const int most_depth_parts = setting->folded->batch_invariant ? 1 : is_deep ? parts : depth_parts;
    if (most_depth_parts > 1 && acc * most_depth_parts <= MOST_SHARED_ACC)
        add_choice(so_far, setting, divided(setting, *best, threads, most_depth_parts));
    if (most_depth_parts % 4 == 0 && acc * 2 <= MOST_SHARED_ACC)
        add_choice(so_far, setting, divided(setting, *best, threads, most_depth_parts > 4 ? 4 : 2));

    const double cycles = (seconds - twi_team_seconds(setting->target, threads)) * setting->target->clock_hz;
    if (threads > 1 && cycles < 16 * CYCLES_FOR_A_THREAD) {
        add_choice(so_far, setting, divided(setting, *best, 1, 1));
        if (threads >= 8) add_choice(so_far, setting, divided(setting, *best, threads / 4, 1));
    }
    if (parts == 1) return;
    twi_cpu_method method = *best;
    method.split[TWI_ROWS] = parts;
    method.split[TWI_COLUMNS] = 1;
    add_choice(so_far, setting, method);
    method.split[TWI_ROWS] = 1;
    method.split[TWI_COLUMNS] = parts;
    add_choice(so_far, setting, method);
}

/* For dots the longer side goes past as rows, and for a shallow tile as columns. */
static bool natural_swap(const tw_instance *instance, const twi_folded *folded) {
    const twk_cpu_contraction_needs *needs = instance->needs;
    const int64_t m = folded->group[TWI_M].size;
    const int64_t n = folded->group[TWI_N].size;
    if (needs->kind == TWK_CPU_DOT) return n > m;
    return twi_cpu_is_skinny(instance) && m > 4 * n && !twi_order_follows_sides(folded);
}

static void add_default_choice(choice_list *so_far, const twi_cpu_setting *setting, int threads) {
    const twi_cpu_layout *layout = &setting->layout;
    const bool is_dot = setting->needs->kind == TWK_CPU_DOT;
    const double products = (double)layout->batch * (double)layout->size[TWI_ROWS] * (double)layout->size[TWI_COLUMNS] *
                            (double)layout->size[TWI_DEPTH];
    const twi_cpu_method method = {.pack_left = !setting->left_fits || twi_abs(layout->left_depth.stride) > 1,
                                   .pack_right = !setting->right_fits ||
                                                 (!is_dot && layout->size[TWI_ROWS] > setting->instance->tile[0])};
    const bool is_small = products < 4.0 * CYCLES_FOR_A_THREAD * setting->needs->lanes;
    add_choice(so_far, setting, divided(setting, method, is_small ? 1 : threads, 1));
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    choice_list so_far = {list, 0, workspace_limit};
    const int threads = (int)twi_max(1, target->units);
    const bool swap = natural_swap(instance, folded);
    twi_cpu_order orders[TWI_CPU_AXES];
    twi_cpu_setting settings[2];
    twi_cpu_set_up(instance, folded, target, swap, &settings[0], orders);
    if (twi_cpu_is_dominated(instance, folded, target)) {
        add_default_choice(&so_far, &settings[0], threads);
        return so_far.count;
    }
    twi_cpu_method methods[2];
    double seconds[2] = {add_packings(&so_far, &settings[0], threads, &methods[0]), INFINITY};
    const bool may_gain = !twi_cpu_is_skinny(instance) || (!settings[0].left_fits && !settings[0].right_fits);
    if (may_gain && !twi_order_follows_sides(folded)) {
        twi_cpu_set_up(instance, folded, target, !swap, &settings[1], orders);
        seconds[1] = add_packings(&so_far, &settings[1], threads, &methods[1]);
    }
    const int best = seconds[1] < seconds[0];
    add_thread_splits(&so_far, &settings[best], &methods[best], seconds[best]);
    return so_far.count;
}

/* Each block of K is one chain, but for a dot product, which keeps a sum in each lane. */
static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)folded;
    const twk_cpu_contraction_needs *needs = instance->needs;
    return needs->kind == TWK_CPU_DOT ? 0 : needs->kind == TWK_CPU_TILES ? TWI_TILE_ORDER : TWI_FMA_ORDER;
}

static void copy_modes(const twi_folded *folded, const twi_cpu_order orders[TWI_CPU_AXES], twi_cpu_nest *nest) {
    int count = 0;
    for (int axis = 0; axis < TWI_CPU_AXES; axis++) {
        nest->group[axis] = (twi_group){count, orders[axis].count, nest->layout.size[axis]};
        for (int i = 0; i < orders[axis].count; i++, count++) {
            const twi_cpu_factor *factor = &orders[axis].factors[i];
            nest->modes[count].length = factor->length;
            for (int tensor = 0; tensor < TWK_TENSORS; tensor++)
                nest->modes[count].stride[tensor] = folded->modes[factor->mode].stride[tensor] * factor->scale;
        }
        for (int tensor = 0; tensor < TWK_TENSORS; tensor++)
            nest->walk[axis][tensor] =
                folded->dtype[tensor] ? twi_cpu_walk_of(folded, &orders[axis], tensor) : (twi_cpu_walk){.even = true};
    }
    nest->group[TWI_BATCH] = (twi_group){count, folded->group[TWI_G].count, nest->layout.batch};
    for (int i = 0; i < folded->group[TWI_G].count; i++) nest->modes[count++] = twi_modes(folded, TWI_G)[i];
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    const int32_t *value = choice->value;
    twi_cpu_nest *nest = state;
    twi_cpu_setting setting;
    twi_cpu_order orders[TWI_CPU_AXES];
    twi_cpu_set_up(instance, folded, target, value[SWAP], &setting, orders);
    nest->instance = instance;
    nest->layout = setting.layout;
    nest->method = (twi_cpu_method){.pack_left = value[PACK] & PACK_LEFT || !setting.left_fits,
                                    .pack_right = value[PACK] & PACK_RIGHT || !setting.right_fits,
                                    .threads = value[THREADS],
                                    .split = {value[SPLIT_M], value[SPLIT_N], value[SPLIT_K]}};
    if (!twi_cpu_block(&setting, &nest->method, choice->workspace_bytes, &nest->blocking)) {
        nest->method.split[TWI_DEPTH] = 1;
        twi_cpu_block(&setting, &nest->method, choice->workspace_bytes, &nest->blocking);
    }
    nest->has_plain_store = twi_has_plain_store(folded);
    nest->e_takes_results = setting.e_takes_results;
    nest->batch_invariant = folded->batch_invariant;
    nest->d_count = folded->d_count;
    nest->math = folded->math;
    copy_modes(folded, orders, nest);
}

const twi_family twi_cpu_contraction_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .choices_carry_over = true,
    .choice_names = {"swap", "pack", "threads", "split_m", "split_n", "split_k"},
    .state_bytes = sizeof(twi_cpu_nest),
    .prepare = prepare,
    .run = twi_cpu_run_nest,
};
