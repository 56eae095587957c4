#include "cache/key.h"

#include <string.h>

#include "base/dtype.h"
#include "problem/problem.h"

/* Lists the modes slowest first, group by group, so that a plain GEMM reads as one. */
static void add_group(const twi_folded *folded, twi_group_id group, tw_problem *problem) {
    static const char *const letters[TWI_GROUPS] = {"gabcd", "mefhi", "njlop", "kqrst"};
    static const char spare[] = "uvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZgabcdmefhinjlopkqrst";
    for (int i = folded->group[group].count - 1; i >= 0; i--) {
        const twi_mode *mode = &twi_modes(folded, group)[i];
        const int index = problem->mode_count++;
        const bool crowded = folded->group[TWI_G].count > 5 || folded->group[TWI_M].count > 5 ||
                             folded->group[TWI_N].count > 5 || folded->group[TWI_K].count > 5;
        problem->label[index] = crowded ? spare[index] : letters[group][i];
        problem->length[index] = mode->length;
        const bool in_no_input = folded->op != TW_ELEMENTWISE && mode->stride[TWK_A] == 0 && mode->stride[TWK_B] == 0;
        for (int t = 0; t < TWK_TENSORS; t++) {
            twi_tensor *tensor = &problem->tensor[t];
            if ((mode->stride[t] == 0 && !(t == TWK_A && in_no_input)) || tensor->rank == TW_MAX_RANK) continue;
            tensor->mode[tensor->rank] = (uint8_t)index;
            tensor->stride[tensor->rank++] = mode->stride[t];
        }
    }
}

static twi_element_ops ops_of(const twi_folded *folded) {
    twi_element_ops ops = {.a_op = folded->a_op,
                           .b_op = folded->b_op,
                           .e_op = folded->e_op,
                           .activation = folded->activation,
                           .late_steps = folded->late_steps,
                           .uses_alpha = folded->scaled};
    memcpy(ops.step, folded->step, sizeof ops.step);
    return ops;
}

/* A problem that folds to `folded`, good only for formatting. */
static void unfold(const twi_folded *folded, tw_problem *problem) {
    *problem = (tw_problem){.op = folded->op,
                            .compute = folded->compute,
                            .ops = ops_of(folded),
                            .d_count = folded->d_count,
                            .batch_invariant = folded->batch_invariant};
    for (twi_group_id group = TWI_G; group < TWI_GROUPS; group++) add_group(folded, group, problem);
    for (int t = 0; t < TWK_TENSORS; t++) {
        problem->tensor[t].dtype = folded->dtype[t];
        problem->tensor[t].conjugate = folded->conjugate >> t & 1;
        twi_order_by_stride(&problem->tensor[t]);
    }
    if (!twi_compares(folded)) return;
    problem->op = TW_REDUCE;
    problem->tensor[TWK_B].dtype = TW_DTYPE_DEFAULT;
}

/* Hashes the key without its numbers of the problem line, which are its lengths and strides. */
static uint64_t hash_kind(const char *key, size_t problem_start, size_t problem_end) {
    char kind[TWI_KEY_BYTES];
    size_t length = 0;
    bool in_number = false;
    for (size_t i = 0; key[i]; i++) {
        const bool is_numeric = (key[i] >= '0' && key[i] <= '9') || key[i] == '-' || key[i] == ',';
        in_number = i > problem_start && i < problem_end && is_numeric && (in_number || key[i - 1] == '=');
        if (!in_number) kind[length++] = key[i];
    }
    return twi_hash(kind, length);
}

/* The compute type that a key leaves unsaid. It is part of the format, whatever a problem's default is. */
static tw_dtype implied_compute(const twi_folded *folded) {
    if (folded->op == TW_TRANSPOSE) return folded->dtype[TWK_A];
    const tw_dtype common = twi_common_dtype(folded->dtype[TWK_A], folded->dtype[TWK_B]);
    return twi_is_complex(folded->dtype[TWK_E]) ? twi_common_dtype(common, TW_C64) : common;
}

