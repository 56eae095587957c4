/* hipblaslt-bench's command lines, as people write them and as HIPBLASLT_LOG_MASK=32 prints them. The options that say
 * only how to time a problem are passed over. */
#include <string.h>

#include "base/arith.h"
#include "problem/foreign/foreign.h"

enum { MAX_OPTIONS = 128 };

static const char program[] = "hipblaslt-bench";

typedef struct command {
    int count;
    struct option {
        const char *name, *value; /* which is "" for a switch */
    } options[MAX_OPTIONS];
} command;

bool twi_is_hipblaslt_line(const char *line) {
    const char *mark = strstr(line, program);
    return mark && mark < line + strcspn(line, "#");
}

static tw_status split(char *line, command *to) {
    static const char blanks[] = " \t\"'\xc2\xa0";
    char *arguments = strstr(line, program) + strlen(program), *rest;
    arguments[strcspn(arguments, "#|;&>")] = '\0';
    to->count = 0;
    for (char *word = strtok_r(arguments, blanks, &rest); word; word = strtok_r(NULL, blanks, &rest)) {
        if (*word == '-' && (word[1] == '-' || twi_is_letter(word[1]))) {
            if (to->count == MAX_OPTIONS) return twi_fail(TW_ERROR_PROBLEM, "it has over %d options", MAX_OPTIONS);
            const char *name = strsep(&word, "=");
            to->options[to->count++] = (struct option){name, word ? word : ""};
        } else if (to->count > 0 && !*to->options[to->count - 1].value) {
            to->options[to->count - 1].value = word;
        } else {
            return twi_fail(TW_ERROR_PROBLEM, "'%.40s' is neither an option nor its one value", word);
        }
    }
    return to->count ? TW_OK : twi_fail(TW_ERROR_PROBLEM, "it has no options");
}

static const char *value_of(const command *c, const char *name, const char *otherwise) {
    for (int i = c->count; i-- > 0;)
        if (strcmp(c->options[i].name, name) == 0) return c->options[i].value;
    return otherwise;
}

static bool is_set(const command *c, const char *name) {
    const char *value = value_of(c, name, "0");
    return strcmp(value, "0") != 0 && strcmp(value, "false") != 0;
}

/* Whether it is the digit, with only zeros after a point. */
static bool is_number(const char *value, char digit) {
    return *value == digit && (!value[1] || (value[1] == '.' && !value[2 + strspn(value + 2, "0")]));
}

static tw_status read_matrix(const command *c, char letter, twi_matrix *matrix) {
    char type[] = "--?_type", leading[] = "--ld?", stride[] = "--stride_?";
    *strchr(type, '?') = *strchr(leading, '?') = *strchr(stride, '?') = letter;
    const char *precision = value_of(c, "--precision", value_of(c, "-r", "f16_r"));
    TWI_TRY(twi_read_foreign_dtype(type, value_of(c, type, precision), &matrix->dtype));
    TWI_TRY(twi_read_count(leading, value_of(c, leading, "0"), &matrix->leading_stride));
    TWI_TRY(twi_read_count(stride, value_of(c, stride, "0"), &matrix->batch_stride));
    matrix->is_shared =
        letter != 'd' && is_set(c, "--any_stride") && value_of(c, stride, NULL) && !matrix->batch_stride;
    return TW_OK;
}

static tw_status read_shape(const command *c, twi_gemm *gemm) {
    TWI_TRY(twi_read_count("-m", value_of(c, "-m", value_of(c, "--sizem", "128")), &gemm->m));
    TWI_TRY(twi_read_count("-n", value_of(c, "-n", value_of(c, "--sizen", "128")), &gemm->n));
    TWI_TRY(twi_read_count("-k", value_of(c, "-k", value_of(c, "--sizek", "128")), &gemm->k));
    TWI_TRY(twi_read_count("--batch_count", value_of(c, "--batch_count", "1"), &gemm->batch));
    TWI_TRY(twi_lay_out_as_blas(gemm, value_of(c, "--transA", "N"), value_of(c, "--transB", "N")));
    TWI_TRY(read_matrix(c, 'a', &gemm->a));
    TWI_TRY(read_matrix(c, 'b', &gemm->b));
    TWI_TRY(read_matrix(c, 'c', &gemm->c));
    return read_matrix(c, 'd', &gemm->e);
}

