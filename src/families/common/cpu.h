/* What the CPU's contraction families share. */
#ifndef TWI_FAMILIES_COMMON_CPU_H
#define TWI_FAMILIES_COMMON_CPU_H

#include <string.h>

#include "base/dtype.h"
#include "common/convert.h"
#include "families/common/cost.h"
#include "fold/fold.h"

/* The blocks of K of a batch-invariant problem. */
enum { TWI_INVARIANT_DEPTH = 256, TWI_INVARIANT_TILES_DEPTH = 1024 };

typedef struct twi_cpu_range {
    int64_t first, end;
} twi_cpu_range;

/* One of `count` nearly equal ranges that make up `total`. */
static inline twi_cpu_range twi_cpu_even_range(int64_t total, int index, int count) {
    const int64_t each = total / count;
    const int64_t extra = total % count;
    const int64_t first = each * index + twi_min(index, extra);
    return (twi_cpu_range){first, first + each + (index < extra)};
}

/* Whether a kernel that reads `dtype` can use the input where it lies. */
static inline bool twi_cpu_is_as_stored(const twi_folded *folded, int tensor, int dtype) {
    const int op = tensor == TWK_A ? folded->a_op : folded->b_op;
    const bool is_rounded = (int)folded->compute != dtype && twk_dtype_bytes(folded->compute) < twk_dtype_bytes(dtype);
    return (int)folded->dtype[tensor] == dtype && op == TWK_IDENTITY && !(folded->conjugate >> tensor & 1) &&
           !is_rounded;
}

/* Whether the processor has wider vectors than the instance uses. The amx arch has only tile kernels, and leaves all
 * other work to avx512. */
static inline bool twi_cpu_has_wider_vectors(const struct tw_instance *instance, const twi_target *target) {
    return instance->arch != target->best_built &&
           (strcmp(target->best_built->name, "amx") != 0 || strcmp(instance->arch->name, "avx512") != 0);
}

/* Fitted: how many times as long as the other types an 8-bit float takes to convert. */
static inline double twi_cpu_conversion_factor(int dtype) { return twi_is_byte_float((tw_dtype)dtype) ? 1.5 : 1; }

/* The bytes that one thread gets in a second from the last-level cache. Fitted: twice what a copy moves. */
static inline double twi_cpu_cache_rate(const twi_target *target) {
    return 2 * target->figures[TWI_UNIT_CACHE_BANDWIDTH];
}

/* Likewise from wherever a problem of this size lies. */
static inline double twi_cpu_fetch_rate(const twi_target *target, int threads, double bytes) {
    const double usable_share = 0.6;
    if (bytes < usable_share * (double)target->cache_bytes) return twi_cpu_cache_rate(target);
    const double own = target->figures[TWI_UNIT_MEMORY_BANDWIDTH];
    const double share = target->figures[TWI_MEMORY_BANDWIDTH] / threads;
    return TWI_CPU_MEMORY_GAIN * (own < share ? own : share);
}

#endif
