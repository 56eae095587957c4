/* Turns a schedule into kernel arguments, and launches them. */
#ifndef TWI_FAMILIES_WGMMA_LAUNCH_H
#define TWI_FAMILIES_WGMMA_LAUNCH_H

#include "families/wgmma/schedule.h"

/* All that a tensor map of three dimensions needs but its address. It has no map if `size[0]` is 0. */
typedef struct twi_wgmma_map {
    int type;
    bool is_raw; /* its boxes are not swizzled, and it starts on the 16 bytes that hold its address */
    uint32_t box[3];
    uint64_t size[3], stride_bytes[2];
    int64_t origin_bytes; /* how far before the tensor's pointer it starts */
} twi_wgmma_map;

typedef struct twi_wgmma_state {
    twk_wgmma_args args;
    twk_wgmma_reduce_args reduce; /* used if it has slices */
    twi_wgmma_map input_map[2], e_map;
    uint32_t blocks, threads, cluster, shared_bytes;
    bool swaps; /* the kernel's A is the call's B */
    bool is_grouped;
} twi_wgmma_state;

void twi_wgmma_prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                       const twi_choice *choice, void *state);

/* Binds `args` to the call and launches the main kernel, whose argument starts with them and has `bytes` in all. */
tw_status twi_wgmma_launch(const twi_wgmma_state *state, const twi_call *call, twk_wgmma_args *args, size_t bytes);
tw_status twi_wgmma_run(const void *state, const twi_call *call);

#endif
