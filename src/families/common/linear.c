#include "families/common/linear.h"

#include <string.h>

#include "base/dtype.h"
#include "families/common/cost.h"
#include "families/common/grouped.h"
#include "families/common/modes.h"
#include "families/common/swap.h"
#include "fold/linear.h"

enum { VECTOR_BYTES = 16, PART_ALIGNMENT = 256, MAX_BLOCKS = 1 << 22, BAND_ROWS = 2048, MOST_UNSORTED = 512 };
enum { MOST_WORK = 1 << 30, LONGEST_I8_SUM = (1 << 17) - 1 };

/* Fitted on an H200: the trips to memory of the sort and of the combining kernel, and the ids that a sorting block
 * reads in each.
 */
static const double SORT_TRIPS = 9.47, COMBINE_TRIPS = 3.85, IDS_IN_A_TRIP = 1460;

static bool has_ids(const twi_folded *folded) { return folded->linear.grouping == TWK_GROUP_BY_IDS; }

static bool is_short_float(int dtype) { return !dtype || dtype == TW_F32 || dtype == TW_F16 || dtype == TW_BF16; }

static bool spans_k(const twk_linear *linear, int input) { return linear->blocks[input].k.value >= linear->k; }

bool twi_has_late_scales(const twk_linear_traits *traits, const twi_folded *folded, int input) {
    const bool scales_sums = traits->scale_depth > 0 && twi_dtypes[traits->a_dtype].bits <= 8;
    const int dtype = folded->linear.operand[TWK_SCALES_OF(input)].dtype;
    if (scales_sums && (input == TWK_A || dtype == TW_E8M0)) return false;
    return dtype && spans_k(&folded->linear, input) && traits->b_dtype != TW_E2M1;
}

static bool fits_32_bits(const twk_linear *linear, int operand) {
    double reach = 0;
    for (int mode = 0; mode < TWK_LINEAR_MODES; mode++) {
        const twk_blocks *blocks = &linear->blocks[operand == TWK_B_SCALES];
        const double block = mode == TWK_ALONG_N ? blocks->n.value : mode == TWK_ALONG_K ? blocks->k.value : 1;
        if (mode != TWK_ALONG_G || operand == TWK_A_SCALES)
            reach +=
                fabs((double)linear->operand[operand].stride[mode]) * (double)twi_linear_length(linear, mode) / block;
    }
    return reach < INT32_MAX;
}

/* As twk_load_scale does. */
static bool takes_scales(int codes, int scales) {
    if (scales == TW_E8M0) return codes == TW_E2M1 || codes == TW_E4M3;
    return codes == TW_I8 || codes == (scales == TW_F32 ? TW_E4M3 : TW_U4);
}

static bool check_scales(const twk_linear_traits *traits, const twi_folded *folded, int input, twi_reason *why) {
    const twk_linear *linear = &folded->linear;
    const twk_linear_operand *scales = &linear->operand[TWK_SCALES_OF(input)], *zeros = scales + 1;
    const char *name = twi_input_name(folded, input);
    const int codes = linear->operand[input].dtype;
    if (!scales->dtype) return true;
    if (!twi_has_late_scales(traits, folded, input) ? !takes_scales(codes, scales->dtype) : scales->dtype == TW_E8M0)
        return twi_decline(why, "it does not take scales of %s for %s", tw_dtype_name((tw_dtype)scales->dtype),
                           tw_dtype_name((tw_dtype)codes));
    if (zeros->dtype && memcmp(zeros->stride, scales->stride, sizeof zeros->stride) != 0)
        return twi_decline(why, "%s's zero points must have the strides of its scales", name);
    if (!spans_k(linear, input) && !traits->scale_depth) return twi_decline(why, "%s's blocks must span K", name);
    if (!spans_k(linear, input) && linear->blocks[input].k.value % (twk_u32)traits->scale_depth != 0)
        return twi_decline(why, "%s's blocks of %u along K are not a multiple of %d", name,
                           linear->blocks[input].k.value, traits->scale_depth);
    return fits_32_bits(linear, TWK_SCALES_OF(input)) ||
           twi_decline(why, "%s's scales span more than 2^31 elements", name);
}

