/* The matrix instruction selector. It knows every arch in the generator's table, built or not. */
#ifndef TILEWRIGHT_MMA_H
#define TILEWRIGHT_MMA_H

#include <tilewright/base.h>

typedef struct tw_mma_query {
    size_t struct_size;
    const char *arch;
    tw_dtype a, b, accumulator; /* B defaults to A's type, and the accumulator to f32, f64 or i32 as A needs */
    int32_t m, n, k;            /* the fragment that one wave (for wgmma, one warpgroup) computes */
} tw_mma_query;

/* The strings stay valid while the library is loaded. */
typedef struct tw_mma_info {
    size_t struct_size;
    const char *arch;
    const char *name; /* "v_mfma_f32_16x16x16_f16" */
    const char *kind; /* "mfma", "wmma", "mma.sync" or "wgmma" */
    tw_dtype a, b, accumulator;
    int32_t m, n, k;
    int32_t lanes;           /* that execute it together */
    int32_t flops_per_cycle; /* of one compute unit */
} tw_mma_info;

/* Picks an instruction that tiles the fragment: one of exactly its M and N with the longest K that fits, or failing
 * that the highest rate, 16x16 before 32x32. Where none does, it is TW_ERROR_UNSUPPORTED and tw_last_error() says so.
 */
TW_API tw_status tw_mma_select(const tw_mma_query *query, tw_mma_info *info);

/* The whole table. */
TW_API size_t tw_mma_count(void);
TW_API tw_status tw_mma_get(size_t index, tw_mma_info *info);

#endif
