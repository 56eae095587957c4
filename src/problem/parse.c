/* Reads the text form. docs/problems.md describes it. */
#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "base/scratch.h"
#include "problem/create.h"

enum { MAX_TEXT_BYTES = 8192, MAX_WORDS = 128, ASCII = 128 };

typedef struct number_list {
    int count;
    int64_t number[TW_MAX_RANK];
} number_list;

typedef struct parser {
    twi_draft draft;
    tw_dtype dtype;
    int64_t length_of[ASCII], shortest_of[ASCII]; /* by letter, or -1; the second is for a range */
    int64_t lengths[TWK_OPERANDS][TW_MAX_RANK];
    number_list strides[TWK_OPERANDS], blocks[TWK_OPERANDS];
} parser;

static size_t word_length(const char *text) {
    size_t length = 0;
    while (text[length] && text[length] != '#' && text[length] != '=' &&
           twi_skip_spaces(text + length) == text + length)
        length++;
    return length;
}

static bool starts_setting(const char *text) { return *twi_skip_spaces(text + word_length(text)) == '='; }

/* Copies `text` to `words` as the operation, the modes and each key=value, with no white space inside any. */
static tw_status split(const char *text, char *copy, char *words[MAX_WORDS], int *count) {
    *count = 0;
    char last = '\0';
    for (text = twi_skip_spaces(text); *text && *text != '#'; text = twi_skip_spaces(text)) {
        const size_t length = *text == '=' ? 1 : word_length(text);
        const bool is_key = *text != '=' && starts_setting(text);
        const bool joins = *text == '=' || last == '=' || last == ',' || *text == ',' || last == '.' || *text == '.';
        const bool in_modes = *count == 2 && !strchr(words[1], '=');
        if (*count < 2 || is_key || !(joins || in_modes)) {
            if (*count == MAX_WORDS) return twi_fail(TW_ERROR_PROBLEM, "a problem has at most %d settings", MAX_WORDS);
            if (*count > 0) copy++;
            words[(*count)++] = copy;
        }
        memcpy(copy, text, length);
        copy += length;
        *copy = '\0';
        text += length;
        last = text[-1];
    }
    return TW_OK;
}

/* Reads an integer and moves past it. */
static bool take_integer(const char **text, int64_t *value) {
    const bool negative = **text == '-';
    const char *digit = *text + (negative || **text == '+');
    if (*digit < '0' || *digit > '9') return false;
    for (*value = 0; *digit >= '0' && *digit <= '9'; digit++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, negative ? '0' - *digit : *digit - '0', value))
            return false;
    *text = digit;
    return true;
}

static tw_status set_length(parser *p, char letter, const char *value) {
    const char *rest = value;
    int64_t shortest = 0, length = 0;
    bool valid = take_integer(&rest, &length);
    if (valid && strncmp(rest, "..", 2) == 0) {
        rest += 2;
        p->shortest_of[(int)letter] = shortest = length;
        valid = take_integer(&rest, &length);
    }
    if (!valid || *rest || length < 0 || shortest < 0)
        return twi_fail(TW_ERROR_PROBLEM,
                        "%c=%.40s is not a length: write a whole number from 0 to 2^60, or a range such as 1..64",
                        letter, value);
    p->length_of[(int)letter] = length;
    return TW_OK;
}

static tw_status set_list(const char *key, const char *property, const char *value, number_list *list,
                          const int64_t **numbers) {
    *numbers = list->number;
    for (const char *rest = value; *rest; list->count++)
        if (list->count == TW_MAX_RANK || (list->count > 0 && *rest++ != ',') ||
            !take_integer(&rest, &list->number[list->count]))
            return twi_fail(TW_ERROR_PROBLEM, "%s.%s=%.60s is not a list of up to %d whole numbers, such as 128,1", key,
                            property, value, TW_MAX_RANK);
    return TW_OK;
}

static tw_status parse_dtype(const char *value, tw_dtype *dtype) {
    return tw_dtype_parse(value, dtype) == TW_OK ? TW_OK : TW_ERROR_PROBLEM;
}

static bool is(const char *text, const char *word) { return twi_is_word(text, strlen(text), word); }

static tw_status set_flag(const char *prefix, const char *key, const char *value, uint64_t flag, uint64_t *flags) {
    static const char *const truths[] = {"0", "1", "false", "true"};
    const int truth = twi_find_word(value, truths, TWI_COUNT(truths));
    if (truth < 0) return twi_fail(TW_ERROR_PROBLEM, "%s%s=%.40s must be 0 or 1", prefix, key, value);
    if (truth % 2) *flags |= flag;
    return TW_OK;
}

