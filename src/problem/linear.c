#include "problem/linear.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "problem/grouped.h"

static const char example[] = "as in mk,nk->mn, gmk,gnk->gmn or, with ids=ts, tk,gnk->tsn";

static bool has(const tw_problem *problem, int tensor) { return problem->tensor[tensor].dtype; }
static bool holds(const tw_problem *problem, int tensor, int mode) {
    return twi_has_mode(&problem->tensor[tensor], mode);
}
static twi_label_text name_of(const tw_problem *problem, int mode) { return twi_label(problem->label[mode]); }

static tw_status refuse_type(const tw_problem *problem, int tensor, const char *rule) {
    return twi_fail(TW_ERROR_PROBLEM, "%s is %s, and must be %s", twi_tensor_name(tensor),
                    tw_dtype_name(problem->tensor[tensor].dtype), rule);
}

static bool is_real_float(tw_dtype dtype) {
    return twi_dtypes[dtype].kind == TWI_FLOAT && !twi_is_only_quantized(dtype);
}

static tw_status check_codes(const tw_problem *problem, int tensor) {
    const tw_dtype codes = problem->tensor[tensor].dtype, scales = problem->tensor[TWK_SCALES_OF(tensor)].dtype;
    const tw_dtype zeros = problem->tensor[TWK_ZEROS_OF(tensor)].dtype;
    if (twi_dtypes[codes].bits > 8 || codes == TW_E8M0)
        return refuse_type(problem, tensor, "of 4 or 8 bits for scales");
    if (scales != TW_F32 && scales != TW_F16 && scales != TW_BF16 && scales != TW_E8M0)
        return refuse_type(problem, TWK_SCALES_OF(tensor), "f32, f16, bf16 or e8m0");
    if (zeros && codes != TW_U4 && codes != TW_U8) return refuse_type(problem, tensor, "u4 or u8 for zero points");
    return zeros && zeros != TW_U8 ? refuse_type(problem, TWK_ZEROS_OF(tensor), "u8") : TW_OK;
}

static tw_status check_types(const tw_problem *problem) {
    const bool has_scales = has(problem, TWK_A_SCALES) || has(problem, TWK_B_SCALES);
    for (int t = 0; t <= TWK_E; t++) {
        const tw_dtype dtype = problem->tensor[t].dtype;
        const bool is_input = twi_has_role(t, TWI_INPUT);
        if ((is_input || t == TWK_E) && has(problem, TWK_SCALES_OF(t))) TWI_TRY(check_codes(problem, t));
        else if (dtype && !is_real_float(dtype) && !(is_input && dtype == TW_I8 && has_scales))
            return refuse_type(problem, t, "a real float in a problem with scales, a gate or ids");
    }
    const tw_dtype ids = problem->tensor[TWK_IDS].dtype, weights = problem->tensor[TWK_WEIGHTS].dtype;
    if (ids && ids != TW_I32 && ids != TW_I64) return refuse_type(problem, TWK_IDS, "i32 or i64");
    return weights && !is_real_float(weights) ? refuse_type(problem, TWK_WEIGHTS, "a real float") : TW_OK;
}

static tw_status check_ops(const tw_problem *problem) {
    const twi_element_ops *ops = &problem->ops;
    if (ops->a_op || ops->b_op)
        return twi_fail(TW_ERROR_PROBLEM,
                        "the inputs of a problem with scales, a gate or ids take no op; alpha scales");
    if (ops->gate && ops->activation)
        return twi_fail(TW_ERROR_PROBLEM, "a gate takes the place of the epilogue's activation; give only one");
    if (problem->groups.kind == TWI_BY_POINTERS || (problem->groups.kind && problem->groups.ragged != TWI_M))
        return twi_fail(TW_ERROR_PROBLEM,
                        "with scales or a gate, the groups need offsets that cut M, as in mk,gnk->mn");
    if (problem->groups.kind && has(problem, TWK_IDS))
        return twi_fail(TW_ERROR_PROBLEM, "a contraction has offsets or ids, not both");
    for (int t = TWK_D0; t < TWK_E; t++)
        if (ops->gate && problem->tensor[t].is_e)
            return twi_fail(TW_ERROR_PROBLEM, "%s cannot be E, which a gate makes half as wide", twi_tensor_name(t));
    return TW_OK;
}

