/* How a reduction's partial results come together: those of a block's threads through shared memory, and those of the
 * slices of K through the workspace and a second launch. Both go in a fixed order.
 * The host's half is src/families/common/partial_sums.h. */
#ifndef TWK_COMMON_PARTIAL_SUMS_H
#define TWK_COMMON_PARTIAL_SUMS_H

#include "common/abi/ops.h"
#include "common/modes.h"

enum {
    TWK_REDUCTION_THREADS = 256,
    TWK_REDUCTION_PITCH = TWK_REDUCTION_THREADS + 1, /* between a thread's values in shared memory */
    TWK_SERIAL_LANES = 8,                            /* so few are added by one thread, and not in a tree */
    TWK_PARTIAL_SUMS_MODES = 8
};

/* What the instances of each reduction family state. */
typedef struct twk_reduction_traits {
    twk_i32 dtype, accumulator; /* the types of the inputs and of the sums */
    twk_i32 resident;           /* the blocks that its registers let a unit hold */
    twk_i32 overlaps;           /* whether it waits for the stream's previous kernel itself */
} twk_reduction_traits;

/* A holds a row of accumulators for each slice, in the order that `modes` counts through E. */
typedef struct twk_partial_sums_args {
    void *tensor[TWK_TENSORS];
    twk_ops ops;
    twk_u32 outputs, slices;
    twk_u32 log2_lanes; /* of the threads that share an output, which are no more than the slices */
    TWK_MODE_TABLE(TWK_PARTIAL_SUMS_MODES, TWK_TENSORS) modes;
} twk_partial_sums_args;

#ifdef __cplusplus
#include "common/epilogue.h"
#include "common/extremum.h"
#include "common/stream.h"

/* A team of `count` threads, `step` apart in the block, shares some results. A thread of no team has a `lane` past the
 * last. */
struct twk_team {
    twk_u32 lane, count, step;
};

/* Each thread has `values` in shared memory from `own` on. The whole block calls this, which joins them pairwise until
 * the first few lanes of each team have them all, and returns how many. */
template <typename Number> TWK_FN twk_u32 twk_join_lanes(int op, Number *own, twk_u32 values, twk_team team) {
    twk_u32 left = team.count;
    TWK_ROLLED
    while (left > TWK_SERIAL_LANES) {
        const twk_u32 half = (left + 1) / 2;
        twk_barrier();
        TWK_ROLLED
        for (twk_u32 i = 0; team.lane + half < left && i < values * TWK_REDUCTION_PITCH; i += TWK_REDUCTION_PITCH)
            own[i] = twk_combine(op, own[i], own[i + half * team.step]);
        left = half;
    }
    if (left > 1) twk_barrier();
    return left;
}

/* One result, from the `left` lanes that then hold it. */
template <typename Number> TWK_FN Number twk_join_rest(int op, const Number *first, twk_u32 left, twk_u32 step) {
    Number total = *first;
    TWK_ROLLED
    for (twk_u32 lane = 1; lane < left; lane++) total = twk_combine(op, total, first[lane * step]);
    return total;
}

/* An accumulator in the type that its epilogue is worked in. */
TWK_FN float twk_for_epilogue(float x) { return x; }
TWK_FN double twk_for_epilogue(double x) { return x; }
TWK_FN double twk_for_epilogue(twk_i32 x) { return x; }
TWK_FN twk_c128 twk_for_epilogue(twk_c64 z) { return twk_make_c128(z.re, z.im); }
TWK_FN twk_c128 twk_for_epilogue(twk_c128 z) { return z; }
TWK_FN twk_bigint twk_for_epilogue(twk_bigint x) { return x; }

/* The body of the second launch. */
template <typename Number> TWK_FN void twk_finish_partial_sums(const twk_partial_sums_args &args, Number *shared) {
    enum { IN_FLIGHT = 4 };
    const twk_u32 teams = TWK_REDUCTION_THREADS >> args.log2_lanes;
    const twk_team team = {twk_thread() / teams, 1U << args.log2_lanes, teams};
    const twk_u32 output = twk_block_x() * teams + twk_thread() % teams;
    const Number *partial = (const Number *)args.tensor[TWK_A] + twk_min_u32(output, args.outputs - 1);
    const int op = args.ops.e_op;
    twk_grid_dependency_wait();
    twk_launch_dependent_grids();

    Number total = {};
    TWK_ROLLED
    for (twk_u32 first = team.lane; first < args.slices; first += IN_FLIGHT * team.count) {
        Number loaded[IN_FLIGHT];
        TWK_UNROLL
        for (twk_u32 i = 0; i < IN_FLIGHT; i++)
            loaded[i] = partial[(twk_u64)twk_min_u32(first + i * team.count, args.slices - 1) * args.outputs];
        total = first == team.lane ? loaded[0] : twk_combine(op, total, loaded[0]);
        TWK_UNROLL
        for (twk_u32 i = 1; i < IN_FLIGHT; i++)
            total = first + i * team.count < args.slices ? twk_combine(op, total, loaded[i]) : total;
    }
    Number *own = shared + twk_thread();
    *own = total;
    const twk_u32 left = twk_join_lanes(op, own, 1, team);
    if (team.lane != 0 || output >= args.outputs) return;
    const auto offset_in = [&](int tensor) {
        return twk_group_offset(args.modes.length, args.modes.stride[tensor], 0, args.modes.count, output);
    };
    twk_finish_element(&args.ops, args.tensor, offset_in, twk_for_epilogue(twk_join_rest(op, own, left, teams)));
}
#endif

#endif
