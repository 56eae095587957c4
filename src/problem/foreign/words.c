/* Cells, numbers, flags and types, as other tools spell them. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "problem/foreign/foreign.h"

enum { MAX_DIGITS = 18 };

/* pandas and spreadsheets may write 64 as 64.0. But 1.000 may be a thousand. */
tw_status twi_read_count(const char *what, const char *word, int64_t *count) {
    static const char *const endings[] = {"", ".0", ".00"};
    const size_t digits = strspn(word, "0123456789");
    if (digits == 0 || digits > MAX_DIGITS || twi_find_word(word + digits, endings, TWI_COUNT(endings)) < 0)
        return twi_fail(TW_ERROR_PROBLEM,
                        "%s is '%.40s'; it must be a whole number, of at most %d digits and nothing else", what, word,
                        MAX_DIGITS);
    *count = strtoll(word, NULL, 10);
    return TW_OK;
}

tw_status twi_read_flag(const char *what, const char *word, bool *flag) {
    static const char *const words[] = {"false", "true", "0", "1", "0.0", "1.0", "no", "yes"};
    const int index = twi_find_word(word, words, TWI_COUNT(words));
    *flag = index % 2 == 1;
    return index >= 0 ? TW_OK : twi_fail(TW_ERROR_PROBLEM, "%s is '%.40s'; it must be True or False", what, word);
}

static const char *after_prefix(const char *word, const char *prefix) {
    const size_t length = strlen(prefix);
    return strlen(word) > length && twi_is_word(word, length, prefix) ? word + length : word;
}

tw_status twi_read_foreign_dtype(const char *what, const char *word, tw_dtype *dtype) {
    static const struct {
        const char *name;
        tw_dtype dtype;
    } others[] = {{"e4m3fn", TW_E4M3},
                  {"f8", TW_E4M3},
                  {"f8_fnuz", TW_E4M3FNUZ},
                  {"bf8_fnuz", TW_E5M2FNUZ},
                  {"f32_c", TW_C64},
                  {"f64_c", TW_C128},
                  {"c10::complex<float>", TW_C64},
                  {"c10::complex<double>", TW_C128},
                  {"bfx9", TW_F32},
                  {"h", TW_F16},
                  {"s", TW_F32},
                  {"d", TW_F64}};
    char name[32];
    twi_text text = twi_text_in(name, sizeof name);
    twi_append(&text, "%s", after_prefix(after_prefix(word, "torch."), "float8_"));
    const size_t length = strlen(name);
    if (length > 2 && twi_is_word(name + length - 2, 2, "_r")) name[length - 2] = '\0';
    for (size_t i = 0; i < TWI_COUNT(others); i++) {
        *dtype = others[i].dtype;
        if (twi_is_word(name, strlen(name), others[i].name)) return TW_OK;
    }
    if (tw_dtype_parse(name, dtype) == TW_OK) return TW_OK;
    return twi_fail(TW_ERROR_UNSUPPORTED, "%s is '%.40s', which is not one of Tilewright's types", what, word);
}

char *twi_take_cell(char **row, const char *separators) {
    if (!*row) return "";
    char *cell = *row, *end = cell;
    for (bool is_quoted = false; *end && (is_quoted || !strchr(separators, *end)); end++) is_quoted ^= *end == '"';
    *row = *end ? end + 1 : NULL;
    *end = '\0';
    cell = (char *)twi_skip_spaces(cell);
    cell = (char *)twi_skip_spaces(cell + (*cell == '"'));
    end = cell;
    for (char *at = cell; *at; at = (char *)twi_skip_spaces(at + 1))
        if (*at != '"') end = at + 1;
    *end = '\0';
    return cell;
}
