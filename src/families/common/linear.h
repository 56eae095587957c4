/* What the GPU families of linear contractions share. The device's half is common/linear_args.h. */
#ifndef TWI_FAMILIES_COMMON_LINEAR_H
#define TWI_FAMILIES_COMMON_LINEAR_H

#include "common/linear_args.h"
#include "registry/family.h"

/* How a kernel takes a problem. */
typedef struct twi_linear_tiling {
    int64_t strip, width; /* a unit of work's rows of A and of B */
    bool sorts;           /* rows by their ids; otherwise each is a strip */
    bool takes_tokens;    /* unsorted, it adds a token's slots itself, and writes the rows that have no id */
    tw_dtype term_dtype;
} twi_linear_tiling;

/* The launches around the main one. */
typedef struct twi_linear_state {
    twk_linear_args args; /* of the main kernel */
    twk_linear_operand e; /* E itself, where the main kernel writes terms */
    size_t order_offset, term_offset;
    bool sorts, writes_terms, combines, overlaps;
    uint32_t stores_vectors;
} twi_linear_state;

/* For an instance that uses the matrix units: the types, B's rows and the blocks of scales. */
bool twi_check_linear(const twk_linear_traits *traits, const twi_folded *folded, twi_reason *why);

/* Whether the epilogue applies that input's scales. */
bool twi_has_late_scales(const twk_linear_traits *traits, const twi_folded *folded, int input);

/* A tiling for such an instance. */
twi_linear_tiling twi_fast_tiling(const twi_folded *folded, int64_t strip, int64_t width, bool sorts);

/* Whether a choice that sorts, or one that does not, is worth having. */
bool twi_may_sort(const twi_folded *folded, bool sorts);

size_t twi_linear_workspace(const twi_folded *folded, const twi_linear_tiling *tiling);
int64_t twi_most_linear_work(const twi_folded *folded, const twi_linear_tiling *tiling);

/* What cost models assume. */
typedef struct twi_linear_load {
    double strips, strip_rows, units;
    double bytes;         /* that the main kernel moves to and from memory */
    double other_seconds; /* of the launches around it */
} twi_linear_load;

twi_linear_load twi_likely_linear_load(const twi_folded *folded, const twi_linear_tiling *tiling,
                                       const twi_target *target);

/* `traits` is null for the general instance. */
void twi_prepare_linear(const twi_folded *folded, const twi_linear_tiling *tiling, const twk_linear_traits *traits,
                        twi_linear_state *state);

/* A run launches the sort, which also binds `args` to the call, then its main kernel, and then the rest. */
tw_status twi_start_linear(const twi_linear_state *state, const twi_call *call, twk_linear_args *args);
tw_status twi_end_linear(const twi_linear_state *state, const twi_call *call, twk_linear_args *args);

/* All three, for a main kernel with a block for each unit of work. */
tw_status twi_run_linear(const twi_linear_state *state, const twi_call *call, uint32_t threads);

#endif
