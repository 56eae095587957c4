/* Fixed-width integers and element type codes, for host code and for kernels, which include no system header. */
#ifndef TWK_COMMON_ABI_TYPES_H
#define TWK_COMMON_ABI_TYPES_H

#include "common/abi/dtypes.h"

typedef signed char twk_i8;
typedef unsigned char twk_u8;
typedef short twk_i16;
typedef unsigned short twk_u16;
typedef int twk_i32;
typedef unsigned int twk_u32;
typedef long long twk_i64;
typedef unsigned long long twk_u64;

/* The operands, numbered as tw_tensor_id. problem/operands.c gives each its role. */
enum { TWK_A, TWK_B, TWK_D0, TWK_D1, TWK_D2, TWK_D3, TWK_E, TWK_OFFSETS, TWK_TENSORS };

#endif