static tw_status set_property(parser *p, int tensor, const char *property, const char *value) {
    tw_tensor_desc *desc = &p->draft.tensor[tensor];
    const char *key = twi_tensor_key(tensor);
    if (is(property, "dtype")) return parse_dtype(value, &desc->dtype);
    if (is(property, "strides")) return set_list(key, "strides", value, &p->strides[tensor], &desc->strides);
    if (is(property, "blocks")) return set_list(key, "blocks", value, &p->blocks[tensor], &desc->blocks);
    if (is(property, "conj")) return set_flag(key, ".conj", value, TW_TENSOR_CONJUGATE, &desc->flags);
    if (is(property, "op")) {
        desc->op = value;
    } else if (is(property, "alias")) {
        if (!is(value, "e")) return twi_fail(TW_ERROR_PROBLEM, "%s.alias=%.40s must be e", key, value);
        desc->flags |= TW_TENSOR_IS_E;
        p->draft.present[tensor] = true;
    } else {
        return twi_fail(TW_ERROR_PROBLEM,
                        "%s.%.40s is not a key; a tensor has dtype, strides, op, conj, alias and blocks", key,
                        property);
    }
    return TW_OK;
}

static tw_status set_tail(parser *p, const char *value) {
    if (is(value, "keep")) p->draft.flags |= TW_PROBLEM_KEEP_TAIL;
    else if (!is(value, "zero")) return twi_fail(TW_ERROR_PROBLEM, "tail=%.40s must be zero or keep", value);
    return TW_OK;
}

static tw_status set_pointers(parser *p, const char *value) {
    const tw_tensor_desc *e = &p->draft.tensor[TWK_E];
    p->draft.flags |= TW_PROBLEM_POINTERS;
    if (e->rank > 0 && value[0] == e->modes[0] && !value[1]) return TW_OK;
    return twi_fail(TW_ERROR_PROBLEM, "pointers=%.40s must name the first mode of E", value);
}

static tw_status apply_setting(parser *p, const char *key, const char *value) {
    if (twi_is_letter(key[0]) && key[1] == '\0') return set_length(p, key[0], value);
    const size_t head = strcspn(key, ".");
    for (int t = 0; t < TWK_OPERANDS; t++) {
        if (!twi_is_word(key, head, twi_tensor_key(t))) continue;
        return key[head] ? set_property(p, t, key + head + 1, value)
                         : twi_label_tensor(&p->draft, t, value, strlen(value));
    }
    if (is(key, "dtype")) return parse_dtype(value, &p->dtype);
    if (is(key, "compute")) return parse_dtype(value, &p->draft.compute);
    if (is(key, "batch_invariant"))
        return set_flag("", "batch_invariant", value, TW_PROBLEM_BATCH_INVARIANT, &p->draft.flags);
    if (is(key, "interleaved")) return set_flag("", "interleaved", value, TW_PROBLEM_INTERLEAVED, &p->draft.flags);
    if (is(key, "gate")) {
        p->draft.gate = value;
        return TW_OK;
    }
    if (is(key, "tail")) return set_tail(p, value);
    if (is(key, "pointers")) return set_pointers(p, value);
    const char *op_key = p->draft.op == TW_CONTRACTION ? "epilogue" : p->draft.op == TW_TRANSPOSE ? "a.op" : "op";
    if (!is(key, op_key))
        return twi_fail(
            TW_ERROR_PROBLEM,
            "'%.40s' is not a key of this %s; use a mode's letter, dtype, %s, or a tensor's key such as a.strides", key,
            tw_op_name(p->draft.op), op_key);
    p->draft.element_op = value;
    return TW_OK;
}

static tw_status apply_settings(parser *p, char **settings, int count) {
    for (int i = 0; i < count; i++) {
        char *equals = strchr(settings[i], '=');
        if (!equals) return twi_fail(TW_ERROR_PROBLEM, "'%.40s' is not of the form key=value", settings[i]);
        *equals = '\0';
        for (int j = 0; j < i; j++)
            if (strlen(settings[i]) == 1 ? strcmp(settings[i], settings[j]) == 0 : is(settings[i], settings[j]))
                return twi_fail(TW_ERROR_PROBLEM, "%s is given twice", settings[i]);
        TWI_TRY(apply_setting(p, settings[i], equals + 1));
    }
    return TW_OK;
}

