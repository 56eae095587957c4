#include "families/common/grouped.h"

#include <math.h>

#include "families/common/modes.h"

enum { VECTOR_BYTES = 16 };

/* Real routers are less even than chance: a group's size strays by about this share of the mean as well. */
static const double SKEW = 0.25;

static bool has_strips(const twi_folded *folded) {
    return folded->grouping == TWI_BY_OFFSETS && folded->ragged != TWI_K;
}

twk_offsets twi_describe_offsets(const twi_folded *folded, int64_t strip) {
    const int64_t count = folded->group[TWI_G].size, length = folded->group[folded->ragged].size;
    return (twk_offsets){.stride = twi_grouped_stride(folded, TWI_G, TWK_OFFSETS),
                         .count = (twk_u32)count,
                         .lane_count = (twk_u32)twi_ceil_div(count, TWK_GROUP_LANES),
                         .length = (twk_u32)length,
                         .strip = twi_divisor(has_strips(folded) ? strip : length),
                         .empty_strips = !has_strips(folded)};
}

twk_tail twi_describe_tail(const twi_folded *folded) {
    if (!has_strips(folded) || folded->keeps_tail) return (twk_tail){0};
    const twi_group_id across = folded->ragged == TWI_M ? TWI_N : TWI_M;
    const int64_t bytes = (int64_t)tw_dtype_size(folded->dtype[TWK_E]), length = folded->group[across].size;
    const int64_t row_stride = twi_grouped_stride(folded, folded->ragged, TWK_E) * bytes;
    const int64_t stride = twi_grouped_stride(folded, across, TWK_E) * bytes;
    if (stride == bytes && (row_stride | length * bytes | folded->alignment[TWK_E]) % VECTOR_BYTES == 0)
        return (twk_tail){row_stride, VECTOR_BYTES, length * bytes / VECTOR_BYTES, VECTOR_BYTES, .is_vector = true};
    return (twk_tail){row_stride, stride, length, (twk_u32)bytes,
                      .is_transposed = twi_abs(row_stride) < twi_abs(stride)};
}

int64_t twi_most_strips(const twi_folded *folded, int64_t strip) {
    const int64_t count = folded->group[TWI_G].size;
    if (!has_strips(folded)) return count;
    const int64_t length = folded->group[folded->ragged].size, filled = twi_min(count, length);
    return filled + (length - filled) / strip;
}

static double likely_groups(const twi_folded *folded) {
    const double count = (double)folded->group[TWI_G].size;
    if (!has_strips(folded) || count <= 1) return count;
    return count * (1 - pow(1 - 1 / count, (double)folded->group[folded->ragged].size));
}

/* Sizes are taken to be spread evenly over an interval about their mean. */
double twi_likely_strips(const twi_folded *folded, int64_t strip) {
    const double groups = likely_groups(folded);
    if (!has_strips(folded) || groups == 0) return groups;
    const double mean = (double)folded->group[folded->ragged].size / groups / (double)strip;
    const double reach = fmin(mean, sqrt(3 * (mean / (double)strip + SKEW * SKEW * mean * mean)));
    const double low = mean - reach, high = mean + reach; /* the integral of ceil(x) up to each gives the average */
    const double below_low = ceil(low) * (low - (ceil(low) - 1) / 2);
    const double below_high = ceil(high) * (high - (ceil(high) - 1) / 2);
    return fmin(groups * (below_high - below_low) / (high - low), (double)twi_most_strips(folded, strip));
}

double twi_likely_bytes(const twi_folded *folded) {
    const double share = likely_groups(folded) / (double)twi_max(folded->group[TWI_G].size, 1);
    double bytes = 0;
    for (int t = 0; t <= TWK_E; t++)
        bytes += twi_tensor_bytes(folded, t) * (twi_grouped_stride(folded, TWI_G, t) ? share : 1);
    return bytes;
}
