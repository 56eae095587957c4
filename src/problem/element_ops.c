#include "problem/element_ops.h"

#include <string.h>

#include "base/arith.h"

static const char *const input_ops[] = {
    [TWK_IDENTITY] = "identity", [TWK_SCALE] = "scale",   [TWK_NEGATE] = "negate",
    [TWK_ABS] = "abs",           [TWK_SQUARE] = "square", [TWK_INPUT_RELU] = "relu",
};
static const char *const elementwise_ops[] = {
    [TWK_ADD] = "add", [TWK_SUBTRACT] = "subtract", [TWK_MULTIPLY] = "multiply", [TWK_DIVIDE] = "divide",
    [TWK_MIN] = "min", [TWK_MAX] = "max",           [TWK_BILINEAR] = "bilinear",
};
static const char *const reductions[] = {[TWK_ADD] = "sum", [TWK_MIN] = "min", [TWK_MAX] = "max"};
static const char *const activations[] = {
    [TWK_RELU] = "relu", [TWK_GELU] = "gelu", [TWK_FAST_GELU] = "fast_gelu", [TWK_SILU] = "silu"};
static const char *const gates[] = {[TWK_NO_GATE] = "none",        [TWK_RELU] = "relu", [TWK_GELU] = "gelu",
                                    [TWK_FAST_GELU] = "fast_gelu", [TWK_SILU] = "silu", [TWK_GPT_OSS_GATE] = "gpt_oss"};
static const char *const gate_aliases[] = {[TWK_RELU] = "reglu", [TWK_GELU] = "geglu", [TWK_SILU] = "swiglu"};
static const char *const nothing[] = {"", "none", "identity"};

static bool names_nothing(const char *name) { return !name || twi_find_word(name, nothing, TWI_COUNT(nothing)) >= 0; }

static tw_status unknown_op(const char *name, const char *role, const char *built_in, int input_count) {
    char others[512];
    twi_text text = twi_text_in(others, sizeof others);
    const twi_yaml_op *op;
    for (int i = 0; (op = twi_yaml_op_at(i)); i++)
        if (op->input_count == input_count)
            twi_append(&text, "%s %s", text.length ? "," : "; from the YAML:", op->name);
    return twi_fail(TW_ERROR_PROBLEM, "'%.60s' is not %s. Built in: %s%s", name, role, built_in, others);
}

static tw_status parse_op(const char *name, const char *role, const char *const *names, size_t count, int input_count,
                          int *code) {
    *code = twi_find_word(name, names, count);
    if (*code >= 0) return TW_OK;
    TWI_TRY(twi_open_catalog());
    const twi_yaml_op *op = twi_yaml_op_named(name);
    if (!op) {
        char built_in[128];
        twi_text text = twi_text_in(built_in, sizeof built_in);
        for (size_t i = 0; i < count; i++) twi_append(&text, "%s%s", i ? ", " : "", names[i]);
        return unknown_op(name, role, built_in, input_count);
    }
    *code = op->code;
    if (op->input_count != input_count)
        return twi_fail(TW_ERROR_PROBLEM, "%s has %d inputs, and %s has %d", op->name, op->input_count, role,
                        input_count);
    return TW_OK;
}

tw_status twi_parse_input_op(const char *name, int *code) {
    return parse_op(names_nothing(name) ? "identity" : name, "an input op", input_ops, TWI_COUNT(input_ops), 1, code);
}

tw_status twi_parse_elementwise_op(const char *name, int *code) {
    return parse_op(name && *name ? name : "add", "an elementwise op", elementwise_ops, TWI_COUNT(elementwise_ops), 2,
                    code);
}

tw_status twi_parse_reduction(const char *name, int *code) {
    *code = name && *name ? twi_find_word(name, reductions, TWI_COUNT(reductions)) : TWK_ADD;
    return *code >= 0 ? TW_OK : twi_fail(TW_ERROR_PROBLEM, "'%.60s' is not a reduction; use sum, max or min", name);
}

/* Moves `*rest` past `word` and the underscore after it, if that is how it starts. */
static bool take_word(const char **rest, const char *word) {
    const size_t length = strnlen(*rest, strlen(word));
    if (!twi_is_word(*rest, length, word) || ((*rest)[length] && (*rest)[length] != '_')) return false;
    *rest += length + ((*rest)[length] == '_' && (*rest)[length + 1] != '\0');
    return true;
}

