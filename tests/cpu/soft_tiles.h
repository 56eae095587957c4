/* AMX's tile instructions in plain C, for full tiles, after the pseudocode in Intel's manual. Included before an AMX
 * kernel, it lets the kernel run on any processor that has AVX2. */
#ifndef TW_TESTS_SOFT_TILES_H
#define TW_TESTS_SOFT_TILES_H

#include <stdlib.h>

#include "soft_avx512.h"

typedef union soft_tile {
    int8_t i8[16][64];
    uint16_t bf16[16][32];
    uint32_t i32[16][16];
    float f32[16][16];
} soft_tile;

static _Thread_local soft_tile soft_tiles[8];
static _Thread_local int soft_tiles_configured;

static inline soft_tile *soft_register(int number) {
    if (!soft_tiles_configured) abort();
    return &soft_tiles[number];
}

static inline void soft_load(soft_tile *tile, const void *from, size_t stride) {
    for (size_t row = 0; row < 16; row++) memcpy(tile->i8[row], (const char *)from + row * stride, 64);
}

static inline void soft_store(const soft_tile *tile, void *to, size_t stride) {
    for (size_t row = 0; row < 16; row++) memcpy((char *)to + row * stride, tile->i8[row], 64);
}

static inline float soft_widen(uint16_t bf16) {
    const uint32_t bits = (uint32_t)bf16 << 16;
    float x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline void soft_multiply_bf16(soft_tile *restrict sums, const soft_tile *a, const soft_tile *b) {
    for (int m = 0; m < 16; m++)
        for (int k = 0; k < 32; k++)
            for (int n = 0; n < 16; n++)
                sums->f32[m][n] += soft_widen(a->bf16[m][k]) * soft_widen(b->bf16[k / 2][2 * n + k % 2]);
}

static inline void soft_multiply_i8(soft_tile *restrict sums, const soft_tile *a, const soft_tile *b) {
    for (int m = 0; m < 16; m++)
        for (int k = 0; k < 64; k++)
            for (int n = 0; n < 16; n++) sums->i32[m][n] += (uint32_t)(a->i8[m][k] * b->i8[k / 4][4 * n + k % 4]);
}

#undef _tile_zero
#undef _tile_loadd
#undef _tile_stream_loadd
#undef _tile_stored
#undef _tile_dpbf16ps
#undef _tile_dpbssd
#define _tile_loadconfig(shapes) ((void)(shapes), soft_tiles_configured = 1)
#define _tile_release() (soft_tiles_configured = 0)
#define _tile_zero(tile) memset(soft_register(tile), 0, sizeof(soft_tile))
#define _tile_loadd(tile, from, stride) soft_load(soft_register(tile), from, stride)
#define _tile_stream_loadd _tile_loadd
#define _tile_stored(tile, to, stride) soft_store(soft_register(tile), to, stride)
#define _tile_dpbf16ps(sums, a, b) soft_multiply_bf16(soft_register(sums), soft_register(a), soft_register(b))
#define _tile_dpbssd(sums, a, b) soft_multiply_i8(soft_register(sums), soft_register(a), soft_register(b))

#endif
