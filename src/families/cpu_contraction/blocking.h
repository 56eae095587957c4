/* How a contraction is cut into tasks for threads and blocks for caches, and the memory that this takes.
 *
 * A task is one part of each axis, in one batch. It is walked by
 *
 *   for each region of rows and columns      which one thread does, keeping its partial sums and packed left operand
 *     for each block of depth
 *       for each block of columns            right is packed, and stays in the L2 cache
 *         for each slab of rows              left is packed, the kernel runs, and finished sums are written back */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_BLOCKING_H
#define TWI_FAMILIES_CPU_CONTRACTION_BLOCKING_H

#include "families/common/cpu.h"
#include "families/cpu_contraction/layout.h"

enum { TWI_CPU_OWN_BYTES = 64 * 1024 }; /* the most that a thread borrows in place of workspace */

/* An instance and a problem in one orientation: all that the choices for them share. */
typedef struct twi_cpu_setting {
    const struct tw_instance *instance;
    const twk_cpu_contraction_needs *needs;
    const twi_folded *folded;
    const twi_target *target;
    twi_cpu_layout layout;
    bool left_fits, right_fits;    /* the kernel can read it in place */
    bool e_fits;                   /* the kernel can keep its sums in E */
    bool e_takes_results;          /* the kernel can convert finished sums into E */
    int64_t granule[TWI_CPU_AXES]; /* parts and blocks are multiples of this where memory allows */
} twi_cpu_setting;

/* What a plan chooses. */
typedef struct twi_cpu_method {
    bool pack_left, pack_right;
    int threads;
    int split[TWI_CPU_AXES];
} twi_cpu_method;

typedef enum twi_cpu_acc_location {
    TWI_ACC_IN_E,
    TWI_ACC_IN_SLAB,   /* K is one block, so each slab is written back at once */
    TWI_ACC_IN_REGION, /* until the last block of K */
    TWI_ACC_SHARED     /* each part of K has a copy of E, and the threads add them up at the end */
} twi_cpu_acc_location;

/* Byte offsets in a thread's scratch memory. */
typedef struct twi_cpu_scratch {
    size_t left, right, acc, tables, bytes;
} twi_cpu_scratch;

typedef struct twi_cpu_blocking {
    int64_t part[TWI_CPU_AXES], parts[TWI_CPU_AXES];
    int64_t regions[TWI_COLUMNS + 1]; /* in a part */
    int64_t region_rows, region_columns, block_columns, block_depth, slab_rows;
    int64_t left_pitch, right_pitch, acc_pitch; /* in elements, between rows or, for right, columns */
    twi_cpu_acc_location acc_location;
    bool keeps_left;    /* a region has several blocks of columns, which share the packed slabs */
    bool streams_right; /* it is read in place, in a few long rows at a time */
    bool prefetches, prefetches_right;
    twi_cpu_scratch scratch;
    size_t shared_bytes;
    size_t workspace_bytes; /* the shared sums, then each thread's scratch unless that fits on its stack */
} twi_cpu_blocking;

void twi_cpu_set_up(const struct tw_instance *instance, const twi_folded *folded, const twi_target *target, bool swap,
                    twi_cpu_setting *setting, twi_cpu_order orders[TWI_CPU_AXES]);

/* The length of each part when an axis is split at most this many ways. */
int64_t twi_cpu_part(const twi_cpu_setting *setting, twi_cpu_axis_id axis, int64_t ways);

/* Shrinks the blocks until they fit `workspace_limit`. The smallest need no workspace, so it fails only if K is split
 * and the shared sums do not fit, or if the blocks of K are fixed. */
bool twi_cpu_block(const twi_cpu_setting *setting, const twi_cpu_method *method, size_t workspace_limit,
                   twi_cpu_blocking *blocking);

/* The cost model. */
double twi_cpu_seconds(const twi_cpu_setting *setting, const twi_cpu_method *method, const twi_cpu_blocking *blocking);

#endif
