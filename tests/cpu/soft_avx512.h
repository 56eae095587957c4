/* The AVX-512 instructions that AMX kernels pack and store with, in plain C, after the pseudocode in Intel's manual. */
#ifndef TW_TESTS_SOFT_AVX512_H
#define TW_TESTS_SOFT_AVX512_H

#include <immintrin.h>
#include <stdint.h>
#include <string.h>

typedef union soft_vector {
    __m128i xmm;
    __m256i ymm;
    __m512i zmm;
    __m512 floats;
    int8_t i8[64];
    uint8_t u8[64];
    uint16_t u16[32];
    int32_t i32[16];
    uint32_t u32[16];
    float f32[16];
} soft_vector;

#define SOFT_FN static __attribute__((noinline, unused))

/* Lanes that the mask leaves out are not touched, so the sanitizers see what the processor would. */
SOFT_FN void soft_copy_lanes(void *to, const void *from, uint64_t mask, size_t lanes, size_t bytes) {
    for (size_t i = 0; i < lanes; i++)
        if (mask >> i & 1) memcpy((char *)to + i * bytes, (const char *)from + i * bytes, bytes);
}

SOFT_FN soft_vector soft_masked_load(const void *from, uint64_t mask, size_t lanes, size_t bytes) {
    soft_vector x = {.u8 = {0}};
    soft_copy_lanes(&x, from, mask, lanes, bytes);
    return x;
}

SOFT_FN soft_vector soft_load_into(soft_vector x, const void *from, uint64_t mask) {
    soft_copy_lanes(&x, from, mask, 64, 1);
    return x;
}

/* Defines a function whose 16 results each come from the same lane of `x`. */
#define SOFT_BY_LANE(name, lanes, value)                   \
    SOFT_FN soft_vector name(soft_vector x) {              \
        soft_vector y = {.u8 = {0}};                       \
        for (int i = 0; i < 16; i++) y.lanes[i] = (value); \
        return y;                                          \
    }

SOFT_BY_LANE(soft_from_u16, u32, x.u16[i])
SOFT_BY_LANE(soft_from_u8, u32, x.u8[i])
SOFT_BY_LANE(soft_from_i8, i32, (int32_t)x.i8[i])
SOFT_BY_LANE(soft_from_f16, f32, _cvtsh_ss(x.u16[i]))
SOFT_BY_LANE(soft_to_f16, u16, _cvtss_sh(x.f32[i], _MM_FROUND_TO_NEAREST_INT))
SOFT_BY_LANE(soft_to_bf16, u16, (uint16_t)((x.u32[i] + 0x7fff + (x.u32[i] >> 16 & 1)) >> 16))
SOFT_BY_LANE(soft_to_i8, i8, (int8_t)(x.i32[i] < INT8_MIN ? INT8_MIN : (x.i32[i] > INT8_MAX ? INT8_MAX : x.i32[i])))

/* Interleaves the low or the high halves of each 16 bytes. */
SOFT_FN __m512i soft_zip(__m512i first, __m512i second, size_t bytes, size_t half) {
    const soft_vector from[2] = {{.zmm = first}, {.zmm = second}};
    soft_vector y;
    for (size_t i = 0; i < 64; i++) {
        const size_t lane = i % 16 / bytes;
        y.u8[i] = from[lane % 2].u8[i / 16 * 16 + half * 8 + lane / 2 * bytes + i % bytes];
    }
    return y.zmm;
}

SOFT_FN __m512 soft_permute(__m512i places, __m512 values) {
    const soft_vector place = {.zmm = places}, x = {.floats = values};
    soft_vector y;
    for (int i = 0; i < 16; i++) y.u32[i] = x.u32[place.u32[i] % 16];
    return y.floats;
}

SOFT_FN __m512i soft_two_to_bf16(__m512 high, __m512 low) {
    soft_vector y = soft_to_bf16((soft_vector){.floats = low});
    const soft_vector second = soft_to_bf16((soft_vector){.floats = high});
    memcpy(y.u16 + 16, second.u16, sizeof second.ymm);
    return y.zmm;
}

typedef uint32_t soft_words __attribute__((vector_size(64)));

#undef _mm512_cvtps_ph
#undef _mm512_slli_epi32
#undef _mm512_srli_epi32
#define _mm_maskz_loadu_epi8(mask, from) soft_masked_load(from, mask, 16, 1).xmm
#define _mm256_maskz_loadu_epi16(mask, from) soft_masked_load(from, mask, 16, 2).ymm
#define _mm512_maskz_loadu_epi8(mask, from) soft_masked_load(from, mask, 64, 1).zmm
#define _mm512_mask_loadu_epi8(x, mask, from) soft_load_into((soft_vector){.zmm = (x)}, from, mask).zmm
#define _mm512_maskz_loadu_ps(mask, from) soft_masked_load(from, mask, 16, 4).floats
#define _mm_mask_storeu_epi8(to, mask, x) soft_copy_lanes(to, &(soft_vector){.xmm = (x)}, mask, 16, 1)
#define _mm256_mask_storeu_epi16(to, mask, x) soft_copy_lanes(to, &(soft_vector){.ymm = (x)}, mask, 16, 2)
#define _mm512_mask_storeu_ps(to, mask, x) soft_copy_lanes(to, &(soft_vector){.floats = (x)}, mask, 16, 4)
#define _mm512_cvtepu16_epi32(x) soft_from_u16((soft_vector){.ymm = (x)}).zmm
#define _mm512_cvtepu8_epi32(x) soft_from_u8((soft_vector){.xmm = (x)}).zmm
#define _mm512_cvtepi8_epi32(x) soft_from_i8((soft_vector){.xmm = (x)}).zmm
#define _mm512_cvtph_ps(x) soft_from_f16((soft_vector){.ymm = (x)}).floats
#define _mm512_cvtps_ph(x, rounding) soft_to_f16((soft_vector){.floats = (x)}).ymm
#define _mm512_cvtneps_pbh(x) soft_to_bf16((soft_vector){.floats = (x)}).ymm
#define _mm512_cvtne2ps_pbh(high, low) soft_two_to_bf16(high, low)
#define _mm512_permutexvar_ps(places, x) soft_permute(places, x)
#define _mm512_cvtsepi32_epi8(x) soft_to_i8((soft_vector){.zmm = (x)}).xmm
#define _mm512_unpacklo_epi8(x, y) soft_zip(x, y, 1, 0)
#define _mm512_unpackhi_epi8(x, y) soft_zip(x, y, 1, 1)
#define _mm512_unpacklo_epi16(x, y) soft_zip(x, y, 2, 0)
#define _mm512_unpackhi_epi16(x, y) soft_zip(x, y, 2, 1)
#define _mm512_or_si512(x, y) ((x) | (y))
#define _mm512_slli_epi32(x, bits) ((__m512i)((soft_words)(x) << (bits)))
#define _mm512_srli_epi32(x, bits) ((__m512i)((soft_words)(x) >> (bits)))

#endif