static int take_step(const char **rest) {
    if (take_word(rest, "add") || take_word(rest, "bias") || take_word(rest, "residual")) return TWK_STEP_ADD;
    return take_word(rest, "multiply") ? TWK_STEP_MULTIPLY : TWK_STEP_SKIP;
}

/* Reads [scale | bilinear] {add | multiply} [activation {add | multiply}]. Returns how many Ds it takes, or -1. */
static int parse_built_in_epilogue(const char *rest, twi_element_ops *ops) {
    int count = 0;
    if (take_word(&rest, "bilinear")) ops->step[count++] = TWK_STEP_ADD_BETA;
    ops->uses_alpha = count > 0 || take_word(&rest, "scale");
    while (count < TW_MAX_D && (ops->step[count] = take_step(&rest))) count++;
    for (int activation = TWK_RELU; activation < TWK_ACTIVATIONS && !ops->activation; activation++)
        if (take_word(&rest, activations[activation])) ops->activation = activation;
    while (count < TW_MAX_D && (ops->step[count] = take_step(&rest))) ops->late_steps |= 1U << count++;
    return *rest ? -1 : count;
}

tw_status twi_parse_epilogue(const char *name, int d_count, twi_element_ops *ops) {
    if (names_nothing(name))
        return d_count == 0 ? TW_OK : twi_fail(TW_ERROR_PROBLEM, "D0 is given, but no epilogue, such as add, uses it");
    TWI_TRY(twi_open_catalog());
    const twi_yaml_op *yaml = twi_yaml_op_named(name);
    const int wanted = yaml ? yaml->input_count - 1 : parse_built_in_epilogue(name, ops);
    if (wanted < 0)
        return unknown_op(name, "an epilogue",
                          "scale or bilinear, then add or multiply for each D, with relu, gelu, fast_gelu or silu "
                          "among those, joined as in add_gelu or silu_multiply",
                          d_count + 1);
    if (wanted != d_count)
        return twi_fail(TW_ERROR_PROBLEM, "the epilogue %s takes %d D tensor%s, and the problem has %d", name, wanted,
                        wanted == 1 ? "" : "s", d_count);
    if (!yaml) return TW_OK;
    ops->e_op = yaml->code;
    for (int d = 0; d < d_count; d++) ops->step[d] = TWK_STEP_YAML_INPUT;
    return TW_OK;
}

tw_status twi_parse_gate(const char *name, twi_element_ops *ops) {
    if (names_nothing(name)) return TW_OK;
    int code = twi_find_word(name, gate_aliases, TWI_COUNT(gate_aliases));
    if (code < 0) TWI_TRY(parse_op(name, "a gate", gates, TWI_COUNT(gates), 2, &code));
    if (ops->e_op) return twi_fail(TW_ERROR_PROBLEM, "only a built-in epilogue can come before a gate");
    ops->gate = code >= TWK_YAML_OP ? TWK_YAML_GATE : code;
    if (code >= TWK_YAML_OP) ops->e_op = code;
    return TW_OK;
}

const char *twi_gate_name(int gate, int e_op) {
    return gate == TWK_YAML_GATE ? twi_yaml_op_of(e_op)->name : gates[gate];
}

const char *twi_input_op_name(int code) { return code >= TWK_YAML_OP ? twi_yaml_op_of(code)->name : input_ops[code]; }

const char *twi_elementwise_op_name(int code) {
    return code >= TWK_YAML_OP ? twi_yaml_op_of(code)->name : elementwise_ops[code];
}

const char *twi_reduction_name(int code) { return reductions[code]; }

void twi_append_epilogue(twi_text *text, const twi_element_ops *ops) {
    if (ops->e_op >= TWK_YAML_OP && !ops->gate) {
        twi_append(text, "%s", twi_yaml_op_of(ops->e_op)->name);
        return;
    }
    static const char *const steps[] = {
        [TWK_STEP_ADD] = "add", [TWK_STEP_MULTIPLY] = "multiply", [TWK_STEP_ADD_BETA] = "bilinear"};
    const size_t start = text->length;
    if (ops->uses_alpha && ops->step[0] != TWK_STEP_ADD_BETA) twi_append(text, "scale");
    for (unsigned is_late = 0; is_late <= 1; is_late++) {
        if (is_late && ops->activation)
            twi_append(text, "%s%s", text->length > start ? "_" : "", activations[ops->activation]);
        for (int d = 0; d < TW_MAX_D && ops->step[d] != TWK_STEP_SKIP; d++)
            if ((ops->late_steps >> d & 1) == is_late)
                twi_append(text, "%s%s", text->length > start ? "_" : "", steps[ops->step[d]]);
    }
}
