/* Up to 16 bytes in registers: one element, or a vector of them, from the low end of a twk_u32x4. Every size, lane and
 * type that is passed here must be a constant, so that nothing is indexed at run time. */
#ifndef TWK_COMMON_LANES_H
#define TWK_COMMON_LANES_H

#include "common/convert.h"
#include "common/gpu.h"

TWK_FN twk_u32x4 twk_words(twk_u32 w0, twk_u32 w1, twk_u32 w2, twk_u32 w3) {
    twk_u32x4 words;
    words[0] = w0;
    words[1] = w1;
    words[2] = w2;
    words[3] = w3;
    return words;
}

TWK_FN twk_u32x4 twk_word(twk_u32 word) { return twk_words(word, 0, 0, 0); }

/* One access, aligned to its size. */
TWK_FN twk_u32x4 twk_load_lanes(const void *from, int bytes) {
    if (bytes == 1) return twk_word(*(const twk_u8 *)from);
    if (bytes == 2) return twk_word(*(const twk_u16 *)from);
    if (bytes == 4) return twk_word(*(const twk_any_u32 *)from);
    if (bytes == 16) return *(const twk_u32x4 *)from;
    const twk_u32x2 pair = *(const twk_u32x2 *)from;
    return twk_words(pair[0], pair[1], 0, 0);
}

TWK_FN void twk_store_lanes(void *to, int bytes, twk_u32x4 lanes) {
    twk_u32x2 pair;
    pair[0] = lanes[0];
    pair[1] = lanes[1];
    if (bytes == 1) *(twk_u8 *)to = (twk_u8)lanes[0];
    else if (bytes == 2) *(twk_u16 *)to = (twk_u16)lanes[0];
    else if (bytes == 4) *(twk_any_u32 *)to = lanes[0];
    else if (bytes == 8) *(twk_u32x2 *)to = pair;
    else *(twk_u32x4 *)to = lanes;
}

TWK_FN twk_u32x4 twk_lane(twk_u32x4 lanes, int lane, int bytes) {
    if (bytes < 4) return twk_word(lanes[lane * bytes / 4] >> (lane * bytes % 4 * 8) & ((1U << 8 * bytes) - 1));
    if (bytes == 4) return twk_word(lanes[lane]);
    return bytes == 8 ? twk_words(lanes[2 * lane], lanes[2 * lane + 1], 0, 0) : lanes;
}

/* The lane must be zero beforehand. */
TWK_FN twk_u32x4 twk_with_lane(twk_u32x4 lanes, int lane, int bytes, twk_u32x4 element) {
    TWK_UNROLL
    for (int w = 0; w < (bytes + 3) / 4; w++) lanes[lane * bytes / 4 + w] |= element[w] << (lane * bytes % 4 * 8);
    return lanes;
}

/* Picks four of the eight bytes of `low` and `high`: one for each hexadecimal digit of `picks`. */
TWK_FN twk_u32 twk_pick_bytes(twk_u32 low, twk_u32 high, twk_u32 picks) {
#ifdef TWK_CUDA
    return __byte_perm(low, high, picks);
#else
    const twk_u32 pairs = (picks | picks << 8) & 0x00ff00ffU;
    return __builtin_amdgcn_perm(high, low, (pairs | pairs << 4) & 0x0f0f0f0fU);
#endif
}

TWK_FN twk_u32 twk_choose(bool second, twk_u32 a, twk_u32 b) { return second ? b : a; }
TWK_FN twk_u32 twk_funnel(twk_u32 low, twk_u32 high, twk_u32 bits) {
    return (twk_u32)(((twk_u64)high << 32 | low) >> bits);
}

/* The vector that starts `shift` bytes, a run-time value, into two that follow each other. */
TWK_FN twk_u32x4 twk_shift_lanes(twk_u32x4 low, twk_u32x4 high, int bytes, twk_u32 shift) {
    const int count = bytes / 4;
    twk_u32 words[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    TWK_UNROLL
    for (int w = 0; w < count; w++) {
        words[w] = low[w];
        words[count + w] = high[w];
    }
    TWK_UNROLL
    for (int w = 0; w < 6; w++) words[w] = twk_choose(bytes > 8 && (shift & 8), words[w], words[w + 2]);
    TWK_UNROLL
    for (int w = 0; w < 5; w++) words[w] = twk_choose(bytes > 4 && (shift & 4), words[w], words[w + 1]);
    TWK_UNROLL
    for (int w = 0; w < count; w++) low[w] = twk_funnel(words[w], words[w + 1], (shift & 3) * 8);
    return low;
}

/* An element as a number of each arithmetic type, and back. */

TWK_FN double twk_join_f64(twk_u32 low, twk_u32 high) { return twk_f64_from_bits((twk_u64)high << 32 | low); }

TWK_FN float twk_value_f32(twk_u32x4 element, int dtype) { return twk_decode(element[0], dtype); }
TWK_FN twk_u32x4 twk_element_f32(float x, int dtype) { return twk_word(twk_encode(x, dtype)); }

TWK_FN double twk_value_f64(twk_u32x4 element, int dtype) {
    return dtype == TWK_F64 ? twk_join_f64(element[0], element[1]) : twk_decode_f64(element[0], dtype);
}
TWK_FN twk_u32x4 twk_element_f64(double x, int dtype) {
    if (dtype != TWK_F64) return twk_word(twk_encode_f64(x, dtype));
    return twk_words((twk_u32)twk_f64_bits(x), (twk_u32)(twk_f64_bits(x) >> 32), 0, 0);
}

TWK_FN twk_i32 twk_value_i32(twk_u32x4 element, int dtype) {
    return dtype == TWK_I8 ? (twk_i8)element[0] : (twk_i32)element[0];
}
TWK_FN twk_u32x4 twk_element_i32(twk_i32 x, int dtype) {
    return twk_word(dtype == TWK_I8 ? (twk_u8)twk_i32_to_i8(x) : (twk_u32)x);
}

/* Complex arithmetic is only for tensors of its own type. */

TWK_FN twk_c64 twk_value_c64(twk_u32x4 element, int) {
    return twk_make_c64(twk_f32_from_bits(element[0]), twk_f32_from_bits(element[1]));
}
TWK_FN twk_u32x4 twk_element_c64(twk_c64 z, int) { return twk_words(twk_f32_bits(z.re), twk_f32_bits(z.im), 0, 0); }

TWK_FN twk_c128 twk_value_c128(twk_u32x4 element, int) {
    return twk_make_c128(twk_join_f64(element[0], element[1]), twk_join_f64(element[2], element[3]));
}
TWK_FN twk_u32x4 twk_element_c128(twk_c128 z, int) {
    return twk_with_lane(twk_element_f64(z.re, TWK_F64), 1, 8, twk_element_f64(z.im, TWK_F64));
}

#endif