static tw_status finish_tensor(parser *p, int tensor, bool used[ASCII]) {
    tw_tensor_desc *desc = &p->draft.tensor[tensor];
    const char *key = twi_tensor_key(tensor);
    if (!p->draft.present[tensor]) {
        if (!desc->dtype && !desc->strides && !desc->blocks && !desc->op && !desc->flags) return TW_OK;
        return twi_fail(TW_ERROR_PROBLEM, "a key starts with '%s.', but the problem gives no modes for %s", key, key);
    }
    const bool has_odd_strides = desc->strides && p->strides[tensor].count != desc->rank;
    if (has_odd_strides || (desc->blocks && p->blocks[tensor].count != desc->rank))
        return twi_fail(TW_ERROR_PROBLEM, "%s.%s has %d numbers, and %s has %d modes", key,
                        has_odd_strides ? "strides" : "blocks",
                        (has_odd_strides ? p->strides : p->blocks)[tensor].count, twi_tensor_name(tensor), desc->rank);
    const int gated_axis = tensor == TWK_E ? twi_gated_axis(&p->draft) : -1;
    for (int i = 0; i < desc->rank; i++) {
        const int32_t letter = desc->modes[i];
        if (p->length_of[letter] < 0)
            return twi_fail(TW_ERROR_PROBLEM, "mode %c has no length; add, say, %c=64", letter, letter);
        const int64_t block = i == gated_axis ? 2 : desc->blocks ? twi_max(desc->blocks[i], 1) : 1;
        p->lengths[tensor][i] = twi_ceil_div(p->length_of[letter], block);
        used[letter] = true;
    }
    desc->lengths = p->lengths[tensor];
    const bool is_own = tensor == TWK_E || (twi_has_role(tensor, TWI_INPUT) && !(desc->flags & TW_TENSOR_IS_E));
    if (!desc->dtype && is_own) desc->dtype = twi_storage(p->dtype);
    return TW_OK;
}

static tw_status finish(parser *p, tw_problem **problem) {
    bool used[ASCII] = {false};
    for (int t = 0; t < TWK_OPERANDS; t++) TWI_TRY(finish_tensor(p, t, used));
    for (int letter = 0; letter < ASCII; letter++)
        if (p->length_of[letter] >= 0 && !used[letter])
            return twi_fail(TW_ERROR_PROBLEM, "%c has a length, but no tensor has that mode", letter);
    if (p->dtype == TW_TF32 && twi_reduces(p->draft.op) && !p->draft.compute) p->draft.compute = TW_TF32;
    TWI_TRY(twi_create_from_draft(&p->draft, problem));
    tw_status status = TW_OK;
    for (int letter = 0; letter < ASCII && status == TW_OK; letter++)
        if (p->shortest_of[letter] >= 0) status = tw_problem_set_range(*problem, letter, p->shortest_of[letter]);
    if (status != TW_OK) {
        tw_problem_destroy(*problem);
        *problem = NULL;
    }
    return status;
}

tw_status tw_problem_parse_as(const char *text, tw_dtype dtype, tw_problem **problem) {
    TWI_CLEAR_RESULT(problem);
    if (!text) return twi_fail_null("text");
    if (strnlen(text, MAX_TEXT_BYTES + 1) > MAX_TEXT_BYTES)
        return twi_fail(TW_ERROR_PROBLEM, "a problem's text has at most %d bytes", MAX_TEXT_BYTES);
    char copy[MAX_TEXT_BYTES + MAX_WORDS + 1], *words[MAX_WORDS];
    int count;
    TWI_TRY(split(text, copy, words, &count));
    TWI_SCRATCH(parser, p);
    memset(p, 0, sizeof *p);
    p->dtype = dtype ? dtype : TW_F32;
    memset(p->length_of, -1, sizeof p->length_of);
    memset(p->shortest_of, -1, sizeof p->shortest_of);
    if (count > 0 && tw_op_parse(words[0], &p->draft.op) != TW_OK) return TW_ERROR_PROBLEM;
    if (count < 2 || strchr(words[1], '='))
        return twi_fail(TW_ERROR_PROBLEM,
                        "a problem starts with its operation and modes, as in: contraction mk,kn->mn m=4 n=5 k=6");
    TWI_TRY(twi_label_from_spec(&p->draft, words[1]));
    TWI_TRY(apply_settings(p, words + 2, count - 2));
    return finish(p, problem);
}

tw_status tw_problem_parse(const char *text, tw_problem **problem) {
    return tw_problem_parse_as(text, TW_DTYPE_DEFAULT, problem);
}
