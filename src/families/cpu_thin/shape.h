/* The modes that one box has more than a step of, and lists of offsets along them. */
#ifndef TWI_FAMILIES_CPU_THIN_SHAPE_H
#define TWI_FAMILIES_CPU_THIN_SHAPE_H

#include "families/cpu_thin/box.h"

/* A layout is a tensor's own, by its id, or one of these. */
enum { TWI_THIN_LEFT = TWK_TENSORS, TWI_THIN_RIGHT, TWI_THIN_OUT, TWI_THIN_DENSE, TWI_THIN_LAYOUTS };

typedef struct twi_thin_side {
    int32_t extent;
    int32_t stride[TWI_THIN_LAYOUTS];
} twi_thin_side;

typedef struct twi_thin_shape {
    int count;
    int lane_count; /* the lanes' modes come first */
    int lanes;      /* the product of their extents */
    twi_thin_side sides[TWI_MAX_FOLDED_MODES];
} twi_thin_shape;

/* Room for lists. Those that do not fit are counted and left out, so a pool with no room serves the cost model. */
typedef struct twi_thin_pool {
    int32_t *entries;
    int64_t used, capacity;
} twi_thin_pool;

static inline int32_t *twi_thin_take(twi_thin_pool *pool, int64_t count) {
    pool->used += count;
    if (pool->used > pool->capacity) return NULL;
    int32_t *list = pool->entries + pool->used - count;
    list[0] = 0;
    return list;
}

/* Repeats a list of `count` offsets along one more mode. */
static inline void twi_thin_extend(int32_t *list, int count, int extent, int32_t stride) {
    if (list && count == 1)
        for (int i = 1; i < extent; i++) list[i] = list[0] + i * stride;
    for (int i = 1; list && count > 1 && i < extent; i++)
        for (int j = 0; j < count; j++) list[i * count + j] = list[j] + i * stride;
}

/* One part of the work on a box, and how often its kernel asks for lines of the next one. */
typedef struct twi_thin_effort {
    double cycles, ticks;
} twi_thin_effort;

#endif
