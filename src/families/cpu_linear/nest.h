/* The loops that run a linear contraction on the CPU. A task is a strip and a range of E's columns, and is walked by
 *
 *   for each block of columns
 *     for each block of K       A is packed, unless the thread has the whole strip already; the kernel runs
 *     the sums are finished */
#ifndef TWI_FAMILIES_CPU_LINEAR_NEST_H
#define TWI_FAMILIES_CPU_LINEAR_NEST_H

#include "cpu_linear/args.h"
#include "registry/family.h"

/* Byte offsets in a thread's memory, which starts with the strip's rows. */
typedef struct twi_linear_scratch {
    size_t packed, sums, buffer, terms, bytes;
} twi_linear_scratch;

typedef struct twi_linear_nest {
    const tw_instance *instance;
    twk_linear linear;
    int threads;
    bool has_workspace; /* without it, strips are short, A is packed for each block, and rows are not sorted */
    bool has_vectors;
    int64_t strip, block_columns, task_columns;
    twi_linear_scratch scratch;
    size_t order_offset, term_offset, thread_offset,
        workspace_bytes; /* the workspace starts with the sorted rows' offsets */
} twi_linear_nest;

/* Whether B suits twk_cpu_strip's `has_vectors`. */
bool twi_has_vectors_of_b(const tw_instance *instance, const twi_folded *folded);

void twi_block_linear(const tw_instance *instance, const twi_folded *folded, const twi_target *target, int threads,
                      bool has_workspace, twi_linear_nest *nest);

tw_status twi_run_linear_nest(const void *state, const twi_call *call);

#endif
