#include "fold/linear.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "problem/problem.h"

enum { VECTOR_BITS = 128, LINE_BITS = 1024 };

static int64_t length_of(const tw_problem *problem, int mode) { return mode < 0 ? 1 : problem->length[mode]; }

static twk_divisor divisor_of(int64_t value) { return twk_make_divisor((twk_u32)twi_max(value, 1)); }

static void copy_strides(const tw_problem *problem, int mode, twk_linear *linear, int to) {
    for (int t = 0; t < TWK_OPERANDS; t++) {
        const twi_tensor *tensor = &problem->tensor[t];
        linear->operand[t].stride[to] = 0;
        for (int i = 0; i < tensor->rank; i++)
            if (tensor->mode[i] == mode && twi_axis_length(problem, tensor, i) > 1)
                linear->operand[t].stride[to] = tensor->stride[i];
    }
}

static bool continues(const twk_linear *linear, int mode, int64_t length_before) {
    for (int t = 0; t < TWK_OPERANDS; t++)
        if (linear->operand[t].stride[mode] != linear->operand[t].stride[mode - 1] * length_before) return false;
    return true;
}

/* A summed slot comes first, and never merges, since E does not move along it. */
static void fold_rows(const tw_problem *problem, twk_linear *linear) {
    int64_t length[TWK_ROW_MODES] = {1, 1, 1};
    int count = 0;
    linear->tokens = linear->slots = 1;
    for (int i = 0; i < problem->linear.row_count; i++) {
        const int mode = problem->linear.row[i];
        const int64_t own = problem->length[mode];
        *(mode == problem->linear.slot ? &linear->slots : &linear->tokens) *= (twk_u32)own;
        if (own == 1) continue;
        copy_strides(problem, mode, linear, count);
        if (count > 0 && continues(linear, count, length[count - 1])) length[count - 1] *= own;
        else length[count++] = own;
    }
    for (int unused = count; unused < TWK_ROW_MODES; unused++) copy_strides(problem, -1, linear, unused);
    linear->rows = linear->tokens * linear->slots;
    linear->sums_slots = linear->slots != 1;
    linear->row_modes = (twk_u32)count;
    for (int i = 0; i < TWK_ROW_MODES - 1; i++) linear->row_length[i] = divisor_of(length[i]);
}

static twk_divisor block_along(const tw_problem *problem, const twi_tensor *scales, int mode) {
    int64_t block = length_of(problem, mode);
    for (int i = 0; i < scales->rank; i++)
        if (scales->mode[i] == mode) block = twi_min(block, twi_block_of(scales, i));
    return divisor_of(block);
}

void twi_fold_linear(const tw_problem *problem, twi_folded *folded) {
    const twi_linear_modes *modes = &problem->linear;
    twk_linear *linear = memset(&folded->linear, 0, sizeof *linear);
    for (int t = 0; t < TWK_OPERANDS; t++) linear->operand[t].dtype = (twk_i32)problem->tensor[t].dtype;
    fold_rows(problem, linear);
    copy_strides(problem, modes->g, linear, TWK_ALONG_G);
    copy_strides(problem, modes->n, linear, TWK_ALONG_N);
    copy_strides(problem, modes->k, linear, TWK_ALONG_K);
    linear->groups = (twk_u32)length_of(problem, modes->g);
    linear->n = (twk_u32)length_of(problem, modes->n);
    linear->k = (twk_u32)length_of(problem, modes->k);
    linear->columns = problem->ops.gate ? linear->n / 2 : linear->n;
    for (int input = TWK_A; input <= TWK_B; input++) {
        const twi_tensor *scales =
            &problem->tensor[problem->tensor[TWK_E_SCALES].dtype ? TWK_E_SCALES : TWK_SCALES_OF(input)];
        linear->blocks[input] =
            (twk_blocks){block_along(problem, scales, modes->n), block_along(problem, scales, modes->k)};
    }
    linear->grouping = problem->groups.kind             ? TWK_GROUP_BY_OFFSETS
                       : problem->tensor[TWK_IDS].dtype ? TWK_GROUP_BY_IDS
                                                        : TWK_EVERY_GROUP;
    linear->gate = problem->ops.gate;
    linear->is_interleaved = problem->ops.is_interleaved;
    linear->keeps_tail = problem->groups.keeps_tail;
    twi_finish_linear(folded);
}