static void append_linear(twi_text *text, const twi_folded *folded) {
    const twk_linear *linear = &folded->linear;
    twi_append(text, "linear %s g=%u rows=%u,%u,%u slots=%u n=%u k=%u compute=%s", tw_op_name(folded->op),
               linear->groups, linear->rows, linear->row_length[0].value, linear->row_length[1].value, linear->slots,
               linear->n, linear->k, tw_dtype_name(folded->compute));
    for (int t = 0; t < TWK_OPERANDS; t++) {
        const twk_linear_operand *operand = &linear->operand[t];
        if (operand->dtype) twi_append(text, " %s:%s", twi_tensor_key(t), tw_dtype_name((tw_dtype)operand->dtype));
        for (int mode = 0; operand->dtype && mode < TWK_LINEAR_MODES; mode++)
            twi_append(text, "%c%lld", mode ? ',' : '=', operand->stride[mode]);
    }
    twi_append(text, " blocks=%u,%u,%u,%u epilogue=", linear->blocks[TWK_A].n.value, linear->blocks[TWK_A].k.value,
               linear->blocks[TWK_B].n.value, linear->blocks[TWK_B].k.value);
    twi_element_ops ops = ops_of(folded);
    ops.gate = linear->gate;
    twi_append_epilogue(text, &ops);
    twi_append(text, " gate=%s%s%s", twi_gate_name(linear->gate, folded->e_op),
               linear->is_interleaved ? " interleaved" : "", folded->batch_invariant ? " batch_invariant" : "");
}

static void append_problem(twi_text *text, const twi_folded *folded) {
    if (folded->is_linear) {
        append_linear(text, folded);
        return;
    }
    tw_problem problem;
    unfold(folded, &problem);
    text->length +=
        twi_format_problem(&problem, implied_compute(folded), text->bytes + text->length, text->size - text->length);
    if (folded->grouping == TWI_BY_OFFSETS) twi_append(text, " ragged=%c", "gmnk"[folded->ragged]);
    if (folded->grouping == TWI_BY_POINTERS) twi_append(text, " pointers=g");
}

static twi_cache_index make_index(const char *key, const twi_folded *folded) {
    const char *problem = strchr(key, '\n');
    twi_cache_index index = {
        .key = twi_hash(key, strlen(key)),
        .kind = hash_kind(key, (size_t)(problem - key), (size_t)(problem + 1 - key) + strcspn(problem + 1, "\n"))};
    for (int group = 0; group < TWI_GROUPS; group++) index.sizes[group] = folded->group[group].size;
    return index;
}

void twi_make_key(const twi_request *request, const twi_folded *folded, twi_cache_key *key) {
    twi_text text = twi_text_in(key->text, sizeof key->text);
    twi_append(&text, "device %s; %s; %d units\nproblem ", request->target.model,
               request->device->tables[0]->arch->name, request->target.units);
    append_problem(&text, folded);
    twi_append(&text, "\noptions alignment=%zu", request->alignment);
    if (request->workspace_limit != SIZE_MAX) twi_append(&text, " workspace=%zu", request->workspace_limit);
    twi_text twin = text;
    twi_append(&twin, " nondeterministic=1\n");
    key->twin = make_index(key->text, folded);
    twi_append(&text, "\n");
    key->index = make_index(key->text, folded);
}

void twi_make_fault_key(const twi_request *request, const twi_folded *folded, twi_cache_key *key) {
    twi_text text = twi_text_in(key->text, sizeof key->text);
    twi_append(&text, "device %s; %s\nproblem ", request->target.model, request->device->tables[0]->arch->name);
    append_problem(&text, folded);
    twi_append(&text, "\noptions any\n");
    key->index = key->twin = make_index(key->text, folded);
}

uint64_t twi_build_identity(const tw_device *device) {
    uint64_t sum = 0;
    for (int t = 0; t < device->table_count; t++)
        for (size_t i = 0; i < device->tables[t]->count; i++) sum += device->tables[t]->instances[i].identity;
    return sum;
}
