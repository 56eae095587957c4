/* The host side of the small products. A choice is the size of a box, how many boxes' inputs a block holds at once, and
 * whether blocks take many boxes each. */
#include "base/arith.h"
#include "families/common/support.h"
#include "families/common/swap.h"
#include "families/small_product/launch.h"

enum { BOX_KIB, STAGES, PERSISTENT };
enum { SMALLEST_BOX = 32, USUAL_BOX = 128, BOX_RANGE = 4 }; /* in bytes for each thread; the largest over the first */
enum { BOXES_TO_FILL_A_UNIT = 16, KIB = 1024, MAX_ARGUMENT_BYTES = 4096 };

/* Past these a problem is for the matrix-multiply families or the reductions. */
enum { LONGEST_SHORT_SIDE = 256, DEEPEST_WIDE_K = 8, MOST_PRODUCTS_FOR_AN_ELEMENT = 32, LONGEST_VECTOR = 64 };

_Static_assert(sizeof(twk_small_product_args) <= MAX_ARGUMENT_BYTES, "the arguments fit a launch");

typedef struct small_state {
    twk_small_product_args args;
    uint32_t threads, shared_bytes;
    bool swap, overlaps;
} small_state;

static bool check_types(const tw_instance *instance, const twi_folded *folded, twi_reason *why) {
    const tw_dtype math = (tw_dtype)((const twk_small_product_needs *)instance->needs)->math_dtype;
    if (folded->dtype[TWK_A] != twi_storage(folded->compute) || folded->dtype[TWK_B] != folded->dtype[TWK_A] ||
        folded->a_op != TWK_IDENTITY || folded->b_op != TWK_IDENTITY)
        return twi_check_plain_inputs(folded, why);
    if (!twi_is_complex(math)) return twi_check_real_epilogue(folded, math, why);
    return (folded->e_op == 0 && folded->activation == TWK_NO_ACTIVATION) ||
           twi_decline(why, "its epilogue is complex");
}

static bool is_small(const tw_instance *instance, const twi_folded *folded, twi_reason *why) {
    const int64_t m = folded->group[TWI_M].size, n = folded->group[TWI_N].size, k = folded->group[TWI_K].size;
    const int most_k = m == 1 || n == 1 ? LONGEST_VECTOR : TWK_SMALL_MAX_K;
    if (k == 0 || k > most_k) return twi_decline(why, "k=%" PRId64 " is not from 1 to %d", k, most_k);
    if (twi_min(m, n) > LONGEST_SHORT_SIDE && k > DEEPEST_WIDE_K)
        return twi_decline(why, "m and n are both more than %d, and k is more than %d", LONGEST_SHORT_SIDE,
                           DEEPEST_WIDE_K);
    const double products = 1 / (1 / (double)m + 1 / (double)n + 1 / (double)k);
    if (products > MOST_PRODUCTS_FOR_AN_ELEMENT && folded->compute != TW_I32) /* which has no other family */
        return twi_decline(why, "it has more than %d products for each element", MOST_PRODUCTS_FOR_AN_ELEMENT);
    return check_types(instance, folded, why);
}

static bool add_choice(twi_small_launch *launch, const tw_instance *instance, const twi_target *target,
                       twi_choice *choice) {
    if (!twi_small_plan_blocks(launch, instance, target, choice->value[STAGES], choice->value[PERSISTENT]))
        return false;
    if (launch->args->rounds == 1 && (choice->value[STAGES] > 1 || !choice->value[PERSISTENT])) return false;
    choice->seconds = twi_small_seconds(launch, instance, target);
    return true;
}

/* Small boxes are for problems that would otherwise leave units idle, and the largest for those that have plenty. */
static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    const twk_small_product_needs *needs = instance->needs;
    if (!is_small(instance, folded, NULL)) return 0;
    twk_small_product_args args;
    twi_small_launch launch;
    twi_small_start_launch(&launch, folded, &args);
    const double filling = launch.bytes / target->units / BOXES_TO_FILL_A_UNIT / needs->threads;
    int count = 0, first = USUAL_BOX;
    while (first > SMALLEST_BOX && first > filling) first /= 2;
    for (int bytes = first; bytes <= BOX_RANGE * first; bytes *= 2) {
        const int kib = bytes * needs->threads / KIB;
        if (!twi_small_plan_boxes(&launch, instance, (int64_t)kib * KIB)) continue;
        for (int stages = 1; stages <= 1 + needs->copies_ahead; stages++) {
            for (int persistent = 1; persistent >= 0 && count < TWI_MAX_CHOICES; persistent--) {
                twi_choice choice = {.value = {kib, stages, persistent}};
                if (add_choice(&launch, instance, target, &choice)) list[count++] = choice;
            }
        }
        if (count > 0 && launch.boxes <= (int64_t)target->units * launch.resident_blocks) break;
    }
    return count;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    twi_choice list[TWI_MAX_CHOICES];
    return is_small(instance, folded, why) &&
           (choices(instance, folded, target, 0, list) > 0 || twi_decline(why, "its boxes would have too many modes"));
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    const twk_small_product_needs *needs = instance->needs;
    small_state *prepared = state;
    twi_small_launch launch;
    twi_small_start_launch(&launch, folded, &prepared->args);
    twi_small_plan_boxes(&launch, instance, (int64_t)choice->value[BOX_KIB] * KIB);
    twi_small_plan_blocks(&launch, instance, target, choice->value[STAGES], choice->value[PERSISTENT]);
    twi_small_write_offsets(&launch);
    prepared->threads = (uint32_t)needs->threads;
    prepared->shared_bytes = (uint32_t)launch.shared_bytes;
    prepared->swap = launch.swap;
    prepared->overlaps = needs->overlaps;
}

static tw_status run(const void *state, const twi_call *call) {
    const small_state *prepared = state;
    twk_small_product_args args = prepared->args;
    twi_bind_call(call, prepared->swap, args.tensor, &args.ops);
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {args.blocks, 1, 1},
                                   .threads = prepared->threads,
                                   .shared_bytes = prepared->shared_bytes,
                                   .overlap = prepared->overlaps,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    return call->backend->launch(&dispatch, call->stream);
}

const twi_family twi_small_product_family = {
    .supports = supports,
    .choices = choices,
    .choices_check_support = true,
    .choice_names = {"box_kib", "stages", "persistent"},
    .state_bytes = sizeof(small_state),
    .prepare = prepare,
    .run = run,
};
