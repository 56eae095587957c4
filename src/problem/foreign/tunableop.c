/* PyTorch's TunableOp files, tuned or not. A row's first two cells are the operator and its parameters, in the terms
 * of the column-major BLAS:
 *
 *   GemmAndBiasTunableOp_BFloat16_TN,tn_1024_64_512_ld_512_512_1024,Gemm_Hipblaslt_7,0.01 */
#include <string.h>

#include "base/arith.h"
#include "problem/foreign/foreign.h"

static const char separators[] = ",;\t";

static bool is(const char *word, const char *expected) { return twi_is_word(word, strlen(word), expected); }

bool twi_is_tunableop_line(const char *line) {
    const char *mark = strcasestr(line, "TunableOp_");
    return (mark && mark < line + strcspn(line, separators) && strcasestr(line, "Gemm")) ||
           (strncasecmp(line + (*line == '"'), "Validator", strlen("Validator")) == 0 && strpbrk(line, separators));
}

/* Words are joined by '_', which the names of the narrowest types also have. */
static const char *take_word(char **rest) {
    char *word = *rest, *end = word + strcspn(word, "_");
    if (*end &&
        (twi_is_word(word, (size_t)(end - word), "Float8") || twi_is_word(word, (size_t)(end - word), "Float4")))
        end += 1 + strcspn(end + 1, "_");
    *rest = end + (*end != '\0');
    if (*end) *end = '\0';
    return word;
}

/* The types, then the layout. Of three types, the first is that of PyTorch's first matrix, which is the BLAS's B. */
static tw_status read_types(char *rest, twi_gemm *gemm) {
    tw_dtype *const types[] = {&gemm->b.dtype, &gemm->a.dtype, &gemm->e.dtype};
    TWI_TRY(twi_read_foreign_dtype("the type", take_word(&rest), types[0]));
    if (gemm->b.dtype == TW_TF32) gemm->compute = TW_TF32, gemm->b.dtype = TW_F32;
    gemm->a.dtype = gemm->e.dtype = gemm->b.dtype;
    for (size_t i = 1; i < TWI_COUNT(types) && strchr(rest, '_'); i++)
        TWI_TRY(twi_read_foreign_dtype("the type", take_word(&rest), types[i]));
    return TW_OK;
}

static tw_status read_scaling(const char *value, twi_scaling *scaling) {
    *scaling = is(value, "1") ? TWI_VECTOR_SCALE : TWI_ONE_SCALE;
    return is(value, "0") || is(value, "1") ? TW_OK : twi_fail(TW_ERROR_UNSUPPORTED, "Tilewright has no block scales");
}

static tw_status read_parameter(const char *key, char **rest, twi_gemm *gemm) {
    static const char *const without_effect[] = {"fast", "as", "bs"};
    const char *value = take_word(rest);
    if (is(key, "ld")) {
        TWI_TRY(twi_read_count("lda", value, &gemm->a.leading_stride));
        TWI_TRY(twi_read_count("ldb", take_word(rest), &gemm->b.leading_stride));
        return twi_read_count("ldc", take_word(rest), &gemm->e.leading_stride);
    }
    if (is(key, "b") && !gemm->b_scaling) return twi_read_count("the batch", value, &gemm->batch);
    if (is(key, "a") || is(key, "b") || is(key, "c"))
        return twi_read_foreign_dtype(key, value,
                                      &(is(key, "a")   ? &gemm->a
                                        : is(key, "b") ? &gemm->b
                                                       : &gemm->e)
                                           ->dtype);
    if (is(key, "ast")) return read_scaling(value, &gemm->a_scaling);
    if (is(key, "bst")) return read_scaling(value, &gemm->b_scaling);
    if (is(key, "dscale")) return twi_read_flag(key, value, &gemm->has_e_scale);
    if (is(key, "bias") && !is(value, "None")) return twi_read_foreign_dtype(key, value, &gemm->bias);
    if (is(key, "rw")) {
        TWI_TRY(read_scaling(value, &gemm->a_scaling));
        gemm->b_scaling = gemm->a_scaling;
    } else if (is(key, "bias")) gemm->bias = TW_DTYPE_DEFAULT;
    else if (is(key, "act") && is(value, "RELU")) gemm->activation = "relu";
    else if (is(key, "act") && is(value, "GELU")) gemm->activation = "fast_gelu";
    else if (is(key, "compute") && is(value, "bf16x9")) take_word(rest); /* which stands in for f32 */
    else if (twi_find_word(key, without_effect, TWI_COUNT(without_effect)) < 0)
        return twi_fail(TW_ERROR_UNSUPPORTED, "Tilewright has nothing like the parameter '%.40s_%.40s'", key, value);
    return TW_OK;
}

static tw_status read_parameters(char *rest, twi_gemm *gemm) {
    const char *layout = take_word(&rest);
    if (strlen(layout) != 2)
        return twi_fail(TW_ERROR_PROBLEM, "the second cell must have the lengths, as in tn_1024_64_512");
    TWI_TRY(twi_lay_out_as_blas(gemm, (char[]){layout[0], '\0'}, layout + 1));
    TWI_TRY(twi_read_count("m", take_word(&rest), &gemm->m));
    TWI_TRY(twi_read_count("n", take_word(&rest), &gemm->n));
    TWI_TRY(twi_read_count("k", take_word(&rest), &gemm->k));
    while (*rest) {
        const char *key = take_word(&rest);
        TWI_TRY(read_parameter(key, &rest, gemm));
    }
    return TW_OK;
}

tw_status twi_read_tunableop_line(char *line, twi_gemm *gemm) {
    enum { VALIDATOR, PLAIN, BATCHED, WITH_BIAS, SCALED };
    static const char *const operators[] = {"Validator", "GemmTunableOp", "GemmStridedBatchedTunableOp",
                                            "GemmAndBiasTunableOp", "ScaledGemmTunableOp"};
    char *signature = twi_take_cell(&line, separators);
    const char *name = take_word(&signature);
    const int kind = twi_find_word(name, operators, TWI_COUNT(operators));
    if (kind < 0) return twi_fail(TW_ERROR_UNSUPPORTED, "Tilewright has nothing like %.60s", name);
    if (kind == VALIDATOR) return TW_OK;
    gemm->batch = 1;
    TWI_TRY(read_types(signature, gemm));
    if (kind == WITH_BIAS) gemm->bias = gemm->e.dtype;
    if (kind == SCALED) gemm->a_scaling = gemm->b_scaling = TWI_ONE_SCALE;
    return read_parameters(twi_take_cell(&line, separators), gemm);
}
