/* AITER's CSV files, tuned or not. A header names the columns. Each row is E[M, N] = A[M, K] * B[N, K], or a layer of
 * a mixture of experts. */
#include <string.h>

#include "base/arith.h"
#include "problem/foreign/foreign.h"

enum { BATCH, M, N, K, DTYPE, QUANTISED_DTYPE, E_DTYPE, BIAS, SCALED };
enum { TOKENS = SCALED + 1, MODEL_DIM, INNER_DIM, EXPERTS, TOP_K, GATED, TOKEN_DTYPE, QUANTISATION, COLUMNS };
enum { MAX_HEADER_BYTES = 1024 };

static const char *const names[COLUMNS] = {"B",        "M",    "N",        "K",         "dtype",     "q_dtype_w",
                                           "outdtype", "bias", "scaleAB",  "token",     "model_dim", "inter_dim",
                                           "expert",   "topk", "use_g1u1", "q_dtype_a", "q_type"};

bool twi_read_aiter_header(const char *line, twi_aiter_header *header) {
    char copy[MAX_HEADER_BYTES], *row = copy;
    if (strlen(line) >= sizeof copy || strstr(line, "->")) return false;
    memcpy(copy, line, strlen(line) + 1);
    twi_aiter_header found = {.separator = {line[strcspn(line, ",;\t")]}};
    unsigned present = 0;
    for (; row && found.count < TWI_MAX_CSV_COLUMNS; found.count++) {
        const int meaning = twi_find_word(twi_take_cell(&row, found.separator), names, COLUMNS);
        found.meaning[found.count] = (int8_t)meaning;
        if (meaning >= 0) present |= 1U << meaning;
    }
    const unsigned gemm = 1U << M | 1U << N | 1U << K, experts = (2U << TOP_K) - (1U << TOKENS);
    if ((present & gemm) != gemm && (present & experts) != experts) return false;
    found.has_experts = (present & gemm) != gemm;
    *header = found;
    return true;
}

/* The cell of a column that the file lacks is null. */
static tw_status split_row(char *row, const twi_aiter_header *header, const char *cells[COLUMNS]) {
    for (int column = 0; column < header->count; column++) {
        const char *cell = twi_take_cell(&row, header->separator);
        if (header->meaning[column] >= 0) cells[header->meaning[column]] = cell;
    }
    while (row)
        if (*twi_take_cell(&row, header->separator))
            return twi_fail(TW_ERROR_PROBLEM, "it has more cells than the header's %d", header->count);
    return TW_OK;
}

/* Quantised inputs have a scale for each token and each channel, and give bf16. */
static tw_status read_types(const char *const cells[COLUMNS], tw_dtype dtype, twi_gemm *gemm) {
    const int input = cells[QUANTISED_DTYPE] ? QUANTISED_DTYPE : DTYPE;
    if (cells[input]) TWI_TRY(twi_read_foreign_dtype(names[input], cells[input], &dtype));
    if (dtype == TW_TF32) gemm->compute = TW_TF32, dtype = TW_F32;
    gemm->a.dtype = gemm->b.dtype = dtype;
    bool is_scaled = tw_dtype_size(dtype) == 1, has_bias = false;
    gemm->e.dtype = is_scaled ? TW_BF16 : dtype;
    if (cells[E_DTYPE]) TWI_TRY(twi_read_foreign_dtype(names[E_DTYPE], cells[E_DTYPE], &gemm->e.dtype));
    if (cells[SCALED]) TWI_TRY(twi_read_flag(names[SCALED], cells[SCALED], &is_scaled));
    if (cells[BIAS]) TWI_TRY(twi_read_flag(names[BIAS], cells[BIAS], &has_bias));
    gemm->a_scaling = gemm->b_scaling = is_scaled ? TWI_VECTOR_SCALE : TWI_UNSCALED;
    if (has_bias) gemm->bias = gemm->e.dtype;
    return TW_OK;
}

static tw_status read_expert_types(const char *const cells[COLUMNS], twi_gemm *gemm) {
    static const char *const kinds[] = {"QuantType.No", "QuantType.per_Tensor", "QuantType.per_Token"};
    static const twi_scaling scalings[] = {TWI_UNSCALED, TWI_ONE_SCALE, TWI_VECTOR_SCALE};
    if (cells[DTYPE]) TWI_TRY(twi_read_foreign_dtype(names[DTYPE], cells[DTYPE], &gemm->e.dtype));
    if (cells[TOKEN_DTYPE]) TWI_TRY(twi_read_foreign_dtype(names[TOKEN_DTYPE], cells[TOKEN_DTYPE], &gemm->a.dtype));
    if (!cells[QUANTISATION]) return TW_OK;
    const int kind = twi_find_word(cells[QUANTISATION], kinds, TWI_COUNT(kinds));
    if (kind < 0)
        return twi_fail(TW_ERROR_UNSUPPORTED, "q_type is '%.40s', and Tilewright has no block scales",
                        cells[QUANTISATION]);
    gemm->a_scaling = gemm->b_scaling = scalings[kind];
    return TW_OK;
}

/* A layer is two grouped products over the routed tokens: up, to twice the width if it is gated, and then down. */
static tw_status read_experts(const char *const cells[COLUMNS], twi_gemm gemms[TWI_GEMMS_IN_A_LINE]) {
    int64_t size[COLUMNS];
    bool is_gated = true;
    for (int i = TOKENS; i <= TOP_K; i++) TWI_TRY(twi_read_count(names[i], cells[i], &size[i]));
    if (cells[GATED]) TWI_TRY(twi_read_flag(names[GATED], cells[GATED], &is_gated));
    twi_gemm *up = &gemms[0], *down = &gemms[1];
    TWI_TRY(read_expert_types(cells, up));
    if (__builtin_mul_overflow(size[TOKENS], size[TOP_K], &up->m)) up->m = INT64_MAX; /* which the problem refuses */
    up->is_grouped = true;
    up->batch = size[EXPERTS];
    *down = *up;
    up->k = down->n = size[MODEL_DIM];
    up->n = size[INNER_DIM] * (is_gated ? 2 : 1);
    down->k = size[INNER_DIM];
    return TW_OK;
}

tw_status twi_read_aiter_row(char *line, const twi_aiter_header *header, tw_dtype dtype,
                             twi_gemm gemms[TWI_GEMMS_IN_A_LINE]) {
    const char *cells[COLUMNS] = {[BATCH] = "1"};
    TWI_TRY(split_row(line, header, cells));
    twi_gemm *gemm = gemms;
    gemm->a.modes = "mk";
    gemm->b.modes = "nk";
    gemm->e.modes = "mn";
    TWI_TRY(read_types(cells, dtype ? dtype : TW_BF16, gemm));
    if (header->has_experts) return read_experts(cells, gemms);
    int64_t *const lengths[] = {[BATCH] = &gemm->batch, [M] = &gemm->m, [N] = &gemm->n, [K] = &gemm->k};
    for (int i = BATCH; i <= K; i++) TWI_TRY(twi_read_count(names[i], cells[i], lengths[i]));
    return TW_OK;
}
