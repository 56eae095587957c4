/* The ways to run a thin contraction on the CPU, and the state for the one that is picked. */
#include "families/cpu_thin/run.h"

enum { LANES, VECTORS, STREAM, THREADS, SPLIT_K }; /* a choice's values */

enum {
    LINE = TWK_CPU_LINE_BYTES,
    LONG_LANES = 4,           /* vectors */
    THREAD_BYTES = 64 * 1024, /* less work than this is not worth waking a thread for */
    STREAM_BYTES = 256,       /* streaming pays only for runs of E that are mostly whole lines */
    THICK = 64,               /* with M, N and K all as long as this, the loop nest is faster */
    KEPT_LANE_CHOICES = 4
};

static const double MAY_STREAM_CACHES = 0.25; /* the problem's size, in last-level caches */
static const double UNPLANNED_SHARE = 0.1;    /* of the roofline, for a problem that is left to other instances */

_Static_assert(sizeof(twi_cpu_thin) <= TWI_MAX_STATE_BYTES, "the state must fit");

static void plan_method(twi_thin_method *method, const twi_thin_setting *setting) {
    twi_thin_grow_box(&method->box, setting);
    method->streams = false;
    method->threads = method->parts = 1;
    method->e_boxes = method->k_boxes = 1;
    for (int mode = 0; mode < setting->count; mode++)
        *(twi_thin_is_summed(&setting->modes[mode]) ? &method->k_boxes : &method->e_boxes) *=
            twi_ceil_div(setting->modes[mode].length, method->box.extent[mode]);
}

static double parts_bytes(const twi_thin_setting *setting, const twi_thin_method *method) {
    return (double)method->e_boxes * method->parts * (double)twi_thin_part_bytes(setting, &method->box);
}

/* K is split if E's boxes alone would not keep the threads nearly even. */
static size_t divide(twi_thin_method *method, const twi_thin_setting *setting, int threads, size_t workspace_limit) {
    const int64_t idle = twi_round_up(method->e_boxes, threads) - method->e_boxes;
    if (idle > method->e_boxes / 16)
        method->parts = (int)twi_min(method->k_boxes, threads / twi_gcd(threads, method->e_boxes));
    while (method->parts > 1 && parts_bytes(setting, method) > fmax((double)workspace_limit, TWI_THIN_OWN_PARTS_BYTES))
        method->parts /= 2;
    method->threads = (int)twi_min(threads, method->e_boxes * method->parts);
    const double bytes = method->parts > 1 ? parts_bytes(setting, method) : 0;
    return bytes > TWI_THIN_OWN_PARTS_BYTES ? (size_t)bytes : 0;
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

/* When there is no more room, it takes the place of the slowest. */
static int keep(twi_choice *kept, int count, const twi_choice *choice) {
    int slowest = 0;
    for (int i = 1; i < count; i++)
        if (kept[i].seconds > kept[slowest].seconds) slowest = i;
    if (count < TWI_MAX_CHOICES) kept[count++] = *choice;
    else if (choice->seconds < kept[slowest].seconds) kept[slowest] = *choice;
    return count;
}

static bool is_left_to_others(const tw_instance *instance, const twi_folded *folded, const twi_target *target) {
    const twi_group *group = folded->group;
    return twi_cpu_has_wider_vectors(instance, target) ||
           twi_min(twi_min(group[TWI_M].size, group[TWI_N].size), group[TWI_K].size) >= THICK;
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    const double bytes = twi_folded_bytes(folded), flops = twi_folded_flops(folded);
    const int threads = (int)fmax(1, fmin(fmax(bytes, flops / 4) / THREAD_BYTES, target->units));
    if (is_left_to_others(instance, folded, target)) {
        const double roofline =
            bytes / target->figures[TWI_UNIT_MEMORY_BANDWIDTH] + flops / target->figures[TWI_UNIT_F64_FLOPS];
        list[0] = (twi_choice){.value = {TWI_LANES_OF_E, LONG_LANES, false, threads, 1},
                               .seconds = 1e-5 + roofline / UNPLANNED_SHARE};
        return 1;
    }
    twi_thin_setting setting;
    twi_thin_set_up(instance, folded, &setting);
    twi_thin_order listed[2 * TWI_LANE_SOURCES];
    int count = 0, tried = 0;
    for (int way = 0; way < 2 * TWI_LANE_SOURCES; way++) {
        const int source = way / 2, vectors = way % 2 ? LONG_LANES : 1;
        twi_thin_method method;
        twi_thin_start_box(&method.box, &setting, source, vectors);
        if ((way > 0 && method.box.lanes.count == 0) || is_listed(&method.box.lanes, listed, tried)) continue;
        listed[tried++] = method.box.lanes;
        plan_method(&method, &setting);
        const size_t workspace_bytes = divide(&method, &setting, threads, workspace_limit);
        for (int streams = may_stream(&setting, &method.box, target); streams >= 0; streams--) {
            method.streams = streams;
            count = keep(list, count,
                         &(twi_choice){.value = {source, vectors, streams, method.threads, method.parts},
                                       .workspace_bytes = workspace_bytes,
                                       .seconds = twi_thin_seconds(&setting, &method, target)});
        }
    }
    return count;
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
    plan_method(method, setting);
    method->streams = choice->value[STREAM];
    method->threads = choice->value[THREADS];
    method->parts = (int)twi_min(choice->value[SPLIT_K], method->k_boxes);
    if (parts_bytes(setting, method) > fmax((double)choice->workspace_bytes, TWI_THIN_OWN_PARTS_BYTES))
        method->parts = 1;
    plan->part_bytes = twi_thin_part_bytes(setting, &method->box);
    twi_thin_order_boxes(setting, &method->box, &plan->grid);
    const bool is_large = twi_folded_bytes(folded) > (double)target->l2_bytes * method->threads;
    size_t used = 0;
    for (int t = 0; t < TWK_TENSORS; t++) {
        plan->buffer[t] = used;
        if (setting->size[t])
            used += (size_t)twi_round_up(twi_thin_buffer_bytes(&method->box, setting, t), LINE) + 2 * LINE;
        plan->prefetches[t] = is_large && setting->elements[t] * setting->size[t] > (double)target->l2_bytes / 4;
        plan->last_safe_origin[t] = last_safe_origin(setting, &method->box, t);
    }
}

const twi_family twi_cpu_thin_family = {
    .choices = choices,
    .compares = true,
    .choices_carry_over = true,
    .choice_names = {"lanes", "vectors", "stream", "threads", "split_k"},
    .state_bytes = sizeof(twi_cpu_thin),
    .prepare = prepare,
    .run = twi_run_cpu_thin,
};