static tw_status add_row_mode(tw_problem *problem, int mode) {
    twi_linear_modes *linear = &problem->linear;
    if (linear->row_count == TWK_ROW_MODES)
        return twi_fail(TW_ERROR_PROBLEM, "with scales, a gate or ids, at most %d modes count the rows; merge some",
                        TWK_ROW_MODES);
    linear->row[linear->row_count++] = mode;
    return TW_OK;
}

/* Of two modes that only B and E have, the earlier in B is a batch. */
static tw_status find_modes_of_b(tw_problem *problem) {
    twi_linear_modes *linear = &problem->linear;
    const twi_tensor *b = &problem->tensor[TWK_B];
    const bool is_indexed = problem->groups.kind || has(problem, TWK_IDS);
    for (int i = b->rank - 1; i >= 0; i--) {
        const int mode = b->mode[i];
        const bool in_a = holds(problem, TWK_A, mode), in_e = holds(problem, TWK_E, mode);
        int *role = in_a && !in_e ? &linear->k : in_e && !in_a && linear->n < 0 ? &linear->n : &linear->g;
        if (*role >= 0 || (role == &linear->g && in_e == is_indexed) || holds(problem, TWK_IDS, mode))
            return twi_fail(TW_ERROR_PROBLEM, "mode %s of B is not its one G, N or K, %s", name_of(problem, mode).text,
                            example);
        *role = mode;
    }
    if (linear->n >= 0 && linear->k >= 0 && (linear->g >= 0 || !is_indexed)) return TW_OK;
    return twi_fail(TW_ERROR_PROBLEM, "with scales, a gate or ids, B needs a mode for %s, %s",
                    linear->k < 0   ? "K"
                    : linear->n < 0 ? "N"
                                    : "the groups",
                    example);
}

static tw_status find_contraction_modes(tw_problem *problem) {
    twi_linear_modes *linear = &problem->linear;
    TWI_TRY(find_modes_of_b(problem));
    for (int mode = problem->mode_count - 1; mode >= 0; mode--) {
        if (holds(problem, TWK_B, mode)) continue;
        if (!holds(problem, TWK_E, mode)) {
            if (linear->slot >= 0 || !holds(problem, TWK_IDS, mode))
                return twi_fail(TW_ERROR_PROBLEM, "mode %s is summed, which only K and one mode of the ids can be",
                                name_of(problem, mode).text);
            linear->slot = mode;
        }
        TWI_TRY(add_row_mode(problem, mode));
    }
    if (linear->slot >= 0 && problem->groups.keeps_tail)
        return twi_fail(TW_ERROR_PROBLEM, "a sum over slots writes all of E, and has no tail to keep");
    for (int mode = 0; mode < problem->mode_count; mode++) {
        bool in_d = false;
        for (int t = TWK_D0; t < TWK_E; t++) in_d |= holds(problem, t, mode);
        if (in_d && mode == linear->k)
            return twi_fail(TW_ERROR_PROBLEM, "a D cannot have the summed mode %s", name_of(problem, mode).text);
    }
    return TW_OK;
}

/* The quantised tensor's last two modes are K and N. */
static tw_status find_transpose_modes(tw_problem *problem) {
    if (has(problem, TWK_A_SCALES) && has(problem, TWK_E_SCALES))
        return twi_fail(TW_ERROR_PROBLEM, "a transpose widens A or quantises E, not both");
    const twi_tensor *codes = &problem->tensor[has(problem, TWK_E_SCALES) ? TWK_E : TWK_A];
    if (codes->rank == 0) return twi_fail(TW_ERROR_PROBLEM, "a quantised tensor needs at least one mode");
    problem->linear.k = codes->mode[codes->rank - 1];
    if (codes->rank > 1) problem->linear.n = codes->mode[codes->rank - 2];
    for (int i = codes->rank - 3; i >= 0; i--) TWI_TRY(add_row_mode(problem, codes->mode[i]));
    return TW_OK;
}

