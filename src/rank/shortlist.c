#include "rank/shortlist.h"

#include "families/common/cost.h"

/* Fitted, so that the shortlists of random products hold the families' own picks. Bandwidths are multiples of a copy's
 * through the cache, and trips are memory's latencies. */
static const double LOAD_BANDWIDTH = 3.2, STORE_BANDWIDTH = 0.2, STEP_TRIPS = 0.2, SPLIT_TRIPS = 7.2, EXPOSED = 0.66;

/* The problem's sizes, and what a unit takes for a product, to load an element and to store one. */
typedef struct setting {
    double g, m, n, k, units;
    double product, load, store, latency;
} setting;

/* Without SSE4.1, ceil is a call. */
static double ceiling(double x) { return (double)(int64_t)(x + 0.99999); }

/* Waves of tiles, with K split among the units that would be idle. */
static double rough_seconds(const setting *s, const int tile[3]) {
    const double tiles = s->g * ceiling(s->m / tile[0]) * ceiling(s->n / tile[1]), steps = ceiling(s->k / tile[2]);
    const double area = (double)tile[0] * tile[1];
    const double step =
        tile[2] * twi_overlap(area * s->product, (tile[0] + tile[1]) * s->load, EXPOSED) + STEP_TRIPS * s->latency;
    const double whole = ceiling(tiles / s->units) * (steps * step + area * s->store);
    if (2 * tiles > s->units) return whole;
    const double slices = (double)(int64_t)(s->units / tiles);
    const double split = ceiling(steps / slices) * step + 2 * area * s->store + SPLIT_TRIPS * s->latency;
    return split < whole ? split : whole;
}

const tw_instance *twi_start_shortlist(twi_shortlist *list, const tw_instance *first, const tw_instance *end,
                                       const twi_folded *folded, const twi_target *target) {
    const double *figures = target->figures;
    const setting s = {
        .g = (double)folded->group[TWI_G].size,
        .m = (double)folded->group[TWI_M].size,
        .n = (double)folded->group[TWI_N].size,
        .k = (double)folded->group[TWI_K].size,
        .units = target->units,
        .product = 2 / figures[twi_rate_of(folded->compute)],
        .load = (double)twi_bytes_of(folded->compute, 1) / (LOAD_BANDWIDTH * figures[TWI_UNIT_CACHE_BANDWIDTH]),
        .store = (double)twi_bytes_of(folded->dtype[TWK_E], 1) / (STORE_BANDWIDTH * figures[TWI_UNIT_CACHE_BANDWIDTH]),
        .latency = figures[TWI_LATENCY_SECONDS]};
    const tw_instance *instance = first;
    for (list->count = 0; instance < end && instance->family == first->family && list->count < TWI_LONGEST_SHORTLIST;
         instance++) {
        if (!twi_may_serve(instance, folded)) continue;
        list->instances[list->count] = instance;
        list->seconds[list->count++] = (float)rough_seconds(&s, instance->tile);
    }
    return instance;
}

double twi_least_math_seconds(const twi_folded *folded, const twi_target *target) {
    return folded->op == TW_CONTRACTION
               ? twi_folded_flops(folded) / (target->units * target->figures[twi_rate_of(folded->compute)])
               : 0;
}

const tw_instance *twi_take_from_shortlist(twi_shortlist *list) {
    int best = 0;
    for (int i = 1; i < list->count; i++)
        if (list->seconds[i] < list->seconds[best]) best = i;
    const tw_instance *taken = list->instances[best];
    list->count--;
    list->instances[best] = list->instances[list->count];
    list->seconds[best] = list->seconds[list->count];
    return taken;
}
