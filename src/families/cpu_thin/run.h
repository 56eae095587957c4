/* A plan's state, and how it is run. */
#ifndef TWI_FAMILIES_CPU_THIN_RUN_H
#define TWI_FAMILIES_CPU_THIN_RUN_H

#include "families/cpu_thin/schedule.h"
#include "registry/family.h"

/* A thread's memory, for boxes of scale 1. Larger ones take as many times more, from the workspace. */
enum {
    TWI_THIN_SLACK_BYTES = 2 * TWK_CPU_LINE_BYTES, /* after each buffer */
    TWI_THIN_BUFFER_BYTES = TWI_THIN_BOX_BYTES + 4 * TWI_THIN_TENSOR_BYTES + 16 * TWI_THIN_SLACK_BYTES,
    TWI_THIN_LINES = 768,
    TWI_THIN_LIST_BYTES = 8 * TWI_THIN_LINES + 4 * TWI_THIN_POOL_ENTRIES,
    TWI_THIN_OWN_PARTS_BYTES = 64 * 1024 /* the sums of the parts of K go in the workspace if they take more */
};

static inline size_t twi_thin_thread_bytes(int scale) {
    return scale > 1 ? (size_t)scale * (TWI_THIN_BUFFER_BYTES + TWI_THIN_LIST_BYTES) : 0;
}

typedef struct twi_cpu_thin {
    twi_thin_setting setting;
    twi_thin_method method;
    size_t buffer[TWK_TENSORS];      /* each one's offset among a thread's buffers */
    size_t part_bytes, shared_bytes; /* of one part's sums, and of all that are in the workspace */
    bool prefetches[TWK_TENSORS];
    int64_t last_safe_origin[TWK_TENSORS]; /* of a box that can be overread without passing the tensor's end */
} twi_cpu_thin;

/* The room for one box's sums over one part of K. */
static inline size_t twi_thin_part_bytes(const twi_thin_box *box) {
    return (size_t)twi_round_up(box->buffer_bytes[TWK_E], TWK_CPU_LINE_BYTES);
}

tw_status twi_run_cpu_thin(const void *state, const twi_call *call);

#endif
