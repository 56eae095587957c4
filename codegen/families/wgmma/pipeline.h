/* Shared memory, and the ring of stages that the producer fills and the consumers release. */
#ifndef TWK_WGMMA_PIPELINE_H
#define TWK_WGMMA_PIPELINE_H

#include "common/hopper.h"
#include "wgmma/args.h"

enum {
    TWK_PRODUCER_WARPS = 4,
    TWK_PRODUCER_THREADS = 32 * TWK_PRODUCER_WARPS,
    TWK_SHIFTING_WARPS = TWK_PRODUCER_WARPS - 1, /* of a producer that realigns */
    TWK_MAX_CONSUMER_WARPS = 8
};

typedef struct twk_shared_header {
    twk_u64 full[TWK_WGMMA_MAX_STAGES], empty[TWK_WGMMA_MAX_STAGES];
    twk_u64 raw_full[TWK_WGMMA_MAX_STAGES];    /* the boxes to be realigned have landed */
    twk_u64 order[2];                          /* under ping-pong, it is this consumer's turn to multiply */
    twk_u64 reduction[TWK_MAX_CONSUMER_WARPS]; /* the other blocks' accumulators for this warp have landed */
    twk_u8 *row_address[TWK_MAX_CONSUMER_WARPS][TWK_WGMMA_WARP_ROWS];
} twk_shared_header;

/* The header, then the stages, then each consumer warp's staging buffers, then the cluster's reduction buffer. */
extern __shared__ TWK_ALIGNED(1024) twk_u8 twk_shared_memory[];

TWK_FN twk_shared_header *twk_header(void) { return (twk_shared_header *)twk_shared_memory; }
TWK_FN twk_shared twk_barrier_at(const twk_u64 *barriers, twk_u32 i) { return twk_shared_address(barriers) + 8 * i; }

TWK_FN twk_u8 *twk_staging_buffer(const twk_wgmma_args *args, twk_u32 warp, twk_u32 buffer) {
    return twk_shared_memory + TWK_WGMMA_HEADER_BYTES + args->stages.value * args->stage_bytes +
           (warp * args->staging_buffers + buffer) * TWK_WGMMA_STAGING_BYTES;
}

/* Setting up. */

/* For one thread. Lanes that each initialised a barrier would take turns, at 50 cycles a turn. */
TWK_FN void twk_init_barriers(const twk_u64 *barriers, const int count, twk_u32 arrivals) {
    TWK_UNROLL
    for (int i = 0; i < count; i++) twk_mbarrier_init(twk_barrier_at(barriers, i), arrivals);
}

/* One thread arrives for an input that TMA loads, all for one that they gather, and one of each warp that shifts. */
TWK_FN twk_u32 twk_full_arrivals(const twk_wgmma_args *args, bool realigns) {
    const twk_u32 unaligned = !!args->input[TWK_A].piece_bytes + !!args->input[TWK_B].piece_bytes;
    return 2 - unaligned + (realigns ? TWK_SHIFTING_WARPS : unaligned * TWK_PRODUCER_THREADS);
}

TWK_FN bool twk_is_clustered(const twk_wgmma_args *args) {
    return args->multicast_blocks * args->scheduler.cluster_k.value > 1;
}

/* Every thread calls both: the first after the barriers' set-up, and the second once, before it uses one. */
TWK_FN void twk_pipeline_init_arrive(const twk_wgmma_args *args) {
    __syncwarp();
    if (twk_is_clustered(args)) twk_cluster_arrive();
}

TWK_FN void twk_pipeline_init_wait(const twk_wgmma_args *args) {
    if (twk_is_clustered(args)) twk_cluster_wait();
    else asm volatile("barrier.sync 0;" ::: "memory");
}

/* A position in the ring. */

typedef struct twk_pipeline_state {
    twk_u32 stage, phase;
} twk_pipeline_state;

