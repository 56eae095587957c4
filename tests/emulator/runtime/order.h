/* The order in which blocks, waves and lanes take their turns, as TW_EMULATOR_ORDER sets it: "forward", "reverse" or
 * the seed of a shuffle. A right kernel gives the same result in each. */
#ifndef TWE_ORDER_H
#define TWE_ORDER_H

#include <stdint.h>

/* Visits 0 to count - 1 once each. */
typedef struct twe_order {
    uint64_t next, step, count;
} twe_order;

/* Reads the setting. Call it before each launch. */
void twe_order_reset(void);

twe_order twe_order_create(uint64_t count);

static inline uint64_t twe_order_take(twe_order *order) {
    const uint64_t taken = order->next;
    order->next += order->step;
    if (order->next >= order->count) order->next -= order->count;
    return taken;
}

#endif
