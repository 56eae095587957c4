/* What the GPU reduction families share: how they cut K into slices, what a launch of their blocks takes, and the
 * second launch, of common/partial_sums.h. */
#ifndef TWI_FAMILIES_COMMON_PARTIAL_SUMS_H
#define TWI_FAMILIES_COMMON_PARTIAL_SUMS_H

#include "base/dtype.h"
#include "common/partial_sums.h"
#include "families/common/modes.h"
#include "registry/family.h"

enum {
    TWI_MAX_REDUCTION_BLOCKS = 1 << 23,
    TWI_MAX_REDUCTION_INDEX = 1 << 30, /* of anything that such a kernel counts */
    TWI_SLICE_COUNTS = 4
};

static inline const twk_reduction_traits *twi_traits(const tw_instance *instance) { return instance->needs; }

static inline int64_t twi_accumulator_bytes(const tw_instance *instance) {
    return twi_bytes_of((tw_dtype)twi_traits(instance)->accumulator, 1);
}

static inline int64_t twi_output_count(const twi_folded *folded) {
    return folded->group[TWI_G].size * folded->group[TWI_M].size * folded->group[TWI_N].size;
}

/* Whether rounding the input to the compute type changes nothing. With bigint sums, i32 takes any integer. */
static inline bool twi_holds_input(const twi_folded *folded, int input) {
    const tw_dtype compute = twi_storage(folded->compute);
    return twi_common_dtype(folded->dtype[input], compute) == compute ||
           (folded->math == TWI_BIGINT && compute == TW_I32);
}

/* Whether the input is stored as the instance's type, and each element is aligned to its size. */
bool twi_check_reduced_input(const tw_instance *instance, const twi_folded *folded, int input, twi_reason *why);

/* The same for both inputs, which may be conjugated but have no op, and whether the second launch can serve E. */
bool twi_check_partial_product(const tw_instance *instance, const twi_folded *folded, twi_reason *why);

/* The counts of slices worth timing, from 1 up, for `blocks` blocks that each have `steps` steps along K. They fill
 * the device once or a few times. Returns how many. */
int twi_list_slices(const tw_instance *instance, const twi_target *target, int64_t blocks, int64_t steps,
                    int64_t slices[TWI_SLICE_COUNTS]);

/* SIZE_MAX stands for more than can be counted. */
size_t twi_partial_sums_bytes(const tw_instance *instance, int64_t outputs, int64_t slices);

/* The work of a first launch. */
typedef struct twi_reduction_work {
    int64_t blocks;
    double memory_bytes, cache_bytes; /* of all the blocks */
    double trips;                     /* to memory, that a block makes in turn */
    double instructions;              /* of each thread */
    double access_cycles;             /* that a block keeps its unit's first-level cache and shared memory busy */
} twi_reduction_work;

double twi_reduction_seconds(const tw_instance *instance, const twi_target *target, const twi_reduction_work *work);
double twi_partial_sums_seconds(const tw_instance *instance, const twi_target *target, int64_t outputs, int64_t slices);

typedef struct twi_partial_sums {
    twk_partial_sums_args args;
    uint32_t blocks;
    bool overlaps;
} twi_partial_sums;

/* `outputs` lists the modes of E as a slice's partial sums lie in the workspace. */
void twi_prepare_partial_sums(const tw_instance *instance, const twi_mode_list *outputs, int64_t slices,
                              twi_partial_sums *sums);

/* The second launch, which reads the call's workspace. */
tw_status twi_finish_partial_sums(const twi_partial_sums *sums, const twi_call *call);

#endif
