/* The ways to run a thin contraction on the CPU, and the state for the one that is picked. */
#include "base/dtype.h"
#include "families/cpu_thin/run.h"

enum { LANES, VECTORS, SCALE, STREAM, THREADS, SPLIT_K }; /* a choice's values */

enum {
    LONG_LANES = 4,           /* vectors */
    LARGE_SCALE = 4,          /* such a box fits the L2 cache */
    THREAD_BYTES = 64 * 1024, /* less work than this is not worth waking a thread for */
    STREAM_BYTES = 256,       /* streaming pays only for runs of E that are mostly whole lines */
    THICK = 12                /* with so many products for each element, the loop nest is faster */
};

static const double MAY_STREAM_CACHES = 0.25; /* E's size, in last-level caches */
static const double UNPLANNED_SHARE = 0.1;    /* of the roofline, for a problem that is left to other instances */

_Static_assert(sizeof(twi_cpu_thin) <= TWI_MAX_STATE_BYTES, "the state must fit");

/* An i64 instance converts nothing, and keeps only the low bits of its sums. */
static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_cpu_thin_needs *needs = instance->needs;
    if (needs->dtype != TWK_I64) return true;
    const tw_dtype *dtype = folded->dtype;
    if (dtype[TWK_A] != TW_I64 || dtype[TWK_B] != TW_I64 || dtype[TWK_E] != TW_I64 || folded->compute != TW_I32)
        return twi_decline(why, "it needs A, B, E and the arithmetic to be i64");
    return (!folded->a_op && !folded->b_op && twi_thin_has_plain_store(folded)) ||
           twi_decline(why, "it has no element ops");
}

static bool plan_method(twi_thin_method *method, const twi_thin_setting *setting, int scale) {
    const bool is_cramped = twi_thin_grow_box(&method->box, setting, scale);
    method->streams = false;
    method->threads = method->parts = 1;
    method->e_boxes = method->k_boxes = 1;
    for (int mode = 0; mode < setting->count; mode++)
        *(twi_thin_is_summed(&setting->modes[mode]) ? &method->k_boxes : &method->e_boxes) *=
            twi_ceil_div(setting->modes[mode].length, method->box.extent[mode]);
    return is_cramped;
}

static double shared_bytes(const twi_thin_method *method) {
    if (method->parts == 1) return 0;
    const double bytes = (double)method->e_boxes * method->parts * (double)twi_thin_part_bytes(&method->box);
    return bytes > TWI_THIN_OWN_PARTS_BYTES ? bytes : 0;
}

static double workspace_bytes(const twi_thin_method *method) {
    return shared_bytes(method) + (double)twi_thin_thread_bytes(method->box.scale) * method->threads;
}

/* K is split if E's boxes alone would not keep the threads nearly even. */
static void divide(twi_thin_method *method, int threads, size_t workspace_limit) {
    const int64_t idle = twi_round_up(method->e_boxes, threads) - method->e_boxes;
    method->threads = threads;
    if (idle > method->e_boxes / 16)
        method->parts = (int)twi_min(method->k_boxes, threads / twi_gcd(threads, method->e_boxes));
    while (method->parts > 1 && workspace_bytes(method) > (double)workspace_limit) method->parts /= 2;
    method->threads = (int)twi_min(threads, method->e_boxes * method->parts);
}

static bool may_stream(const twi_thin_setting *setting, const twi_thin_box *box, const twi_target *target) {
    const twi_thin_runs runs = twi_thin_runs_in(box, setting, TWK_E);
    return setting->needs->streams && runs.span == runs.elements && runs.span * setting->size[TWK_E] >= STREAM_BYTES &&
           setting->elements[TWK_E] * setting->size[TWK_E] > MAY_STREAM_CACHES * (double)target->cache_bytes;
}

static bool is_listed(const twi_thin_order *lanes, const twi_thin_order *listed, int count) {
    for (int i = 0; i < count; i++)
        if (listed[i].count == lanes->count && memcmp(listed[i].mode, lanes->mode, (size_t)lanes->count) == 0)
            return true;
    return false;
}

typedef struct choice_list {
    twi_choice *choices;
    int count;
    const twi_thin_setting *setting;
    const twi_target *target;
    int threads;
    size_t workspace_limit;
} choice_list;

/* Keeps them sorted, fastest first, and drops the slowest when there is no more room. */
static void keep(choice_list *list, const twi_choice *choice) {
    int at = list->count;
    list->count += at < TWI_MAX_CHOICES;
    for (; at > 0 && choice->seconds < list->choices[at - 1].seconds; at--)
        if (at < TWI_MAX_CHOICES) list->choices[at] = list->choices[at - 1];
    if (at < TWI_MAX_CHOICES) list->choices[at] = *choice;
}

/* `value` names the method's lanes. */
static void add_choices(choice_list *list, twi_thin_method *method, const int32_t *value) {
    divide(method, list->threads, list->workspace_limit);
    const double bytes = workspace_bytes(method);
    if (bytes > (double)list->workspace_limit) return;
    for (int streams = may_stream(list->setting, &method->box, list->target); streams >= 0; streams--) {
        method->streams = streams;
        keep(list, &(twi_choice){.value = {value[LANES], value[VECTORS], method->box.scale, streams, method->threads,
                                           method->parts},
                                 .workspace_bytes = (size_t)bytes,
                                 .seconds = twi_thin_seconds(list->setting, method, list->target)});
    }
}

