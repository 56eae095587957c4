/* What a main loop needs: the descriptors of its operands in a stage, and a fence for its accumulators. */
#ifndef TWK_WGMMA_MAINLOOP_H
#define TWK_WGMMA_MAINLOOP_H

#include "wgmma/fragment.h"

enum {
    TWK_K_BLOCK_BYTES = 32, /* of K, in one wgmma */
    TWK_LINE_K_BLOCKS = TWK_WGMMA_LINE_BYTES / TWK_K_BLOCK_BYTES
};

/* The low word of a descriptor, and what is added to it for each atom, k-block and line's worth of k-blocks. */
typedef struct twk_operand {
    twk_u32 start, atom_stride, block_stride, line_stride;
} twk_operand;

TWK_FN twk_u32 twk_stage_descriptor(const twk_wgmma_args *args, const twk_tile_shape shape, twk_consumer_ring ring,
                                    twk_u32 stage) {
    return twk_descriptor_start(ring.data + stage * args->stage_bytes, shape.k * TWK_WGMMA_LINE_BYTES);
}

TWK_FN twk_operand twk_operand_at(const twk_wgmma_args *args, const twk_tile_shape shape, const int side,
                                  const bool k_major, twk_u32 stage_descriptor, twk_u32 first_atom) {
    enum { LINE = TWK_WGMMA_LINE_BYTES / 16 };
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 atom_stride = (k_major ? TWK_WGMMA_ATOM_ROWS : shape.k) * LINE;
    const twk_u32 block_stride = k_major ? TWK_K_BLOCK_BYTES / 16 : TWK_K_BLOCK_BYTES / shape.element_bytes * LINE;
    return {stage_descriptor + (side == TWK_A ? first_atom * atom_stride : input->stage_offset / 16), atom_stride,
            block_stride, k_major ? input->box_lines * LINE : TWK_LINE_K_BLOCKS * block_stride};
}

TWK_FN twk_u32 twk_k_block(twk_operand operand, const int atom, const int k) {
    return operand.start + (k / TWK_LINE_K_BLOCKS * operand.line_stride + atom * operand.atom_stride +
                            k % TWK_LINE_K_BLOCKS * operand.block_stride);
}

/* Keeps the compiler from moving a use of the accumulators across the wait for the wgmma that writes them. */
template <typename Value, int ATOMS, int VALUES>
TWK_FN auto twk_fence_accumulators(twk_accumulators<Value, ATOMS, VALUES> acc) {
    TWK_UNROLL
    for (int v = 0; v < ATOMS * VALUES; v++) twk_fence_operand(acc[v / VALUES][v % VALUES]);
    return acc;
}

template <int ATOMS, int VALUES>
TWK_FN auto twk_promote(twk_accumulators<float, ATOMS, VALUES> acc, const int atom,
                        twk_accumulators<float, 1, VALUES> partial) {
    TWK_UNROLL
    for (int v = 0; v < VALUES; v++) acc[atom][v] += partial[0][v];
    return acc;
}

#endif
