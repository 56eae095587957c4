/* The host side of quantising and widening, on any device. Its one choice is a CPU's threads or a GPU team's lanes. */
#include "quantize/args.h"

#include "base/dtype.h"
#include "base/parallel.h"
#include "families/common/cpu.h"
#include "families/common/modes.h"
#include "families/common/swap.h"
#include "fold/linear.h"

enum { WIDENED_WIDTH = 4096, MAX_BLOCKS = 1 << 22, VECTOR_BITS = 128, LONGEST_TEAM_RUN = 16 };

/* Counted from the kernels. */
static const double CPU_ELEMENT_CYCLES = 1.5, CPU_PIECE_CYCLES = 150, GPU_ELEMENT_INSTRUCTIONS = 25,
                    GPU_PIECE_INSTRUCTIONS = 250;

typedef struct quantize_state {
    twk_quantize_args args;
    const twk_quantize_functions *functions; /* null on a GPU */
    int threads;
    bool overlaps;
} quantize_state;

static bool has_whole_runs(const twi_folded *folded, int tensor) {
    const twk_linear_operand *operand = &folded->linear.operand[tensor];
    const int64_t bits = twi_dtypes[operand->dtype].bits, run_bits = twi_min(TWK_QUANTIZE_RUN * bits, VECTOR_BITS);
    int64_t all = (int64_t)8 * folded->alignment[tensor];
    for (int mode = 0; mode < TWK_ALONG_K; mode++) all |= operand->stride[mode] % VECTOR_BITS * bits;
    return operand->stride[TWK_ALONG_K] == 1 && all % run_bits == 0;
}

static void divide(const twi_folded *folded, twk_quantize_args *args) {
    const twk_linear *linear = &folded->linear;
    const bool quantizes = linear->operand[TWK_E_SCALES].dtype;
    const tw_dtype a = folded->dtype[TWK_A];
    args->height = quantizes ? linear->blocks[TWK_A].n.value : 1;
    args->width = quantizes ? linear->blocks[TWK_A].k.value : (twk_u32)twi_min(linear->k, WIDENED_WIDTH);
    args->along_k = twk_make_divisor64((twk_u64)twi_ceil_div(linear->k, args->width));
    args->along_n = twk_make_divisor64((twk_u64)twi_ceil_div(linear->n, args->height));
    args->pieces = args->along_k.value * args->along_n.value * linear->rows;
    args->runs = twi_divisor(twi_ceil_div(args->width, TWK_QUANTIZE_RUN));
    args->has_vectors = (a == TW_F32 || a == TW_F16 || a == TW_BF16) &&
                        (linear->k | args->width) % TWK_QUANTIZE_RUN == 0 && has_whole_runs(folded, TWK_A) &&
                        has_whole_runs(folded, TWK_E);
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)instance, (void)target;
    const twk_blocks *blocks = &folded->linear.blocks[TWK_A];
    return !folded->linear.operand[TWK_E_SCALES].dtype || (double)blocks->n.value * blocks->k.value <= INT32_MAX ||
           twi_decline(why, "a block has more than 2^31 elements");
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    twk_quantize_args args;
    divide(folded, &args);
    const double pieces = (double)args.pieces, runs = (double)args.height * args.runs.value;
    const double bytes = twi_operand_bytes(&folded->linear, TWK_A) + twi_operand_bytes(&folded->linear, TWK_E);
    int count = 0;
    if (instance->functions) {
        const double cycles = pieces * (CPU_PIECE_CYCLES + runs * TWK_QUANTIZE_RUN * CPU_ELEMENT_CYCLES *
                                                               (1 + twi_cpu_has_wider_vectors(instance, target)));
        const int teams[] = {1, (int)fmin(target->units, pieces)};
        for (; count < (teams[1] > 1 ? 2 : 1); count++)
            choices[count] = (twi_choice){{teams[count]},
                                          .seconds = twi_team_seconds(target, teams[count]) +
                                                     cycles / teams[count] / target->clock_hz};
        return count;
    }
    for (int lanes = 1; lanes <= TWK_QUANTIZE_THREADS && lanes < 2 * runs; lanes *= 2) {
        const double trips = ceil(runs / lanes), threads = pieces * lanes;
        if (trips > LONGEST_TEAM_RUN && lanes < TWK_QUANTIZE_THREADS) continue;
        const double instructions =
            threads * (GPU_PIECE_INSTRUCTIONS + trips * TWK_QUANTIZE_RUN * GPU_ELEMENT_INSTRUCTIONS) / target->units;
        choices[count++] = (twi_choice){{lanes},
                                        .seconds = twi_launch_seconds(target, TWI_PROLOGUE_TRIPS + 3 * trips) +
                                                   twi_overlap(twi_memory_seconds(target, bytes),
                                                               twi_issue_seconds(target, instructions, 0.7), 0.3)};
    }
    return count;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    quantize_state *prepared = state;
    *prepared =
        (quantize_state){.args = {.linear = folded->linear, .log2_lanes = twk_ceil_log2((twk_u64)choice->value[0])},
                         .functions = instance->functions,
                         .threads = choice->value[0],
                         .overlaps = ((const twk_quantize_needs *)instance->needs)->overlaps};
    divide(folded, &prepared->args);
}

static void convert_share(void *context, int index, int count) {
    const quantize_state *state = context;
    const twi_cpu_range share = twi_cpu_even_range((int64_t)state->args.pieces, index, count);
    state->functions->convert(&state->args, (twk_u64)share.first, (twk_u64)share.end);
}

static tw_status run(const void *state, const twi_call *call) {
    quantize_state bound = *(const quantize_state *)state;
    twk_quantize_args *args = &bound.args;
    twi_bind_operands(call, args->operand);
    if (bound.functions) twi_parallel(bound.threads, convert_share, &bound);
    const int64_t teams = TWK_QUANTIZE_THREADS >> args->log2_lanes;
    for (; !bound.functions && args->first_piece < args->pieces; args->first_piece += (twk_u64)(MAX_BLOCKS * teams)) {
        const twi_dispatch dispatch = {
            .kernel = call->code->kernel[0],
            .grid = {(uint32_t)twi_min(twi_ceil_div((int64_t)(args->pieces - args->first_piece), teams), MAX_BLOCKS), 1,
                     1},
            .threads = TWK_QUANTIZE_THREADS,
            .overlap = bound.overlaps,
            .arguments = args,
            .argument_bytes = sizeof *args};
        TWI_TRY(call->backend->launch(&dispatch, call->stream));
    }
    return TW_OK;
}

const twi_family twi_quantize_family = {
    .supports = supports,
    .choices = choices,
    .special_operands = TWI_LINEAR_OPERANDS,
    .is_only_linear = true,
    .choice_names = {"threads"},
    .state_bytes = sizeof(quantize_state),
    .prepare = prepare,
    .run = run,
};
