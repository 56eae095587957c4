/* What TMA knows of a tensor. The driver encodes it. */
#ifndef TWK_COMMON_TENSOR_MAP_H
#define TWK_COMMON_TENSOR_MAP_H

#include "common/abi/types.h"

typedef struct __attribute__((aligned(64))) twk_tensor_map {
    twk_u64 opaque[16];
} twk_tensor_map;

#endif
