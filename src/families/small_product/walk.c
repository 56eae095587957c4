#include "families/small_product/walk.h"

#include <string.h>

#include "families/common/modes.h"

/* The digit that takes `extent` steps of `scale` of this one's. */
static twi_small_digit scaled(const twi_small_digit *digit, int64_t scale, int64_t extent) {
    const twk_small_term *term = &digit->term;
    twi_small_digit result = {
        extent, {term->far * scale, term->near * (twk_u32)scale, term->edge * (twk_u32)scale}, {0}};
    for (int d = 0; d < TW_MAX_D; d++) result.d_stride[d] = digit->d_stride[d] * scale;
    return result;
}

void twi_small_add_digit(twi_small_digits *digits, const twi_small_digit *digit) {
    if (digit->extent == 1) return;
    if (digits->count > 0) {
        twi_small_digit *last = &digits->digit[digits->count - 1];
        const twi_small_digit next = scaled(last, last->extent, digit->extent);
        if (memcmp(&next, digit, sizeof next) == 0) {
            last->extent *= digit->extent;
            return;
        }
    }
    digits->digit[digits->count++] = *digit;
}

static void write_digit(twk_small_walk *walk, twk_i64 d_stride[][TWK_SMALL_DIGITS], const twi_small_digit *digit) {
    if (digit->extent == 1 || walk->digits++ >= TWK_SMALL_DIGITS) return;
    const int at = walk->digits - 1;
    walk->extent[at] = twi_divisor(digit->extent);
    walk->term[at] = digit->term;
    for (int d = 0; d_stride && d < TW_MAX_D; d++) d_stride[d][at] = digit->d_stride[d];
}

/* One digit is split between the threads and the steps. Its upper part comes last, so that the threads which it would
 * take past its end can simply stop sooner. */
bool twi_small_write_walk(const twi_small_digits *digits, int threads, twk_small_walk *walk,
                          twk_i64 d_stride[][TWK_SMALL_DIGITS]) {
    static const twi_small_digit none = {.extent = 1};
    int64_t inner = 1, outer = 1;
    int i = 0;
    for (; i < digits->count && inner * digits->digit[i].extent <= threads; i++) {
        write_digit(walk, d_stride, &digits->digit[i]);
        inner *= digits->digit[i].extent;
    }
    const twi_small_digit *split = i < digits->count ? &digits->digit[i++] : &none;
    const twi_small_digit lower = scaled(split, 1, twi_min(threads / inner, split->extent));
    const twi_small_digit upper = scaled(split, lower.extent, twi_ceil_div(split->extent, lower.extent));
    write_digit(walk, d_stride, &lower);
    walk->thread_digits = walk->digits;
    for (; i < digits->count; i++) {
        write_digit(walk, d_stride, &digits->digit[i]);
        outer *= digits->digit[i].extent;
    }
    write_digit(walk, d_stride, &upper);
    walk->threads = (twk_u32)(inner * lower.extent);
    walk->full_threads = (twk_u32)(inner * (split->extent - (upper.extent - 1) * lower.extent));
    walk->steps = (twk_u32)(outer * upper.extent);
    walk->fewer_steps = (twk_u32)(outer * (upper.extent - 1));
    return walk->digits <= TWK_SMALL_DIGITS;
}

double twi_small_wave_steps(const twk_small_walk *walk, int wave_size) {
    const int64_t full = twi_ceil_div(walk->full_threads, wave_size), all = twi_ceil_div(walk->threads, wave_size);
    return (double)(full * walk->steps + (all - full) * walk->fewer_steps);
}