TWK_FN void twk_advance(const twk_wgmma_args *args, twk_pipeline_state *state) {
    if (++state->stage < args->stages.value) return;
    state->stage = 0;
    state->phase ^= 1;
}

TWK_FN void twk_advance_by(const twk_wgmma_args *args, twk_pipeline_state *state, twk_u32 steps) {
    twk_u32 laps = state->stage + steps;
    state->stage = twk_take_digit(&laps, args->stages);
    state->phase ^= laps & 1;
}

/* The producer's side. It keeps its position as addresses, which take fewer instructions a step. */

typedef struct twk_producer_state {
    twk_shared data, full;
    twk_u32 before_lap, phase;
} twk_producer_state;

TWK_FN twk_producer_state twk_producer_state_at(const twk_wgmma_args *args, twk_pipeline_state state) {
    return {twk_shared_address(twk_shared_memory) + TWK_WGMMA_HEADER_BYTES + state.stage * args->stage_bytes,
            twk_barrier_at(twk_header()->full, state.stage), args->stages.value - state.stage, state.phase};
}

/* A stage's other barriers lie at fixed distances from its `full` one. */
TWK_FN twk_shared twk_raw_full(const twk_producer_state *state) { return state->full + 2 * 8 * TWK_WGMMA_MAX_STAGES; }

TWK_FN void twk_producer_acquire(const twk_producer_state *state) {
    twk_mbarrier_wait(state->full + 8 * TWK_WGMMA_MAX_STAGES, state->phase);
}

TWK_FN void twk_producer_advance(const twk_wgmma_args *args, twk_producer_state *state) {
    state->data += args->stage_bytes;
    state->full += 8;
    if (--state->before_lap > 0) return;
    state->data -= args->stages.value * args->stage_bytes;
    state->full -= args->stages.value * 8;
    state->before_lap = args->stages.value;
    state->phase ^= 1;
}

/* The other blocks' consumers signal this block's barriers, so it must not end before they have. */
TWK_FN void twk_producer_tail(const twk_wgmma_args *args, twk_producer_state state) {
    if (args->multicast_blocks == 1) return;
    TWK_ROLLED
    for (twk_u32 stage = 0; stage < args->stages.value; stage++, twk_producer_advance(args, &state))
        twk_producer_acquire(&state);
}

/* The consumers' side. */

/* The addresses of the first stage. Lane i releases a stage in the block of rank i. */
typedef struct twk_consumer_ring {
    twk_shared data, full, empty;
} twk_consumer_ring;

TWK_FN twk_consumer_ring twk_consumer_ring_of(const twk_wgmma_args *args) {
    twk_shared full = twk_shared_address(twk_header()->full);
    asm volatile("" : "+r"(full)); /* or the main loop would read it from a special register at each step */
    const twk_shared empty = full + 8 * TWK_WGMMA_MAX_STAGES;
    return {full + TWK_WGMMA_HEADER_BYTES, full,
            args->multicast_blocks > 1 ? twk_in_block(empty, twk_lane() & (args->multicast_blocks - 1)) : empty};
}

TWK_FN void twk_consumer_wait(twk_consumer_ring ring, twk_pipeline_state state) {
    twk_mbarrier_wait(ring.full + 8 * state.stage, state.phase);
}

TWK_FN void twk_consumer_release(const twk_wgmma_args *args, twk_consumer_ring ring, twk_u32 stage) {
    if (twk_lane() < args->multicast_blocks) twk_mbarrier_arrive(ring.empty + 8 * stage);
}

TWK_FN void twk_order_wait(twk_u32 consumer, twk_u32 phase) {
    twk_mbarrier_wait(twk_barrier_at(twk_header()->order, consumer), phase);
}

TWK_FN void twk_order_arrive(twk_u32 consumer) {
    if (twk_lane() == 0) twk_mbarrier_arrive(twk_barrier_at(twk_header()->order, consumer ^ 1));
}

#endif
