/* The wgmma family's loop over K.
 *
 * The kernel first defines what wgmma/pipeline.h needs, PROMOTES, SUMS_ARE_INTEGERS, the type twk_sum, and
 * twk_wgmma, which multiplies one slab of 64 rows by 32 bytes of K. */
#ifndef TWK_WGMMA_MULTIPLY_H
#define TWK_WGMMA_MULTIPLY_H

#include "wgmma/pipeline.h"

enum {
    SLAB_ROWS = 64,
    SLABS = TILE_M / WARPGROUPS / SLAB_ROWS, /* of one warpgroup */
    SLAB_SUMS = TILE_N / 2,                  /* of one thread */
    WGMMA_K_BYTES = 32,
    LINE_WGMMAS = TWK_WGMMA_LINE_BYTES / WGMMA_K_BYTES,
    STEP_WGMMAS = TILE_K * ELEMENT_BYTES / WGMMA_K_BYTES,
    TRANSPOSED_BOX_BYTES = TILE_K * TWK_WGMMA_LINE_BYTES
};

typedef struct twk_consumer {
    twk_u32 warp; /* among all the consumers */
    twk_ring ring;
    twk_u32 strip; /* the next one to fill */
} twk_consumer;

TWK_FN twk_u32 twk_team(const twk_consumer *consumer) { return TEAMS > 1 ? consumer->warp / TEAM_WARPS : 0; }
TWK_FN twk_u32 twk_first_slab(const twk_consumer *consumer) { return consumer->warp / 4 % WARPGROUPS * SLABS; }

TWK_FN twk_u32 twk_sum_bits(twk_sum sum) { return SUMS_ARE_INTEGERS ? (twk_u32)sum : twk_f32_bits(sum); }

/* Keeps the compiler from moving a use of the sums across the wait for the wgmma that writes them. */
TWK_FN void twk_pin(twk_sum sums[SLAB_SUMS]) {
    TWK_UNROLL
    for (int i = 0; i < SLAB_SUMS; i++) asm volatile("" : TWK_SUM_OPERAND(sums[i])::"memory");
}

TWK_FN void twk_clear(twk_sum sums[SLABS][SLAB_SUMS]) {
    TWK_UNROLL
    for (int i = 0; i < SLABS * SLAB_SUMS; i++) sums[i / SLAB_SUMS][i % SLAB_SUMS] = 0;
    TWK_UNROLL
    for (int slab = 0; slab < SLABS; slab++) twk_pin(sums[slab]);
}

/* From an operand's start, in sixteenths, to slab `slab` for the step's wgmma number `k`. */
TWK_FN twk_u32 twk_operand_offset(const bool k_major, twk_u32 box_lines, twk_u32 slab, const twk_u32 k) {
    if (!k_major)
        return (slab * TRANSPOSED_BOX_BYTES + k * (WGMMA_K_BYTES / ELEMENT_BYTES) * TWK_WGMMA_LINE_BYTES) / 16;
    return (k / LINE_WGMMAS * box_lines + slab * SLAB_ROWS) * (TWK_WGMMA_LINE_BYTES / 16) +
           k % LINE_WGMMAS * (WGMMA_K_BYTES / 16);
}

typedef struct twk_operands {
    twk_u32 a, b;
} twk_operands;

TWK_FN twk_operands twk_await_stage(const twk_wgmma_args *args, const twk_consumer *consumer, const bool a_k_major) {
    const twk_u32 start = twk_descriptor_start(twk_stage_address(args, consumer->ring.stage), TRANSPOSED_BOX_BYTES);
    const twk_operands operands = {start + twk_operand_offset(a_k_major, 0, twk_first_slab(consumer), 0),
                                   start + args->input[TWK_B].stage_offset / 16};
    twk_mbarrier_wait(twk_full(consumer->ring.stage), consumer->ring.parity);
    if (twk_gathers(args)) twk_fence_async_proxy();
    return operands;
}

TWK_FN void twk_multiply_slab(const twk_wgmma_args *args, twk_sum sums[SLAB_SUMS], twk_operands operands,
                              const twk_u32 slab, const twk_u32 k, bool keep, const bool a_k_major,
                              const bool b_k_major) {
    const twk_u32 a = operands.a + twk_operand_offset(a_k_major, args->input[TWK_A].box_lines, slab, k);
    const twk_u32 b = operands.b + twk_operand_offset(b_k_major, args->input[TWK_B].box_lines, 0, k);
    twk_wgmma(sums, twk_descriptor(a), twk_descriptor(b), keep, a_k_major, b_k_major);
}