void twi_finish_linear(twi_folded *folded) {
    const twk_linear *linear = &folded->linear;
    const int along[TWI_GROUPS] = {TWK_ALONG_G, 0, TWK_ALONG_N, TWK_ALONG_K};
    const int64_t lengths[TWI_GROUPS] = {linear->groups, linear->rows, linear->columns, linear->k};
    folded->is_linear = true;
    folded->special_operands = TWI_LINEAR_OPERANDS;
    folded->grouping = linear->grouping == TWK_EVERY_GROUP ? TWI_UNGROUPED : TWI_BY_OFFSETS;
    folded->ragged = TWI_M;
    folded->keeps_tail = linear->keeps_tail || linear->grouping == TWK_GROUP_BY_IDS;
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        folded->group[id] = (twi_group){.first = (int)id, .count = 1, .size = lengths[id]};
        folded->modes[id] = (twi_mode){.length = lengths[id]};
        for (int t = TWK_E; t <= TWK_OFFSETS; t++) folded->modes[id].stride[t] = linear->operand[t].stride[along[id]];
    }
}

int64_t twi_linear_length(const twk_linear *linear, int mode) {
    if (mode >= TWK_ROW_MODES)
        return mode == TWK_ALONG_G ? linear->groups : mode == TWK_ALONG_N ? linear->n : linear->k;
    if (mode < TWK_ROW_MODES - 1) return linear->row_length[mode].value;
    return linear->rows / linear->row_length[0].value / linear->row_length[1].value;
}

bool twi_has_aligned_rows(const twi_folded *folded, int input) {
    const twk_linear_operand *operand = &folded->linear.operand[input];
    int64_t bits = (int64_t)8 * folded->alignment[input];
    for (int mode = 0; mode < TWK_ALONG_K; mode++)
        bits |= operand->stride[mode] % VECTOR_BITS * twi_dtypes[operand->dtype].bits;
    return operand->stride[TWK_ALONG_K] == 1 && bits % VECTOR_BITS == 0;
}

bool twi_may_widen_to_bf16(const twi_folded *folded) {
    bool is_exact = true;
    for (int input = TWK_A; input <= TWK_B; input++) {
        const int scales = folded->linear.operand[TWK_SCALES_OF(input)].dtype;
        is_exact &= !scales || scales == TW_E8M0;
    }
    return is_exact || twi_dtypes[folded->dtype[TWK_E]].bits <= 16;
}

static bool moves_along(const twk_linear *linear, int input, int mode) {
    const bool has_scales =
        linear->operand[TWK_SCALES_OF(input)].stride[mode] || linear->operand[TWK_ZEROS_OF(input)].stride[mode];
    return linear->operand[input].stride[mode] || has_scales || mode == TWK_ALONG_K;
}

int64_t twi_align_rows(twi_folded *folded, int input, tw_dtype dtype) {
    static const int order[TWK_LINEAR_MODES] = {TWK_ALONG_K, TWK_ALONG_N, 0, 1, 2, TWK_ALONG_G};
    twk_linear *linear = &folded->linear;
    if (dtype) linear->operand[input].dtype = (twk_i32)(folded->dtype[input] = dtype);
    folded->alignment[input] = VECTOR_BITS / 8;
    int64_t stride = 1;
    for (int i = 0; i < TWK_LINEAR_MODES; i++) {
        if (!moves_along(linear, input, order[i])) continue;
        linear->operand[input].stride[order[i]] = stride;
        if (__builtin_mul_overflow(stride, twi_linear_length(linear, order[i]), &stride)) return INT64_MAX;
        if (i == 0) stride = twi_round_up(stride, LINE_BITS / twi_dtypes[folded->dtype[input]].bits);
    }
    return stride;
}

bool twi_rows_fit_32_bits(const twk_linear *linear, int operand) {
    const twk_linear_operand *own = &linear->operand[operand];
    double reach = 0;
    for (int mode = 0; mode < TWK_ALONG_N; mode++)
        reach += own->stride[mode] < 0 ? INFINITY
                                       : (double)own->stride[mode] * (double)(twi_linear_length(linear, mode) - 1);
    return reach * twi_dtypes[own->dtype].bits / VECTOR_BITS < UINT32_MAX;
}

double twi_operand_bytes(const twk_linear *linear, int operand) {
    const twk_blocks *blocks = &linear->blocks[operand == TWK_B_SCALES || operand == TWK_B_ZEROS];
    double bytes = twi_dtypes[linear->operand[operand].dtype].bits / 8.0;
    for (int mode = 0; mode < TWK_LINEAR_MODES; mode++) {
        double length =
            operand == TWK_E && mode == TWK_ALONG_N ? linear->columns : (double)twi_linear_length(linear, mode);
        if (operand >= TWK_A_SCALES && operand <= TWK_E_ZEROS && mode >= TWK_ALONG_N)
            length = ceil(length / (mode == TWK_ALONG_N ? blocks->n : blocks->k).value);
        if (linear->operand[operand].stride[mode]) bytes *= length;
    }
    return bytes;
}
