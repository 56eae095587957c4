/* How one instance runs one problem under one choice: its grid, its split of K and its shared memory. */
#ifndef TWI_FAMILIES_WGMMA_SCHEDULE_H
#define TWI_FAMILIES_WGMMA_SCHEDULE_H

#include "base/arith.h"
#include "families/wgmma/view.h"
#include "registry/family.h"

/* A choice's values. Blocks that lie side by side in a cluster share their loads, those of a cluster along K add their
 * accumulators in shared memory, and the parts of `split_k` are added in the workspace by a second kernel. With
 * `resident=2` a block takes half of shared memory, leaving room for another or for the stream's next kernel. */
enum { TWI_CLUSTER_M, TWI_CLUSTER_N, TWI_CLUSTER_K, TWI_SPLIT_K, TWI_RESIDENT };

enum { TWI_PORTABLE_CLUSTER = 8 };

typedef struct twi_wgmma_boxes {
    int count, lines;
    int multicast; /* the blocks that share them */
    int raw_pitch; /* the bytes of each line that is fetched to be realigned, or 0 */
} twi_wgmma_boxes;

typedef struct twi_wgmma_schedule {
    int cluster_m, cluster_n, cluster_k, splits, cluster_size;
    int64_t work_rows, work_columns, work_count; /* a unit of work is a tile for each block of a cluster */
    int64_t inner_steps, steps, slice_steps;
    int64_t clusters; /* in the grid */
    int resident;     /* blocks that fit a multiprocessor */
    int load;
    twi_wgmma_boxes boxes[2];
    int stage_bytes, stages, staging_buffers, reduction_offset, shared_bytes;
    int64_t partial_pitch; /* between rows of partial sums, in elements */
    size_t workspace_bytes;
    int store; /* of the first kernel */
} twi_wgmma_schedule;

/* Fails if the values do not suit the instance or the problem. */
bool twi_wgmma_make_schedule(const tw_instance *instance, const twi_wgmma_view *view, const twi_target *target,
                             const int32_t values[TWI_CHOICE_VALUES], twi_wgmma_schedule *schedule);

/* The most blocks of a cluster that the target is sure to schedule. */
static inline int twi_wgmma_largest_cluster(const twi_target *target) {
    return (int)twi_min(target->units, target->max_cluster ? target->max_cluster : TWI_PORTABLE_CLUSTER);
}

/* Inputs that are together small beside L2 are fetched whole as the kernel starts. */
bool twi_wgmma_has_small_inputs(const twi_wgmma_view *view, const twi_target *target);

/* How an instance's tiles would store the problem's own E. */
int twi_wgmma_choose_store(const tw_instance *instance, const twi_wgmma_view *view);

/* The cost model. */
double twi_wgmma_seconds(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                         const twi_target *target, const twi_wgmma_schedule *schedule);

static inline int twi_wgmma_bytes(const twi_wgmma_boxes *boxes) {
    return boxes->count * boxes->lines * TWK_WGMMA_LINE_BYTES;
}

static inline int twi_wgmma_raw_bytes(const twi_wgmma_boxes *boxes) {
    return (int)twi_round_up((int64_t)boxes->lines * boxes->raw_pitch,
                             (int64_t)TWK_WGMMA_LINE_CLASSES * TWK_WGMMA_LINE_BYTES);
}

#endif
