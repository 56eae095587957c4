/* The index arithmetic that every AMD contraction kernel shares: which tile a block has, and where its rows lie. */
#ifndef TWK_AMD_GEMM_ADDRESSING_H
#define TWK_AMD_GEMM_ADDRESSING_H

#include "amd_gemm/args.h"
#include "amd_gemm/buffer.h"

typedef struct twk_place {
    twk_u32 batch, slice, tile, tile_row, tile_column;
} twk_place;

/* The hardware deals blocks to chiplets in turn. Renumbering them gives each chiplet, and so each L2 cache, a run of
 * neighbouring tiles, which the bands make nearly square. */
TWK_FN twk_place twk_place_block(const twk_amd_gemm_order *order, twk_u32 block) {
    const twk_u32 chiplet = twk_take_digit(&block, order->chiplets);
    block += chiplet * order->chiplet_blocks + twk_min_u32(chiplet, order->extra_blocks);

    twk_place place;
    place.tile = twk_take_digit(&block, order->tiles);
    place.slice = twk_take_digit(&block, order->slices);
    place.batch = block;

    twk_u32 band = place.tile;
    place.tile_column = twk_take_digit(&band, order->band_tiles);
    const twk_divisor rows = band == order->last_band ? order->last_band_rows : order->band_rows;
    place.tile_row = band * order->band_rows.value + twk_take_digit(&place.tile_column, rows);
    return place;
}

TWK_FN twk_i64 twk_group_offset(const twk_amd_gemm_group *group, twk_u32 index, int tensor) {
    twk_i64 offset = 0;
    TWK_ROLLED
    for (int mode = 0; mode < group->count; mode++)
        offset += twk_take_digit(&index, group->length[mode]) * group->stride[tensor][mode];
    return offset;
}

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
    const twk_i64 offset = twk_group_offset(&side->modes, index, tensor) - overhang * side->modes.stride[tensor][0];
    return index >= side->modes.size || twk_repeats(position, overhang, side->vector) ? TWK_NO_ROW : offset;
}

TWK_FN twk_u64 twk_uniform_u64(twk_u64 x) {
    return (twk_u64)twk_uniform((twk_u32)(x >> 32)) << 32 | twk_uniform((twk_u32)x);
}

/* An address as a buffer descriptor holds it. */
TWK_FN twk_u64 twk_buffer_address(twk_u64 address) { return twk_uniform_u64(address) & 0xffffffffffffULL; }

/* Keeps the compiler from moving instructions across this point. */
TWK_FN void twk_hold_order(void) {
#if defined(TWK_AMD) && __has_builtin(__builtin_amdgcn_sched_barrier)
    __builtin_amdgcn_sched_barrier(0);
#endif
}

/* Like twk_barrier, but for LDS alone, so that on RDNA it does not wait for the loads in flight. */
TWK_FN void twk_lds_barrier(void) {
#if __clang_major__ >= 19
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
    twk_barrier();
#endif
}

/* Orders the LDS accesses of one wave's lanes. */
TWK_FN void twk_wave_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#endif
