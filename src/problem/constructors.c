/* The constructors that label the modes for the caller. */
#include <string.h>

#include "base/arith.h"
#include "base/sized.h"
#include "problem/create.h"

tw_status twi_label_tensor(twi_draft *draft, int tensor, const char *letters, size_t length) {
    const char *name = twi_tensor_name(tensor);
    int rank = 0;
    for (size_t i = 0; i < length; i++) {
        const unsigned char c = (unsigned char)letters[i];
        if (twi_is_space(letters[i])) continue;
        if (!twi_is_letter(c))
            return c > ' ' && c < 0x7f
                       ? twi_fail(TW_ERROR_PROBLEM, "'%c' in %s's modes is not a letter", c, name)
                       : twi_fail(TW_ERROR_PROBLEM, "the byte 0x%02x in %s's modes is not a letter", c, name);
        if (rank == TW_MAX_RANK)
            return twi_fail(TW_ERROR_PROBLEM, "%s has more than %d modes, the limit for a tensor", name, TW_MAX_RANK);
        draft->labels[tensor][rank++] = c;
    }
    draft->present[tensor] = true;
    draft->tensor[tensor].modes = draft->labels[tensor];
    draft->tensor[tensor].rank = rank;
    return TW_OK;
}

tw_status twi_label_from_spec(twi_draft *draft, const char *spec) {
    const char *example = draft->op == TW_TRANSPOSE     ? "hw->wh"
                          : draft->op == TW_ELEMENTWISE ? "mn,n->mn"
                          : draft->op == TW_REDUCE      ? "abc->b"
                                                        : "mk,kn->mn";
    const char *arrow = strstr(spec, "->");
    if (!arrow) return twi_fail(TW_ERROR_PROBLEM, "'%.60s' lacks '->' and the output's modes, as in %s", spec, example);
    const char *comma = memchr(spec, ',', (size_t)(arrow - spec));
    const bool third = comma && memchr(comma + 1, ',', (size_t)(arrow - comma - 1));
    const bool needs_b = draft->op == TW_ELEMENTWISE, refuses_b = draft->op == TW_TRANSPOSE || draft->op == TW_REDUCE;
    if (third || (comma ? refuses_b : needs_b))
        return twi_fail(TW_ERROR_PROBLEM, "'%.60s' has the wrong number of inputs; write it like %s", spec, example);
    TWI_TRY(twi_label_tensor(draft, TWK_A, spec, (size_t)((comma ? comma : arrow) - spec)));
    if (comma) TWI_TRY(twi_label_tensor(draft, TWK_B, comma + 1, (size_t)(arrow - comma - 1)));
    return twi_label_tensor(draft, TWK_E, arrow + 2, strlen(arrow + 2));
}

/* Refuses labels that do not fit the tensors as they were described. */
static tw_status check_relabelled(const twi_draft *described, const twi_draft *labelled) {
    if (labelled->op == TW_CONTRACTION && described->present[TWK_B] &&
        labelled->tensor[TWK_B].modes != labelled->labels[TWK_B])
        return twi_fail(TW_ERROR_PROBLEM, "B is given, but the spec names one input; write it like mk,kn->mn");
    for (int t = 0; t < TWK_OPERANDS; t++) {
        if (labelled->present[t] && !described->present[t])
            return twi_fail(TW_ERROR_PROBLEM, "tensor %s is null", twi_tensor_name(t));
        const int rank = described->tensor[t].rank;
        const tw_tensor_desc *desc = &described->tensor[t];
        const bool takes_e_rank = rank == 0 && (desc->flags & TW_TENSOR_IS_E) && !desc->lengths && !desc->strides;
        if (labelled->tensor[t].rank != rank && !takes_e_rank)
            return twi_fail(TW_ERROR_PROBLEM, "%s has %d modes, but %d are named for it", twi_tensor_name(t), rank,
                            labelled->tensor[t].rank);
    }
    return TW_OK;
}

tw_status tw_problem_create_einsum(const char *spec, const tw_problem_desc *desc, tw_problem **problem) {
    TWI_CLEAR_RESULT(problem);
    if (!spec) return twi_fail_null("spec");
    twi_draft described;
    TWI_TRY(twi_read_draft(desc, &described));
    twi_draft draft = described;
    TWI_TRY(twi_label_from_spec(&draft, spec));
    TWI_TRY(check_relabelled(&described, &draft));
    return twi_create_from_draft(&draft, problem);
}

