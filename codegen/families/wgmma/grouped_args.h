/* The arguments of a grouped wgmma kernel. The batch counts the groups, and either the columns or K are ragged. */
#ifndef TWK_WGMMA_GROUPED_ARGS_H
#define TWK_WGMMA_GROUPED_ARGS_H

#include "common/grouped.h"
#include "wgmma/args.h"

typedef struct twk_wgmma_grouped_args {
    twk_wgmma_args dense; /* as for a batch of the largest products */
    twk_offsets offsets;
    twk_tail tail;
    twk_u32 has_ragged_k;
    twk_u32 k_granule;      /* a ragged K is loaded from a multiple of this */
    twk_divisor strip_work; /* the units of work in a strip */
    twk_u32 band_strips;
} twk_wgmma_grouped_args;

#endif