static int64_t block_along(const twi_tensor *tensor, int mode) {
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->mode[i] == mode) return twi_block_of(tensor, i);
    return 0;
}

static tw_status check_blocks(const tw_problem *problem, int tensor) {
    const twi_tensor *scales = &problem->tensor[TWK_SCALES_OF(tensor)], *zeros = &problem->tensor[TWK_ZEROS_OF(tensor)];
    const char *name = twi_tensor_name(tensor);
    for (int mode = 0; mode < problem->mode_count; mode++) {
        const int64_t block = block_along(scales, mode), zeros_block = block_along(zeros, mode);
        const bool may_be_blocked = mode == problem->linear.n || mode == problem->linear.k;
        if (block > 1 && !may_be_blocked)
            return twi_fail(TW_ERROR_PROBLEM, "%s has blocks along mode %s; they may lie along only N and K", name,
                            name_of(problem, mode).text);
        if (zeros_block ? zeros_block != block : zeros->dtype && tensor == TWK_E && block)
            return twi_fail(TW_ERROR_PROBLEM, "%s's scales and zero points differ along mode %s", name,
                            name_of(problem, mode).text);
        if (tensor == TWK_E && !block && !may_be_blocked && problem->length[mode] > 1)
            return twi_fail(TW_ERROR_PROBLEM, "E's scales lack mode %s; a block spans at most E's last two modes",
                            name_of(problem, mode).text);
    }
    return TW_OK;
}

/* A thread writes whole bytes. */
static tw_status check_quantized_output(const tw_problem *problem) {
    const twi_tensor *e = &problem->tensor[TWK_E];
    if (e->dtype != TW_E4M3 && twi_is_byte_float(e->dtype))
        return refuse_type(problem, TWK_E, "i8, u8, u4, e2m1 or e4m3");
    if (twi_dtypes[e->dtype].bits == 8) return TW_OK;
    const int64_t length = problem->length[problem->linear.k];
    const int64_t block = block_along(&problem->tensor[TWK_E_SCALES], problem->linear.k);
    int64_t bits = length | (block < length ? block : 0);
    for (int i = 0; i < e->rank - 1; i++) bits |= problem->length[i] > 1 ? e->stride[i] : 0;
    if (bits % 2 == 0 && e->stride[e->rank - 1] == 1) return TW_OK;
    return twi_fail(TW_ERROR_PROBLEM, "a 4-bit E needs contiguous rows, and an even length, block and strides");
}

static tw_status check_layouts(const tw_problem *problem) {
    for (int t = 0; t < TWK_OPERANDS; t++) {
        const twi_tensor *tensor = &problem->tensor[t];
        for (int i = 0; i < tensor->rank; i++) {
            if (twi_dtypes[tensor->dtype].bits < 8 && tensor->stride[i] < 0)
                return twi_fail(TW_ERROR_PROBLEM, "%s has 4-bit codes and a negative stride", twi_tensor_name(t));
            for (int j = 0; j < i; j++)
                if (tensor->mode[j] == tensor->mode[i])
                    return twi_fail(TW_ERROR_PROBLEM, "with scales, a gate or ids, %s cannot have mode %s twice",
                                    twi_tensor_name(t), name_of(problem, tensor->mode[i]).text);
        }
        if ((t <= TWK_B || t == TWK_E) && has(problem, TWK_SCALES_OF(t))) TWI_TRY(check_blocks(problem, t));
    }
    return has(problem, TWK_E_SCALES) ? check_quantized_output(problem) : TW_OK;
}

