/* How the GPU reduction family sees a problem, and the ways that it can lay its threads over it. */
#ifndef TWI_FAMILIES_REDUCTION_LAYOUT_H
#define TWI_FAMILIES_REDUCTION_LAYOUT_H

#include "families/common/partial_sums.h"
#include "reduction/args.h"

/* The problem with its larger input as A. */
typedef struct twi_reduction_view {
    bool swap;
    int term; /* TWK_TERM_PRODUCT ... */
    int slots, vector;
    double bytes[TWK_TENSORS];

    /* E's modes and then K's, each with A's fastest first. A group with none has one of length 1. */
    twi_mode modes[TWK_REDUCTION_MODES];
    int first_k_mode, count;
    int fastest; /* the first of one group or the other: the vector's */
} twi_reduction_view;

typedef struct twi_reduction_layout {
    int slot_mode;
    int64_t places[TWK_REDUCTION_MODES]; /* what the slots and the vector leave of each mode */
    int64_t outputs, terms;              /* their products */
    int64_t lanes, teams;
} twi_reduction_layout;

static inline bool twi_keeps_mode(const twi_reduction_view *view, int mode) { return mode < view->first_k_mode; }

static inline int64_t twi_vector_count(const twi_reduction_view *view, int mode) {
    return view->modes[mode].length / (mode == view->fastest ? view->vector : 1);
}

bool twi_view_reduction(const tw_instance *instance, const twi_folded *folded, twi_reduction_view *view,
                        twi_reason *why);

/* The slots go along the best of E's modes, or of K's. Leaves `lanes` and `teams` to twi_set_lanes. */
void twi_lay_slots(const twi_reduction_view *view, bool keeps_slots, twi_reduction_layout *layout);
void twi_set_lanes(twi_reduction_layout *layout, int64_t lanes);

/* The results that each thread has. */
int twi_kept_values(const twi_reduction_view *view, const twi_reduction_layout *layout);

/* What it takes to make one step along K in every block, and what each block does besides. */
void twi_count_reduction(const tw_instance *instance, const twi_folded *folded, const twi_reduction_view *view,
                         const twi_reduction_layout *layout, twi_reduction_work *step, twi_reduction_work *block);

/* Whether E and the Ds can be moved as whole vectors. */
bool twi_stores_vectors(const tw_instance *instance, const twi_folded *folded, const twi_reduction_view *view);

#endif