bool twi_check_linear(const twk_linear_traits *traits, const twi_folded *folded, twi_reason *why) {
    const twk_linear *linear = &folded->linear;
    if (linear->rows == 0 || linear->groups == 0 || linear->k == 0) return twi_decline(why, "there are no products");
    for (int input = TWK_A; input <= TWK_B; input++) {
        const tw_dtype dtype = (tw_dtype)(input == TWK_A ? traits->a_dtype : traits->b_dtype);
        const twk_u32 vector = 8U * VECTOR_BYTES / (twk_u32)twi_dtypes[dtype].bits;
        if (folded->dtype[input] != dtype)
            return twi_decline(why, "%s must be stored as %s", twi_input_name(folded, input), tw_dtype_name(dtype));
        if (!twi_has_aligned_rows(folded, input))
            return twi_decline(why, "%s must have K contiguous, in rows aligned to %d bytes",
                               twi_input_name(folded, input), VECTOR_BYTES);
        if (linear->k % vector != 0) return twi_decline(why, "k=%u is not a multiple of %u", linear->k, vector);
        if (!check_scales(traits, folded, input, why)) return false;
    }
    if (traits->a_dtype == TW_I8 && linear->k > LONGEST_I8_SUM)
        return twi_decline(why, "k=%u could overflow a sum in i32", linear->k);
    bool has_short_floats = is_short_float(linear->operand[TWK_WEIGHTS].dtype);
    for (int t = TWK_D0; t <= TWK_E; t++) has_short_floats &= is_short_float(linear->operand[t].dtype);
    if (!has_short_floats) return twi_decline(why, "E, the Ds and the weights must be f32, f16 or bf16");
    const double rows = (double)linear->rows * (linear->grouping == TWK_EVERY_GROUP ? linear->groups : 1);
    return rows * ceil(linear->n / (double)TWK_FRAGMENT_ROWS) < 16.0 * MOST_WORK ||
           twi_decline(why, "E has too many tiles");
}

/* bf16 has the range of f32, so a term that is rounded to it cannot overflow where the sum does not. */
twi_linear_tiling twi_fast_tiling(const twi_folded *folded, int64_t strip, int64_t width, bool sorts) {
    return (twi_linear_tiling){strip, width, sorts, .term_dtype = folded->dtype[TWK_E] == TW_BF16 ? TW_BF16 : TW_F32};
}

bool twi_may_sort(const twi_folded *folded, bool sorts) {
    return sorts ? has_ids(folded) && folded->linear.rows > 0 && folded->linear.groups > 0
                 : !has_ids(folded) || folded->linear.rows <= MOST_UNSORTED;
}

static bool takes_tokens(const twi_folded *folded, const twi_linear_tiling *tiling) {
    return has_ids(folded) && tiling->takes_tokens && !tiling->sorts;
}

static bool writes_terms(const twi_folded *folded, const twi_linear_tiling *tiling) {
    return folded->linear.sums_slots && !takes_tokens(folded, tiling);
}

static bool combines(const twi_folded *folded, const twi_linear_tiling *tiling) {
    return has_ids(folded) && !takes_tokens(folded, tiling) && !folded->linear.keeps_tail;
}

static int64_t term_pitch(const twi_folded *folded) {
    return twi_round_up(folded->linear.columns, TWK_COMBINED_COLUMNS);
}

/* It has the sorted rows' offsets, their order, and the terms. */
static size_t part_offset(const twi_folded *folded, const twi_linear_tiling *tiling, int part) {
    const twk_linear *linear = &folded->linear;
    const int64_t bytes[] = {
        (int64_t)sizeof(int32_t) * linear->groups * tiling->sorts,
        (int64_t)sizeof(int32_t) * linear->rows * tiling->sorts,
        writes_terms(folded, tiling) ? twi_bytes_of(tiling->term_dtype, linear->rows * term_pitch(folded)) : 0};
    int64_t offset = 0;
    for (int i = 0; i < part; i++) offset += twi_round_up(bytes[i], PART_ALIGNMENT);
    return (size_t)offset;
}