/* The first stage's `empty` barrier in the block that this lane reports to: lane i in the block of rank i. */
TWK_FN twk_shared twk_release_address(const twk_wgmma_args *args) {
    return args->releasers > 1 ? twk_in_block(twk_empty(0), twk_lane() & (args->releasers - 1)) : twk_empty(0);
}

TWK_FN void twk_release(const twk_wgmma_args *args, twk_shared first_empty, twk_u32 stage) {
    if (twk_lane() < args->releasers) twk_mbarrier_arrive(first_empty + 8 * stage);
}

TWK_FN void twk_pass_turn(const twk_consumer *consumer) {
    if (TEAMS > 1 && twk_lane() == 0) twk_mbarrier_arrive(twk_turn(twk_team(consumer) ^ 1));
}

/* One step's wgmmas stay in flight while the next step's are issued. */
TWK_FN void twk_multiply_overlapped(const twk_wgmma_args *args, twk_consumer *consumer, twk_u32 steps,
                                    twk_sum sums[SLABS][SLAB_SUMS], const bool a_k_major, const bool b_k_major) {
    const twk_shared first_empty = twk_release_address(args);
    twk_u32 previous_stage = 0, step = 0;
    TWK_ROLLED
    do {
        const twk_operands operands = twk_await_stage(args, consumer, a_k_major);
        twk_wgmma_fence();
        TWK_UNROLL
        for (int k = 0; k < STEP_WGMMAS; k++) {
            TWK_UNROLL
            for (int slab = 0; slab < SLABS; slab++)
                twk_multiply_slab(args, sums[slab], operands, slab, k, true, a_k_major, b_k_major);
        }
        twk_wgmma_commit();
        if (step == steps - 1) twk_pass_turn(consumer);
        twk_wgmma_await_all_but_last();
        if (step > 0) twk_release(args, first_empty, previous_stage);
        previous_stage = consumer->ring.stage;
        twk_ring_step(args, &consumer->ring);
    } while (++step < steps);
    twk_wgmma_await_all();
    TWK_UNROLL
    for (int slab = 0; slab < SLABS; slab++) twk_pin(sums[slab]);
    twk_release(args, first_empty, previous_stage);
}

/* The fp8 tensor cores keep fewer bits than f32, so each line's worth of K is summed apart and then added. */
TWK_FN void twk_multiply_promoted(const twk_wgmma_args *args, twk_consumer *consumer, twk_u32 steps,
                                  twk_sum sums[SLABS][SLAB_SUMS]) {
    enum { PARTS = STEP_WGMMAS / LINE_WGMMAS * SLABS };
    const twk_shared first_empty = twk_release_address(args);
    twk_sum part[SLAB_SUMS];
    TWK_ROLLED
    for (twk_u32 step = 0; step < steps; step++) {
        const twk_operands operands = twk_await_stage(args, consumer, true);
        TWK_UNROLL
        for (int p = 0; p < PARTS; p++) {
            twk_pin(part);
            twk_wgmma_fence();
            TWK_UNROLL
            for (int k = 0; k < LINE_WGMMAS; k++)
                twk_multiply_slab(args, part, operands, p % SLABS, p / SLABS * LINE_WGMMAS + k, k > 0, true, true);
            twk_wgmma_commit();
            twk_wgmma_await_all();
            twk_pin(part);
            if (p == PARTS - 1) twk_release(args, first_empty, consumer->ring.stage);
            TWK_UNROLL
            for (int i = 0; i < SLAB_SUMS; i++) sums[p % SLABS][i] += part[i];
        }
        twk_ring_step(args, &consumer->ring);
    }
    twk_pass_turn(consumer);
}

/* wgmma can transpose only 16-bit operands, and takes that as part of the instruction: a loop for each layout. */
TWK_FN void twk_multiply(const twk_wgmma_args *args, twk_consumer *consumer, twk_u32 steps,
                         twk_sum sums[SLABS][SLAB_SUMS]) {
    const bool a_k_major = ELEMENT_BYTES != 2 || args->input[TWK_A].k_major;
    const bool b_k_major = ELEMENT_BYTES != 2 || args->input[TWK_B].k_major;
    if (PROMOTES) twk_multiply_promoted(args, consumer, steps, sums);
    else if (a_k_major && b_k_major) twk_multiply_overlapped(args, consumer, steps, sums, true, true);
    else if (a_k_major) twk_multiply_overlapped(args, consumer, steps, sums, true, false);
    else if (b_k_major) twk_multiply_overlapped(args, consumer, steps, sums, false, true);
    else twk_multiply_overlapped(args, consumer, steps, sums, false, false);
}

#endif