/* Only f32 can be multiplied as something narrower: "xf32_r", or "f32_bf16_r". */
static tw_status read_compute(const command *c, twi_gemm *gemm) {
    const char *inputs = value_of(c, "--compute_input_typeA", NULL), *name = value_of(c, "--compute_type", "");
    if (inputs) return twi_read_foreign_dtype("--compute_input_typeA", inputs, &gemm->compute);
    if (gemm->a.dtype == TW_F32)
        gemm->compute = strchr(name, 'x') ? TW_TF32 : strstr(name, "bf16") ? TW_BF16 : strstr(name, "f16") ? TW_F16 : 0;
    return TW_OK;
}

/* Over its versions, the option has been a switch, a letter and a number. */
static tw_status read_scaling(const command *c, const char *name, twi_scaling *scaling) {
    static const char *const values[] = {"0", "", "1", "s", "2", "v"};
    static const twi_scaling meanings[] = {TWI_UNSCALED,  TWI_ONE_SCALE,    TWI_ONE_SCALE,
                                           TWI_ONE_SCALE, TWI_VECTOR_SCALE, TWI_VECTOR_SCALE};
    const int index = twi_find_word(value_of(c, name, "0"), values, TWI_COUNT(values));
    if (index < 0) return twi_fail(TW_ERROR_UNSUPPORTED, "%s asks for block scales, which Tilewright lacks", name);
    *scaling = meanings[index];
    return TW_OK;
}

static tw_status read_epilogue(const command *c, twi_gemm *gemm) {
    static const char *const theirs[] = {"none", "relu", "gelu", "swish"}, *const ours[] = {NULL, "relu", "fast_gelu",
                                                                                            "silu"};
    const char *activation = value_of(c, "--activation_type", "none"), *bias = value_of(c, "--bias_type", "default");
    const int index = twi_find_word(activation, theirs, TWI_COUNT(theirs));
    if (index < 0) return twi_fail(TW_ERROR_UNSUPPORTED, "the activation '%.40s' is not built in", activation);
    gemm->activation = ours[index];
    gemm->has_alpha = !is_number(value_of(c, "--alpha", "1"), '1');
    if (!is_number(value_of(c, "--beta", "0"), '0')) gemm->c.modes = gemm->e.modes;
    gemm->c_is_e = is_set(c, "--c_equal_d");
    gemm->has_alpha_vector = is_set(c, "--scaleAlpha_vector");
    gemm->has_e_scale = is_set(c, "--scaleD");
    if ((gemm->has_e_scale && gemm->activation) || (gemm->c.modes && is_set(c, "--scaleC")))
        return twi_fail(TW_ERROR_UNSUPPORTED, "no built-in epilogue scales C, or scales after an activation");
    if (is_set(c, "--bias_vector")) gemm->bias = gemm->e.dtype;
    if (gemm->bias && strcmp(bias, "default") != 0) TWI_TRY(twi_read_foreign_dtype("--bias_type", bias, &gemm->bias));
    TWI_TRY(read_scaling(c, "--scaleA", &gemm->a_scaling));
    return read_scaling(c, "--scaleB", &gemm->b_scaling);
}

tw_status twi_read_hipblaslt_line(char *line, twi_gemm *gemm) {
    static const char *const lacking[] = {"--gradient",   "--use_e",        "--amaxD", "--amaxScaleA",
                                          "--amaxScaleB", "--grouped_gemm", "--yaml",  "--data"};
    command c;
    const tw_status status = split(line, &c);
    for (size_t i = 0; i < TWI_COUNT(lacking); i++)
        if (is_set(&c, lacking[i])) return twi_fail(TW_ERROR_UNSUPPORTED, "Tilewright has nothing like %s", lacking[i]);
    TWI_TRY(status);
    TWI_TRY(read_shape(&c, gemm));
    TWI_TRY(read_compute(&c, gemm));
    return read_epilogue(&c, gemm);
}
