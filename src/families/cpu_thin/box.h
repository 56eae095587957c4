/* Cuts a contraction into boxes that fit the L1 cache, and picks the modes that vectors run along: the lanes.
 *
 * Lanes are either all modes of E, each with a sum of its own, or all summed ones, which are added up at the end. They
 * need not be neighbours in any tensor, since an operand's part of a box can be copied into their order. */
#ifndef TWI_FAMILIES_CPU_THIN_BOX_H
#define TWI_FAMILIES_CPU_THIN_BOX_H

#include "cpu_thin/args.h"
#include "families/common/cpu.h"

enum {
    TWI_THIN_TENSOR_BYTES = 16 * 1024, /* the most that one operand's part of a box takes, */
    TWI_THIN_BOX_BYTES = 24 * 1024,    /* and all of them together, each times the box's scale */
    TWI_THIN_DEEP_SUMS = 4,            /* that a deep loop keeps for each row */
    TWI_THIN_MAX_STEPS = 512
};

/* Mode numbers. */
typedef struct twi_thin_order {
    int count;
    uint8_t mode[TWI_MAX_FOLDED_MODES];
} twi_thin_order;

/* An instance and a problem: all that the choices for them share. */
typedef struct twi_thin_setting {
    const struct tw_instance *instance;
    const twk_cpu_thin_needs *needs;
    int count;
    twi_mode modes[TWI_MAX_FOLDED_MODES]; /* an empty sum has none of its own */
    twi_thin_order order[TWK_TENSORS];    /* the modes that each has, fastest first */
    double elements[TWK_TENSORS];         /* 0 for one that is absent or never read; likewise its size */
    int size[TWK_TENSORS];
    int dtype[TWK_TENSORS];
    bool converts[TWK_TENSORS]; /* an input or E passes through twk_cpu_routines */
    double bytes;               /* of them all */
    int sum_size;
    int64_t depth; /* of the sum */
    bool is_empty, has_plain_store;
} twi_thin_setting;

/* Where the lanes come from: the fastest modes in a tensor, or in one group. */
typedef enum twi_thin_lanes {
    TWI_LANES_OF_E,
    TWI_LANES_OF_A,
    TWI_LANES_OF_B,
    TWI_LANES_OF_G,
    TWI_LANES_OF_M,
    TWI_LANES_OF_N,
    TWI_LANES_OF_K_IN_A,
    TWI_LANES_OF_K_IN_B,
    TWI_LANE_SOURCES
} twi_thin_lanes;

typedef struct twi_thin_box {
    twi_thin_order lanes;
    bool sums_lanes;
    int left, right; /* TWK_A and TWK_B, in either order. Left is read as vectors. */
    bool right_has_lanes;
    bool has_columns; /* some mode of E is right's alone */
    bool is_dense;    /* it sums long rows where they lie, so it needs no lists of steps and no prefetches */
    int scale;
    int32_t buffer_bytes[TWK_TENSORS];    /* that each one's part may take */
    int32_t extent[TWI_MAX_FOLDED_MODES]; /* offsets within a box fit in 32 bits */

    /* The modes that have several boxes, in the order that those are visited: the summed ones, and then E's. Each kind
     * follows its largest tensor, after the modes along which that is constant. */
    twi_thin_order grid;
} twi_thin_box;

void twi_thin_set_up(const struct tw_instance *instance, const twi_folded *folded, twi_thin_setting *setting);

/* Picks as lanes as few of the source's modes as fill this many vectors. */
void twi_thin_start_box(twi_thin_box *box, const twi_thin_setting *setting, twi_thin_lanes source, int vectors);

/* Grows it towards long runs in each tensor, and towards meeting each element in few boxes. Returns whether more
 * room would gain much. */
bool twi_thin_grow_box(twi_thin_box *box, const twi_thin_setting *setting, int scale);

/* The stretches of memory in which a box meets a tensor. One may have gaps that are shorter than a cache line. */
typedef struct twi_thin_runs {
    int modes; /* in the tensor's order, the last of which may be cut */
    int64_t span, elements;
} twi_thin_runs;

twi_thin_runs twi_thin_runs_in(const twi_thin_box *box, const twi_thin_setting *setting, int tensor);

/* How many boxes in a row meet the same part of a tensor, which is then fetched and staged once. */
double twi_thin_reuses(const twi_thin_setting *setting, const twi_thin_box *box, int tensor);

static inline bool twi_thin_has_plain_store(const twi_folded *folded) {
    return twi_compares(folded) ? !folded->scaled : twi_has_plain_store(folded);
}

static inline bool twi_thin_is_summed(const twi_mode *mode) { return mode->stride[TWK_E] == 0; }

#endif