size_t twi_linear_workspace(const twi_folded *folded, const twi_linear_tiling *tiling) {
    return part_offset(folded, tiling, 3);
}

static int64_t strip_work(const twi_folded *folded, const twi_linear_tiling *tiling) {
    return twi_ceil_div(folded->linear.columns, folded->linear.gate ? tiling->width / 2 : tiling->width);
}

int64_t twi_most_linear_work(const twi_folded *folded, const twi_linear_tiling *tiling) {
    const twk_linear *linear = &folded->linear;
    int64_t strips = twi_ceil_div(linear->rows, tiling->strip) * linear->groups;
    if (has_ids(folded) && !tiling->sorts) strips = tiling->takes_tokens ? linear->tokens : linear->rows;
    else if (linear->grouping != TWK_EVERY_GROUP) strips = twi_max(twi_most_strips(folded, tiling->strip), 1);
    return strips * strip_work(folded, tiling);
}

twi_linear_load twi_likely_linear_load(const twi_folded *folded, const twi_linear_tiling *tiling,
                                       const twi_target *target) {
    const twk_linear *linear = &folded->linear;
    const bool has_every_row = linear->grouping == TWK_EVERY_GROUP, is_unsorted = has_ids(folded) && !tiling->sorts;
    const double groups = fmax(linear->groups, 1), rows = (double)linear->rows * (has_every_row ? groups : 1);
    const double used_groups = has_every_row ? groups : is_unsorted ? rows : twi_likely_strips(folded, INT32_MAX);
    twi_linear_load load = {.strips = has_every_row ? groups * ceil(linear->rows / (double)tiling->strip)
                                      : is_unsorted ? rows
                                                    : twi_likely_strips(folded, tiling->strip)};
    load.strip_rows = rows / fmax(load.strips, 1);
    load.units = load.strips * (double)strip_work(folded, tiling);
    const double term_bytes =
        writes_terms(folded, tiling) ? (double)twi_bytes_of(tiling->term_dtype, linear->rows * term_pitch(folded)) : 0;
    for (int t = 0; t < TWK_OPERANDS; t++)
        load.bytes +=
            twi_operand_bytes(linear, t) * (linear->operand[t].stride[TWK_ALONG_G] ? used_groups / groups : 1);
    load.bytes += term_bytes;
    if (tiling->sorts)
        load.other_seconds +=
            twi_launch_seconds(target, SORT_TRIPS + ceil(groups / target->units) * rows / IDS_IN_A_TRIP);
    if (combines(folded, tiling))
        load.other_seconds += twi_launch_seconds(target, COMBINE_TRIPS) + twi_memory_seconds(target, term_bytes);
    return load;
}

static bool has_vector_rows(const twk_linear_operand *e, int alignment) {
    int64_t bits = alignment;
    for (int mode = 0; mode < TWK_ALONG_N; mode++) bits |= twi_bytes_of((tw_dtype)e->dtype, e->stride[mode]);
    return e->stride[TWK_ALONG_N] == 1 && bits % VECTOR_BYTES == 0;
}