tw_status tw_problem_create_gmnk(int32_t g, int32_t m, int32_t n, int32_t k, const tw_problem_desc *desc,
                                 tw_problem **problem) {
    TWI_CLEAR_RESULT(problem);
    if (g < 0 || m < 0 || n < 0 || k < 0 || (int64_t)g + m + n + k > TW_MAX_MODES)
        return twi_fail(TW_ERROR_PROBLEM, "the groups have %d, %d, %d and %d modes; a problem has 0 to %d in all", g, m,
                        n, k, TW_MAX_MODES);
    twi_draft described;
    TWI_TRY(twi_read_draft(desc, &described));
    if (described.op != TW_CONTRACTION) return twi_fail(TW_ERROR_PROBLEM, "only a contraction has G, M, N and K modes");
    if (!described.present[TWK_B]) return twi_fail(TW_ERROR_PROBLEM, "this contraction lacks tensor B");
    twi_draft draft = described;
    const int ends[] = {g, g + m, g + m + n, g + m + n + k};
    for (int t = 0; t < TWK_TENSORS; t++) {
        if (!draft.present[t]) continue;
        const int like = twi_is_broadcast(TW_CONTRACTION, t) ? twi_broadcast_target(t) : t;
        const int lacking = like == TWK_A ? 2 : like == TWK_B ? 1 : 3; /* the group that it has no modes of */
        int rank = 0;
        for (int label = 0; label < ends[3]; label++) {
            if (label >= ends[lacking - 1] && label < ends[lacking]) continue;
            if (rank == TW_MAX_RANK)
                return twi_fail(TW_ERROR_PROBLEM, "the groups give %s more than %d modes", twi_tensor_name(t),
                                TW_MAX_RANK);
            draft.labels[t][rank++] = label;
        }
        draft.tensor[t].modes = draft.labels[t];
        draft.tensor[t].rank = rank;
    }
    TWI_TRY(check_relabelled(&described, &draft));
    return twi_create_from_draft(&draft, problem);
}

tw_status tw_problem_create_grouped(const tw_problem_desc *desc, tw_problem **problem) {
    static const char *const specs[2][2] = {{"mk,kn->gmn", "mk,gkn->mn"}, {"gmk,kn->mn", "gmk,gkn->gmn"}};
    TWI_CLEAR_RESULT(problem);
    twi_draft described;
    TWI_TRY(twi_read_draft(desc, &described));
    if (described.op != TW_CONTRACTION) return twi_fail(TW_ERROR_PROBLEM, "only a contraction has groups");
    twi_draft draft = described;
    TWI_TRY(twi_label_from_spec(&draft, specs[draft.tensor[TWK_A].rank > 2][draft.tensor[TWK_B].rank > 2]));
    for (int t = TWK_D0; t < TWK_E; t++) {
        const size_t rank = (size_t)twi_min(draft.tensor[t].rank, 3);
        if (draft.present[t]) TWI_TRY(twi_label_tensor(&draft, t, &"gmn"[3 - rank], rank));
    }
    if (!(draft.flags & TW_PROBLEM_POINTERS)) TWI_TRY(twi_label_tensor(&draft, TWK_OFFSETS, "g", 1));
    TWI_TRY(check_relabelled(&described, &draft));
    return twi_create_from_draft(&draft, problem);
}

tw_status tw_problem_create_routed(const tw_problem_desc *desc, tw_problem **problem) {
    static const char *const specs[2][2] = {{"tk,gnk->tn", "tk,gnk->tsn"}, {"tsk,gnk->tn", "tsk,gnk->tsn"}};
    TWI_CLEAR_RESULT(problem);
    twi_draft described;
    TWI_TRY(twi_read_draft(desc, &described));
    if (described.op != TW_CONTRACTION) return twi_fail(TW_ERROR_PROBLEM, "only a contraction has ids");
    twi_draft draft = described;
    TWI_TRY(twi_label_from_spec(&draft, specs[draft.tensor[TWK_A].rank > 2][draft.tensor[TWK_E].rank > 2]));
    for (int t = TWK_D0; t < TWK_E; t++) {
        const size_t rank = (size_t)twi_min(draft.tensor[t].rank, 2);
        if (draft.present[t]) TWI_TRY(twi_label_tensor(&draft, t, &"gn"[2 - rank], rank));
    }
    TWI_TRY(twi_label_tensor(&draft, TWK_IDS, "ts", 2));
    TWI_TRY(check_relabelled(&described, &draft));
    return twi_create_from_draft(&draft, problem);
}

typedef struct batched_matrix {
    int64_t lengths[4], strides[4];
} batched_matrix;

