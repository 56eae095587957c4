/* The general linear contraction on GPUs. Its kernels take a twk_linear_args. */
#ifndef TWK_GENERAL_LINEAR_ARGS_H
#define TWK_GENERAL_LINEAR_ARGS_H

#include "common/linear_args.h"

enum { TWK_GENERAL_LINEAR_THREADS = 256 };

typedef struct twk_general_linear_needs {
    twk_i32 overlaps; /* as in twk_linear_traits */
} twk_general_linear_needs;

#endif