static bool is_left_to_others(const tw_instance *instance, const twi_folded *folded, const twi_target *target) {
    double elements_for_a_product = 0;
    for (int id = TWI_M; id <= TWI_K; id++) elements_for_a_product += 1 / (double)twi_max(1, folded->group[id].size);
    bool has_inner_batch = false;
    for (int i = 0; i < folded->group[TWI_G].count; i++)
        for (int t = 0; t < TWK_TENSORS; t++) has_inner_batch |= twi_modes(folded, TWI_G)[i].stride[t] == 1;
    const bool has_no_rival = folded->math == TWI_BIGINT; /* the loop nest's kernel is scalar */
    return twi_cpu_has_wider_vectors(instance, target) ||
           (!has_no_rival && elements_for_a_product * THICK * (has_inner_batch ? 4 : 1) <= 1);
}

/* Large boxes are tried only for problems that outgrow the cores' own caches. */
static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice found[TWI_MAX_CHOICES]) {
    const double bytes = twi_folded_bytes(folded), flops = twi_folded_flops(folded);
    const int threads = (int)fmax(1, fmin(fmax(bytes, flops / 4) / THREAD_BYTES, target->units));
    if (is_left_to_others(instance, folded, target)) {
        const double roofline =
            bytes / target->figures[TWI_UNIT_MEMORY_BANDWIDTH] + flops / target->figures[TWI_UNIT_F64_FLOPS];
        found[0] = (twi_choice){.value = {TWI_LANES_OF_E, LONG_LANES, 1, false, threads, 1},
                                .seconds = 1e-5 + roofline / UNPLANNED_SHARE};
        return 1;
    }
    twi_thin_setting setting;
    twi_thin_set_up(instance, folded, &setting);
    choice_list list = {found, 0, &setting, target, threads, workspace_limit};
    const bool is_large = bytes > 2 * (double)target->l2_bytes * threads && workspace_limit > 0;
    twi_thin_order listed[2 * TWI_LANE_SOURCES];
    for (int way = 0, tried = 0; way < 2 * TWI_LANE_SOURCES; way++) {
        const int32_t value[] = {[LANES] = way / 2, [VECTORS] = way % 2 ? LONG_LANES : 1};
        twi_thin_method method;
        twi_thin_start_box(&method.box, &setting, value[LANES], value[VECTORS]);
        if ((way > 0 && method.box.lanes.count == 0) || is_listed(&method.box.lanes, listed, tried)) continue;
        listed[tried++] = method.box.lanes;
        const bool is_cramped = plan_method(&method, &setting, 1);
        add_choices(&list, &method, value);
        if (!is_cramped || !is_large) continue;
        plan_method(&method, &setting, LARGE_SCALE);
        add_choices(&list, &method, value);
    }
    return list.count;
}

static int64_t last_safe_origin(const twi_thin_setting *setting, const twi_thin_box *box, int tensor) {
    int64_t origin = -TWK_CPU_THIN_SQUARE_BYTES / setting->sum_size;
    for (int mode = 0; mode < setting->count; mode++)
        origin += (setting->modes[mode].length - box->extent[mode]) * twi_max(setting->modes[mode].stride[tensor], 0);
    return origin;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    twi_cpu_thin *plan = state;
    const twi_thin_setting *setting = &plan->setting;
    twi_thin_method *method = &plan->method;
    twi_thin_set_up(instance, folded, &plan->setting);
    twi_thin_start_box(&method->box, setting, choice->value[LANES], choice->value[VECTORS]);
    plan_method(method, setting, choice->value[SCALE]);
    method->streams = choice->value[STREAM];
    method->threads = choice->value[THREADS];
    method->parts = (int)twi_min(choice->value[SPLIT_K], method->k_boxes);
    if (workspace_bytes(method) > (double)choice->workspace_bytes) method->parts = 1;
    plan->shared_bytes = (size_t)shared_bytes(method);
    plan->part_bytes = twi_thin_part_bytes(&method->box);
    const bool is_large = twi_folded_bytes(folded) > (double)target->l2_bytes * method->threads;
    size_t used = 0;
    for (int t = 0; t < TWK_TENSORS; t++) {
        plan->buffer[t] = used;
        if (setting->size[t])
            used += (size_t)twi_round_up(method->box.buffer_bytes[t], TWK_CPU_LINE_BYTES) + TWI_THIN_SLACK_BYTES;
        plan->prefetches[t] = is_large && !method->box.is_dense && twi_thin_reuses(setting, &method->box, t) < 2 &&
                              setting->elements[t] * setting->size[t] > (double)target->l2_bytes / 4;
        plan->last_safe_origin[t] = last_safe_origin(setting, &method->box, t);
    }
}

const twi_family twi_cpu_thin_family = {
    .supports = supports,
    .choices = choices,
    .compares = true,
    .choices_carry_over = true,
    .choice_names = {"lanes", "vectors", "scale", "stream", "threads", "split_k"},
    .state_bytes = sizeof(twi_cpu_thin),
    .prepare = prepare,
    .run = twi_run_cpu_thin,
};