static tw_status check_lengths(const tw_problem *problem) {
    const twi_linear_modes *linear = &problem->linear;
    double rows = 1;
    for (int i = 0; i < linear->row_count; i++) rows *= (double)twi_max(problem->length[linear->row[i]], 1);
    if (rows > TWI_LONGEST_LINEAR)
        return twi_fail(TW_ERROR_PROBLEM, "there are %.0f rows; with scales, a gate or ids the limit is 2^30", rows);
    for (int mode = 0; mode < problem->mode_count; mode++) {
        const int64_t limit = mode == linear->g && has(problem, TWK_IDS) ? TWI_MAX_OFFSETS : TWI_LONGEST_LINEAR;
        if (problem->length[mode] > limit)
            return twi_fail(TW_ERROR_PROBLEM,
                            "%s=%" PRId64 " is more than %" PRId64 ", the limit with scales, a gate or ids",
                            name_of(problem, mode).text, problem->length[mode], limit);
    }
    return TW_OK;
}

tw_status twi_find_linear(tw_problem *problem) {
    bool is_linear = problem->ops.gate;
    for (int t = TWK_TENSORS; t < TWK_OPERANDS; t++) is_linear |= has(problem, t);
    for (int t = 0; t < TWK_TENSORS; t++)
        if (twi_is_only_quantized(problem->tensor[t].dtype) &&
            !((t <= TWK_B || t == TWK_E) && has(problem, TWK_SCALES_OF(t))))
            return twi_fail(TW_ERROR_PROBLEM, "%s is %s, which only a tensor with scales can be", twi_tensor_name(t),
                            tw_dtype_name(problem->tensor[t].dtype));
    if (!is_linear) return TW_OK;
    problem->linear = (twi_linear_modes){.is_linear = true, .g = -1, .n = -1, .k = -1, .slot = -1};
    TWI_TRY(check_types(problem));
    TWI_TRY(check_ops(problem));
    TWI_TRY(problem->op == TW_TRANSPOSE ? find_transpose_modes(problem) : find_contraction_modes(problem));
    TWI_TRY(check_layouts(problem));
    return check_lengths(problem);
}

/* Codes of one kind multiply exactly as the 8-bit type of that kind. */
tw_dtype twi_linear_compute(const tw_problem *problem) {
    const tw_dtype a = problem->tensor[TWK_A].dtype, b = problem->tensor[TWK_B].dtype;
    const bool a_is_codes = twi_dtypes[a].bits <= 8, b_is_codes = twi_dtypes[b].bits <= 8;
    if (!a_is_codes || !b_is_codes) return a_is_codes ? b : b_is_codes ? a : twi_common_dtype(a, b);
    if (twi_is_integer(a) && twi_is_integer(b)) return TW_I8;
    return (a == TW_E4M3 || a == TW_E2M1) && (b == TW_E4M3 || b == TW_E2M1) ? TW_E4M3 : TW_BF16;
}

tw_status twi_check_linear_compute(const tw_problem *problem) {
    const tw_dtype compute = problem->compute;
    if (compute == twi_linear_compute(problem) || (is_real_float(compute) && twi_dtypes[compute].bits > 8))
        return TW_OK;
    return twi_fail(TW_ERROR_PROBLEM, "with scales, a gate or ids, compute is a float of 16 bits or more, not %s",
                    tw_dtype_name(compute));
}

tw_status twi_check_ids(const tw_problem *problem, const void *ids) {
    const twi_tensor *tensor = &problem->tensor[TWK_IDS];
    int64_t count = tensor->dtype && ids;
    for (int i = 0; i < tensor->rank; i++) count *= problem->length[tensor->mode[i]];
    for (int64_t element = 0; element < count; element++) {
        int64_t offset = 0, rest = element;
        for (int i = tensor->rank - 1; i >= 0; rest /= problem->length[tensor->mode[i--]])
            offset += rest % problem->length[tensor->mode[i]] * tensor->stride[i];
        const int64_t id = tensor->dtype == TW_I32 ? ((const int32_t *)ids)[offset] : ((const int64_t *)ids)[offset];
        if (id < -1 || id >= problem->length[problem->linear.g])
            return twi_fail(TW_ERROR_ARGUMENT,
                            "id %" PRId64 " is %" PRId64 ", which is neither -1 nor one of the %" PRId64 " groups",
                            element, id, problem->length[problem->linear.g]);
    }
    return TW_OK;
}
