#include "order.h"

#include <stdlib.h>
#include <string.h>

static enum { FORWARD, REVERSE, SHUFFLED } kind;
static uint64_t random_state;

void twe_order_reset(void) {
    const char *setting = getenv("TW_EMULATOR_ORDER");
    if (!setting) setting = "0";
    kind = strcmp(setting, "forward") == 0 ? FORWARD : strcmp(setting, "reverse") == 0 ? REVERSE : SHUFFLED;
    random_state = strtoull(setting, NULL, 10);
}

static uint64_t random_below(uint64_t limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX generator */
    return (random_state >> 24) % limit;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

twe_order twe_order_create(uint64_t count) {
    if (kind == FORWARD) return (twe_order){0, 1, count};
    if (kind == REVERSE) return (twe_order){count - 1, count - 1, count};
    uint64_t step = 1 + random_below(count);
    while (common_divisor(count, step) != 1) step--;
    return (twe_order){random_below(count), step, count};
}
