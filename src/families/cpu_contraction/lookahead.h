/* Lists the memory that the next slab will use, for the kernel to prefetch while it works on this one. */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_LOOKAHEAD_H
#define TWI_FAMILIES_CPU_CONTRACTION_LOOKAHEAD_H

#include "cpu_contraction/args.h"

enum { TWI_CPU_MAX_SPANS = 640, TWI_CPU_NEVER = 1 << 30 /* as a period */ };

typedef struct twi_cpu_lookahead {
    int count;
    twk_i64 lines;
    twk_cpu_span spans[TWI_CPU_MAX_SPANS];
} twi_cpu_lookahead;

/* Adds the view's contiguous runs, as far as there is room. A view that has none is left to the hardware. */
void twi_cpu_look_at(twi_cpu_lookahead *lookahead, const twk_cpu_view *view);

/* Spreads the list over a kernel's `steps` along K, in all its tiles. */
void twi_cpu_pace(const twi_cpu_lookahead *lookahead, twk_i64 steps, twk_cpu_prefetch *prefetch);

#endif