/* Describes A or B of a batched GEMM, keeping its lengths and strides in `matrix`. */
static tw_status add_matrix(twi_draft *draft, int tensor, const tw_gemm_permute_desc *gemm, batched_matrix *matrix) {
    const bool is_a = tensor == TWK_A;
    const char *name = twi_tensor_name(tensor);
    const tw_order order = is_a ? gemm->a_order : gemm->b_order;
    if (order != TW_ROW_MAJOR && order != TW_COLUMN_MAJOR)
        return twi_fail(TW_ERROR_PROBLEM, "%s's order, %d, is not a tw_order", name, (int)order);
    const int64_t rows = is_a ? gemm->m : gemm->k, columns = is_a ? gemm->k : gemm->n;
    const int64_t outer = order == TW_ROW_MAJOR ? rows : columns, inner = order == TW_ROW_MAJOR ? columns : rows;
    const char *const letters[2][2] = {{"bhkn", "bhnk"}, {"bhmk", "bhkm"}};
    TWI_TRY(twi_label_tensor(draft, tensor, letters[is_a][order], 4));

    const int64_t given_leading = is_a ? gemm->a_leading_stride : gemm->b_leading_stride;
    const int64_t *given_batch = is_a ? gemm->a_batch_stride : gemm->b_batch_stride;
    if (given_leading != 0 && given_leading < inner && outer > 1)
        return twi_fail(TW_ERROR_PROBLEM,
                        "%s's leading stride, %" PRId64 ", is less than the %" PRId64 " elements that it steps over",
                        name, given_leading, inner);
    const int64_t leading = given_leading ? given_leading : twi_max(inner, 1);
    int64_t batch = given_batch ? *given_batch : 0, outer_batch;
    if ((!given_batch && __builtin_mul_overflow(leading, outer, &batch)) ||
        __builtin_mul_overflow(batch, gemm->g1, &outer_batch))
        return twi_fail(TW_ERROR_PROBLEM, "%s's batch stride overflows 64 bits", name);
    *matrix = (batched_matrix){{gemm->g0, gemm->g1, outer, inner}, {outer_batch, batch, leading, 1}};
    tw_tensor_desc *desc = &draft->tensor[tensor];
    desc->dtype = is_a ? gemm->a_dtype : gemm->b_dtype;
    desc->op = is_a ? gemm->a_op : gemm->b_op;
    desc->lengths = matrix->lengths;
    desc->strides = given_leading || given_batch ? matrix->strides : NULL;
    return TW_OK;
}

tw_status tw_problem_create_gemm_permute(const tw_gemm_permute_desc *desc, tw_problem **problem) {
    TWI_CLEAR_RESULT(problem);
    if (!desc) return twi_fail_null("desc");
    tw_gemm_permute_desc gemm;
    TWI_TRY(twi_read_sized(&gemm, sizeof gemm, desc, "tw_gemm_permute_desc"));
    twi_draft draft = {.op = TW_CONTRACTION, .compute = gemm.compute, .element_op = gemm.epilogue};
    batched_matrix a, b;
    const batched_matrix e = {{gemm.g0, gemm.g1, gemm.m, gemm.n},
                              {gemm.stride_g0, gemm.stride_g1, gemm.stride_m, gemm.stride_n}};
    TWI_TRY(add_matrix(&draft, TWK_A, &gemm, &a));
    TWI_TRY(add_matrix(&draft, TWK_B, &gemm, &b));
    TWI_TRY(twi_label_tensor(&draft, TWK_E, "bhmn", 4));
    draft.tensor[TWK_E].dtype = gemm.e_dtype;
    draft.tensor[TWK_E].lengths = e.lengths;
    if (gemm.stride_g0 || gemm.stride_g1 || gemm.stride_m || gemm.stride_n) draft.tensor[TWK_E].strides = e.strides;
    return twi_create_from_draft(&draft, problem);
}

tw_status tw_problem_create_batched_transpose(tw_dtype dtype, int64_t b, int64_t h, int64_t w, tw_problem **problem) {
    TWI_CLEAR_RESULT(problem);
    const int64_t from[] = {b, h, w}, to[] = {b, w, h};
    twi_draft draft = {.op = TW_TRANSPOSE,
                       .tensor = {[TWK_A] = {.dtype = dtype, .lengths = from}, [TWK_E] = {.lengths = to}}};
    TWI_TRY(twi_label_from_spec(&draft, "bhw->bwh"));
    return twi_create_from_draft(&draft, problem);
}
