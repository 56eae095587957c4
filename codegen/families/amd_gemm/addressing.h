/* Where the rows of an AMD contraction's tile lie. */
#ifndef TWK_AMD_GEMM_ADDRESSING_H
#define TWK_AMD_GEMM_ADDRESSING_H

#include "amd_gemm/args.h"
#include "amd_gemm/buffer.h"

/* Loads are whole vectors, and none may leave its tensor. So the vector that would cross the end of a mode is moved
 * back to end there. Its first elements then repeat earlier ones, and are left out of the sum or of the store. This
 * returns how far `position` moves: all of the vector repeats if that is `vector` or more. */
TWK_FN int twk_overhang(int position, int length, int vector) {
    return twk_max_i32((position & -vector) - (length - vector), 0);
}

TWK_FN bool twk_repeats(int position, int overhang, int vector) { return (position & (vector - 1)) < overhang; }

#define TWK_NO_ROW (-0x7fffffffffffffffLL - 1)

/* The offset of a row or column in a tensor, or TWK_NO_ROW if it is padding or a repeat. */
TWK_FN twk_i64 twk_row_offset(const twk_amd_gemm_side *side, twk_u32 index, int tensor) {
    twk_u32 rest = index;
    const int position = (int)twk_take_digit(&rest, side->modes.length[0]);
    const int overhang = twk_overhang(position, side->first_length, side->vector);
    const twk_i64 offset = twk_wrapped_offset(&side->modes, tensor, index) - overhang * side->modes.stride[tensor][0];
    return index >= side->size || twk_repeats(position, overhang, side->vector) ? TWK_NO_ROW : offset;
}

TWK_FN twk_u64 twk_uniform_u64(twk_u64 x) {
    return (twk_u64)twk_uniform((twk_u32)(x >> 32)) << 32 | twk_uniform((twk_u32)x);
}

/* An address as a buffer descriptor holds it. */
#ifdef __gfx1250__
#define TWK_ADDRESS_MASK 0x1ffffffffffffffULL
#else
#define TWK_ADDRESS_MASK 0xffffffffffffULL
#endif
TWK_FN twk_u64 twk_buffer_address(twk_u64 address) { return twk_uniform_u64(address) & TWK_ADDRESS_MASK; }

#endif