void twi_prepare_linear(const twi_folded *folded, const twi_linear_tiling *tiling, const twk_linear_traits *traits,
                        twi_linear_state *state) {
    const twk_linear *linear = &folded->linear;
    *state = (twi_linear_state){.args = {.linear = *linear,
                                         .offsets = twi_describe_offsets(folded, tiling->strip),
                                         .tail = twi_describe_tail(folded),
                                         .term_pitch = (twk_u32)term_pitch(folded),
                                         .term_dtype = (twk_i32)tiling->term_dtype,
                                         .work_count = (twk_u32)twi_most_linear_work(folded, tiling),
                                         .strip_work = twi_divisor(strip_work(folded, tiling)),
                                         .group_strips = twi_divisor(twi_ceil_div(linear->rows, tiling->strip)),
                                         .band = (twk_u32)twi_max(BAND_ROWS / tiling->strip, 1)},
                                .e = linear->operand[TWK_E],
                                .order_offset = part_offset(folded, tiling, 1),
                                .term_offset = part_offset(folded, tiling, 2),
                                .sorts = tiling->sorts,
                                .writes_terms = writes_terms(folded, tiling),
                                .combines = combines(folded, tiling),
                                .overlaps = traits && traits->overlaps,
                                .stores_vectors = has_vector_rows(&linear->operand[TWK_E], folded->alignment[TWK_E])};
    twk_linear_args *args = &state->args;
    args->offsets.strip = twi_divisor(tiling->strip);
    args->offsets.empty_strips = 0;
    if (tiling->sorts) args->offsets.stride = 1;
    for (int input = TWK_A; input <= TWK_B && traits; input++)
        args->late_scales |= (twk_u32)twi_has_late_scales(traits, folded, input) << input;
    args->stores_vectors = state->stores_vectors || state->writes_terms;
    if (!state->writes_terms) return;
    const int64_t pitch = args->term_pitch, inner = linear->row_length[0].value;
    args->linear.operand[TWK_E] =
        (twk_linear_operand){{pitch, pitch * inner, pitch * inner * linear->row_length[1].value, [TWK_ALONG_N] = 1},
                             .dtype = args->term_dtype};
}

/* The kernel counts its blocks from `first_work`. */
static tw_status launch(const twi_linear_state *state, const twi_call *call, twk_linear_args *args, int kernel,
                        int64_t blocks, uint32_t threads) {
    for (int64_t first = 0; first < blocks; first += MAX_BLOCKS) {
        args->first_work = (twk_u32)first;
        const twi_dispatch dispatch = {.kernel = call->code->kernel[kernel],
                                       .grid = {(uint32_t)twi_min(blocks - first, MAX_BLOCKS), 1, 1},
                                       .threads = threads,
                                       .overlap = state->overlaps,
                                       .arguments = args,
                                       .argument_bytes = sizeof *args};
        TWI_TRY(call->backend->launch(&dispatch, call->stream));
    }
    return TW_OK;
}

tw_status twi_start_linear(const twi_linear_state *state, const twi_call *call, twk_linear_args *args) {
    char *workspace = call->workspace;
    *args = state->args;
    twi_bind_operands(call, args->operand);
    args->ops = call->ops;
    args->offsets.first = state->sorts ? call->workspace : call->tensor[TWK_OFFSETS];
    if (state->writes_terms) args->terms = args->operand[TWK_E] = workspace + state->term_offset;
    if (!state->sorts) return TW_OK;
    args->order = (void *)(workspace + state->order_offset);
    return launch(state, call, args, TWK_SORT_KERNEL, args->linear.groups, TWK_SORT_THREADS);
}

tw_status twi_end_linear(const twi_linear_state *state, const twi_call *call, twk_linear_args *args) {
    if (!state->combines) return TW_OK;
    args->operand[TWK_E] = call->tensor[TWK_E];
    args->linear.operand[TWK_E] = state->e;
    args->stores_vectors = state->stores_vectors;
    args->strip_work =
        twi_divisor(twi_ceil_div(args->linear.columns, (int64_t)TWK_COMBINE_THREADS * TWK_COMBINED_COLUMNS));
    return launch(state, call, args, TWK_COMBINE_KERNEL, (int64_t)args->linear.tokens * args->strip_work.value,
                  TWK_COMBINE_THREADS);
}

tw_status twi_run_linear(const twi_linear_state *state, const twi_call *call, uint32_t threads) {
    twk_linear_args args;
    TWI_TRY(twi_start_linear(state, call, &args));
    TWI_TRY(launch(state, call, &args, TWK_MULTIPLY_KERNEL, args.work_count, threads));
    return twi_end_linear(state, call, &args);
}
