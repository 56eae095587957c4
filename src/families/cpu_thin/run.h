/* A plan's state, and how it is run. */
#ifndef TWI_FAMILIES_CPU_THIN_RUN_H
#define TWI_FAMILIES_CPU_THIN_RUN_H

#include "families/cpu_thin/schedule.h"
#include "registry/family.h"

/* The sums of the parts of K go in the workspace only if they take more than this. */
enum { TWI_THIN_OWN_PARTS_BYTES = 64 * 1024 };

typedef struct twi_cpu_thin {
    twi_thin_setting setting;
    twi_thin_method method;
    twi_thin_order grid;
    size_t buffer[TWK_TENSORS]; /* each one's offset among a thread's buffers */
    size_t part_bytes;
    bool prefetches[TWK_TENSORS];
    int64_t last_safe_origin[TWK_TENSORS]; /* of a box that can be overread without passing the tensor's end */
} twi_cpu_thin;

/* The room for one box's sums over one part of K. */
static inline size_t twi_thin_part_bytes(const twi_thin_setting *setting, const twi_thin_box *box) {
    return (size_t)twi_round_up(twi_thin_buffer_bytes(box, setting, TWK_E), TWK_CPU_LINE_BYTES);
}

tw_status twi_run_cpu_thin(const void *state, const twi_call *call);

#endif
