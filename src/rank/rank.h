/* The ways to run a folded problem, by the cost model. */
#ifndef TWI_RANK_RANK_H
#define TWI_RANK_RANK_H

#include "registry/registry.h"
#include "route/route.h"

/* What the caller's options ask for. */
typedef struct twi_request {
    tw_device *device;
    twi_target target;
    size_t workspace_limit;
    size_t alignment;
    bool nondeterministic;
    bool general_only;
    bool is_quick;                /* twi_rank_best may pass over candidates that are unlikely to gain much */
    const tw_instance *instance;  /* if set, no other is the main step */
    const twi_family *family;     /* if set, no other family's is, in a quick ranking */
    uint64_t sum_order;           /* of a batch-invariant step, while that is ranked */
    struct twi_candidate *barred; /* those found faulty, which are never ranked */
    size_t barred_count;
} twi_request;

typedef struct twi_candidate {
    const tw_instance *instance;
    unsigned route;
    unsigned order; /* in which it was found: it settles ties */
    twi_choice choice;
    size_t workspace_bytes; /* for the whole route, as the caller must give it */
    double seconds;         /* estimated, for the whole route */
} twi_candidate;

/* Whether they differ at most in their choices. */
static inline bool twi_is_same_way(const twi_candidate *x, const twi_candidate *y) {
    return x->instance == y->instance && x->route == y->route;
}

enum { TWI_CHOICE_TEXT_BYTES = 160 };

/* Reads the public options, whose defaults it fills in. */
tw_status twi_read_request(tw_device *device, const tw_plan_options *given, tw_plan_options *options,
                           twi_request *request);

/* The cost model's pick, or an error that says why there is none. */
tw_status twi_rank_best(const twi_request *request, const twi_folded *folded, twi_candidate *best);

/* The same among those with no route; false if there is none. */
bool twi_rank_direct(const twi_request *request, const twi_folded *folded, twi_candidate *best);

/* The best on the route of `usual`, with its instance or, on a GPU, with one of its family. False if there is none, or
 * if that takes so long that more ranking would pay. */
bool twi_rank_like(const twi_request *request, const twi_folded *folded, const twi_candidate *usual,
                   twi_candidate *best);

/* Every candidate, best first, in memory that the caller frees. There is at least one. */
tw_status twi_rank_all(const twi_request *request, const twi_folded *folded, twi_candidate **candidates, size_t *count);

/* The candidate of this instance that twi_format_choice gives as `choice`; or, if that is null, its best one that
 * repacks nothing. */
tw_status twi_find_candidate(const twi_request *request, const twi_folded *folded, const tw_instance *instance,
                             const char *choice, twi_candidate *candidate);

/* Builds a candidate's route with an instance and a choice for every step. */
bool twi_expand_candidate(const twi_request *request, const twi_folded *folded, const twi_candidate *candidate,
                          twi_route *route);

/* The choices of a step's instance that the request allows, given the route's own share of the workspace. */
int twi_step_choices(const twi_request *request, const twi_folded *folded, const tw_instance *instance,
                     size_t scratch_bytes, twi_choice choices[TWI_MAX_CHOICES]);

/* Gives a candidate that was picked for another size its choice for this one: the same values where they are still
 * offered, unless the model's are clearly better. False if its instance has no way to run. */
bool twi_adapt_choice(const twi_request *request, const twi_folded *folded, size_t scratch_bytes,
                      twi_candidate *candidate);

bool twi_is_barred(const twi_request *request, const tw_instance *instance, unsigned route, const twi_choice *choice);

/* "split_k=4 route=pack_a". */
void twi_format_choice(const twi_candidate *candidate, char text[TWI_CHOICE_TEXT_BYTES]);

/* Reads that back into a candidate that has only its instance. */
bool twi_parse_choice(const char *text, twi_candidate *candidate);

#endif
