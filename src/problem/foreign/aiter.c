/* AITER's CSV files of GEMMs, tuned or not. A header names the columns, and each row is E[M, N] = A[M, K] * B[N, K]. */
#include <string.h>

#include "base/arith.h"
#include "problem/foreign/foreign.h"

enum { BATCH, M, N, K, DTYPE, QUANTISED_DTYPE, E_DTYPE, BIAS, SCALED, EXPERTS, COLUMNS };
enum { MAX_HEADER_BYTES = 1024 };

static const char *const names[COLUMNS] = {"B",         "M",        "N",    "K",       "dtype",
                                           "q_dtype_w", "outdtype", "bias", "scaleAB", "expert"};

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
    const unsigned gemm = 1U << M | 1U << N | 1U << K, experts = 1U << EXPERTS | 1U << DTYPE;
    if ((present & gemm) != gemm && (present & experts) != experts) return false;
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

tw_status twi_read_aiter_row(char *line, const twi_aiter_header *header, tw_dtype dtype, twi_gemm *gemm) {
    const char *cells[COLUMNS] = {[BATCH] = "1"};
    TWI_TRY(split_row(line, header, cells));
    if (cells[EXPERTS])
        return twi_fail(TW_ERROR_UNSUPPORTED, "it is a fused mixture of experts, which Tilewright lacks");
    int64_t *const lengths[] = {[BATCH] = &gemm->batch, [M] = &gemm->m, [N] = &gemm->n, [K] = &gemm->k};
    for (int i = BATCH; i <= K; i++) TWI_TRY(twi_read_count(names[i], cells[i], lengths[i]));
    gemm->a.modes = "mk";
    gemm->b.modes = "nk";
    gemm->e.modes = "mn";
    return read_types(cells, dtype ? dtype : TW_BF16, gemm);
}
