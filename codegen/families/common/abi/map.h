/* What the transpose and elementwise families share on every back end. Both operations are "maps": each element of E
 * comes from one element of each input. */
#ifndef TWK_COMMON_ABI_MAP_H
#define TWK_COMMON_ABI_MAP_H

#include "common/abi/ops.h"

enum { TWK_MAP_A, TWK_MAP_B, TWK_MAP_E, TWK_MAP_TENSORS };

enum { TWK_MAP_MAX_MODES = 32 };

/* The types of an instance. One that only moves bits has `plain_bytes`, and one that computes has the rest, where
 * a tensor's type of 0 means any. */
typedef struct twk_map_types {
    twk_i32 plain_bytes;
    twk_i32 dtype[TWK_MAP_TENSORS];
    twk_i32 math;
} twk_map_types;

#endif
