/* From a GEMM to a problem's text. */
#include <string.h>

#include "base/arith.h"
#include "problem/foreign/foreign.h"

tw_status twi_lay_out_as_blas(twi_gemm *gemm, const char *trans_a, const char *trans_b) {
    static const char *const letters[] = {"n", "t", "c"};
    const int a = twi_find_word(trans_a, letters, TWI_COUNT(letters));
    const int b = twi_find_word(trans_b, letters, TWI_COUNT(letters));
    if (a < 0 || b < 0) return twi_fail(TW_ERROR_PROBLEM, "'%.20s' is not N, T or C", a < 0 ? trans_a : trans_b);
    gemm->a.modes = a ? "mk" : "km";
    gemm->b.modes = b ? "kn" : "nk";
    gemm->e.modes = "nm";
    gemm->a.is_conjugate = a == 2;
    gemm->b.is_conjugate = b == 2;
    return TW_OK;
}

static int64_t length_of(const twi_gemm *gemm, char mode) {
    return mode == 'm' ? gemm->m : mode == 'n' ? gemm->n : gemm->k;
}

/* Says only what differs from the defaults, which are `usual` for the type, and packed strides. */
static void append_matrix(twi_text *text, const twi_gemm *gemm, const char *key, const twi_matrix *matrix,
                          tw_dtype usual) {
    if (matrix->dtype != usual) twi_append(text, " %s.dtype=%s", key, tw_dtype_name(matrix->dtype));
    if (matrix->is_conjugate && (matrix->dtype == TW_C64 || matrix->dtype == TW_C128))
        twi_append(text, " %s.conj=1", key);
    const int64_t rows = length_of(gemm, matrix->modes[0]), columns = length_of(gemm, matrix->modes[1]);
    const int64_t leading = twi_max(matrix->leading_stride, columns);
    int64_t packed;
    if (__builtin_mul_overflow(rows, leading, &packed)) packed = INT64_MAX; /* which the problem refuses */
    const int64_t batch_stride = matrix->batch_stride || matrix->is_shared ? matrix->batch_stride : packed;
    if (leading == columns && (gemm->batch == 1 || batch_stride == packed)) return;
    twi_append(text, " %s.strides=", key);
    if (gemm->batch != 1) twi_append(text, "%" PRId64 ",", batch_stride);
    twi_append(text, "%" PRId64 ",1", leading);
}

typedef struct epilogue {
    char name[96];
    twi_text steps, *text;
    int d_count;
} epilogue;

static void add_step(epilogue *e, const char *step) { twi_append(&e->steps, "%s%s", e->steps.length ? "_" : "", step); }

static void add_vector(epilogue *e, const char *step, const char *modes, tw_dtype dtype) {
    add_step(e, step);
    twi_append(e->text, " d%d=%s d%d.dtype=%s", e->d_count, modes, e->d_count, tw_dtype_name(dtype));
    e->d_count++;
}

static void add_c(epilogue *e, const twi_gemm *gemm, const char *step) {
    const char key[] = {'d', (char)('0' + e->d_count++), '\0'};
    add_step(e, step);
    twi_append(e->text, " %s=%s%s", key, gemm->batch == 1 ? "" : "b", gemm->e.modes);
    if (gemm->c_is_e) twi_append(e->text, " %s.alias=e", key);
    else append_matrix(e->text, gemm, key, &gemm->c, gemm->e.dtype);
}

/* Beta belongs to the first step alone, so after scales C is added as it is. */
static void append_epilogue(twi_text *text, const twi_gemm *gemm) {
    epilogue e = {.text = text};
    e.steps = twi_text_in(e.name, sizeof e.name);
    const bool is_bilinear = gemm->c.modes && !gemm->a_scaling && !gemm->b_scaling && !gemm->has_alpha_vector;
    if (is_bilinear) add_c(&e, gemm, "bilinear");
    else if (gemm->has_alpha) add_step(&e, "scale");
    if (gemm->a_scaling) add_vector(&e, "multiply", gemm->a_scaling == TWI_VECTOR_SCALE ? "m" : "", TW_F32);
    const char *const b_scale_modes[2][2] = {{"", "n"}, {"g", "gn"}};
    if (gemm->b_scaling)
        add_vector(&e, "multiply", b_scale_modes[gemm->is_grouped][gemm->b_scaling == TWI_VECTOR_SCALE], TW_F32);
    if (gemm->has_alpha_vector) add_vector(&e, "multiply", gemm->e.modes + 1, TW_F32);
    if (gemm->c.modes && !is_bilinear) add_c(&e, gemm, "add");
    if (gemm->bias) add_vector(&e, "add", gemm->e.modes + 1, gemm->bias);
    if (gemm->has_e_scale) add_vector(&e, "multiply", "", TW_F32);
    if (gemm->activation) add_step(&e, gemm->activation);
    if (e.steps.length) twi_append(text, " epilogue=%s", e.name);
}

void twi_append_gemm(twi_text *text, const twi_gemm *gemm) {
    const char *batch = gemm->batch == 1 || gemm->is_grouped ? "" : "b", *b_batch = gemm->is_grouped ? "g" : batch;
    twi_append(text, "contraction %s%s,%s%s->%s%s", batch, gemm->a.modes, b_batch, gemm->b.modes, batch, gemm->e.modes);
    if (*b_batch) twi_append(text, " %s=%" PRId64, b_batch, gemm->batch);
    if (gemm->is_grouped) twi_append(text, " offsets=g");
    twi_append(text, " m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " dtype=%s", gemm->m, gemm->n, gemm->k,
               tw_dtype_name(gemm->a.dtype));
    if (gemm->compute) twi_append(text, " compute=%s", tw_dtype_name(gemm->compute));
    append_matrix(text, gemm, "a", &gemm->a, gemm->a.dtype);
    append_matrix(text, gemm, "b", &gemm->b, gemm->a.dtype);
    append_matrix(text, gemm, "e", &gemm->e, gemm->a.dtype);
    append_epilogue(text, gemm);
}
