/* The host side of the AMD contraction family. */
#ifndef TWI_FAMILIES_AMD_GEMM_VIEW_H
#define TWI_FAMILIES_AMD_GEMM_VIEW_H

#include "amd_gemm/args.h"
#include "registry/family.h"

enum { TWI_AMD_GEMM_SPLIT_K, TWI_AMD_GEMM_BAND }; /* a choice's values; stream-K's first is its slots */
enum { TWI_AMD_GEMM_MIN_SLICE_TILES = 2 };

/* M as the kernel walks it with A, or N with B. */
typedef struct twi_amd_gemm_side {
    int first_mode;                             /* which of the group's modes goes first */
    int vector;                                 /* rows that one load covers */
    int64_t padded_length;                      /* of the first mode */
    int64_t size, tiles;                        /* with that padding */
    int64_t k_stride, reach_back, buffer_bytes; /* in bytes */
} twi_amd_gemm_side;

/* A problem as one instance sees it. K is `runs` runs of its mode `k_mode`. */
typedef struct twi_amd_gemm_view {
    twi_amd_gemm_side side[TWK_AMD_GEMM_SIDES];
    const twi_mode *k_mode; /* null if K has no modes */
    int64_t k, runs;
    int64_t tiles;                 /* of E, in all batches */
    unsigned contiguous, constant; /* as in twk_amd_gemm_args */
} twi_amd_gemm_view;

/* K in `count` parts, none empty: of whole runs if there are several, or else of whole tiles. */
typedef struct twi_amd_gemm_split {
    int64_t count, runs, k;
} twi_amd_gemm_split;

/* Stream-K: `tiles` tiles, after the whole ones, whose steps along K go `share` at a time to `blocks` blocks. */
typedef struct twi_amd_gemm_stream {
    int64_t whole_tiles, tiles, tile_steps;
    int64_t blocks, share;
} twi_amd_gemm_stream;

/* False, with the reason, if the instance cannot take the problem. */
bool twi_amd_gemm_view_of(const tw_instance *instance, const twi_folded *folded, twi_amd_gemm_view *view,
                          twi_reason *why);

/* Whether a grid can have this many blocks for each tile. */
bool twi_amd_gemm_grid_fits(const tw_instance *instance, const twi_amd_gemm_view *view, int64_t slices);

/* At most `parts` parts. */
twi_amd_gemm_split twi_amd_gemm_split_of(const tw_instance *instance, const twi_amd_gemm_view *view, int64_t parts);

/* Streams the tiles that are left over from rounds of `slots`, with at most that many blocks. It has no blocks if none
 * are left over, or if their steps are too few to share or too many to count. */
twi_amd_gemm_stream twi_amd_gemm_stream_of(const tw_instance *instance, const twi_amd_gemm_view *view, int64_t slots);

int twi_amd_gemm_choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                         size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]);

extern const twi_family twi_amd_gemm_family;

#endif
