/* How the GPU kernels of a map find their elements. The problem is cut into boxes (src/fold/box.h), one for each block.
 *
 * At most two modes are cut unevenly, so that their last box is short. A "cut" word holds a number for each of the two,
 * in its halves, and one subtraction checks both bounds. */
#ifndef TWK_COMMON_BOX_H
#define TWK_COMMON_BOX_H

#include "common/abi/divisor.h"
#include "common/abi/map.h"

enum { TWK_BOX_MAX_VOLUME = 1 << 15, TWK_BOX_MAX_TERMS = 16 };

/* Shared memory is addressed like one more tensor. */
enum { TWK_BOX_SHARED = TWK_MAP_TENSORS, TWK_BOX_SPACES };

typedef struct twk_grid_mode {
    twk_divisor boxes;
    twk_u32 shortfall; /* of its last box, as a cut word */
    twk_i64 stride[TWK_MAP_TENSORS];
} twk_grid_mode;

typedef struct twk_box_grid {
    void *tensor[TWK_MAP_TENSORS];
    twk_u32 first_box; /* of this launch */
    twk_u32 limit;     /* a whole box's highest coordinates, as a cut word */
    twk_i64 count;
    twk_grid_mode modes[TWK_MAP_MAX_MODES];
} twk_box_grid;

/* Takes a flat index to a place in a box, as the sum of step * (index / divisor) over its terms. That is the sum of
 * stride * digit over the modes, without the remainders. Sums wrap. The first term's divisor is 1. */
typedef struct twk_box_term {
    twk_u32 reciprocal; /* 2^32 / divisor, rounded up */
    twk_u32 cut;
    twk_u32 step[TWK_BOX_SPACES];
} twk_box_term;

typedef struct twk_box_walk {
    twk_u32 size; /* how many indices it has */
    twk_i32 count;
    twk_box_term terms[TWK_BOX_MAX_TERMS];
} twk_box_walk;

/* What every GPU instance of a map states. */
typedef struct twk_gpu_map_needs {
    twk_map_types types;
    twk_i32 threads;
    twk_i32 vector;   /* elements in one access */
    twk_i32 loads;    /* vectors that a thread of a staged kernel has in flight */
    twk_i32 overlaps; /* it may start while the stream's previous kernel ends */
} twk_gpu_map_needs;

#endif
