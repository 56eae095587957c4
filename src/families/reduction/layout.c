#include "families/reduction/layout.h"

/* A product whose inputs are each used more often than this, in sums longer than that, is a matrix product. */
enum { MOST_REUSES = 8, SHORT_SUM = 4 };

enum { LONG_RUN = 128 /* elements */, ALIGNED_PLACES = 32, MANY_PLACES = 1024 };

static bool find_term(const tw_instance *instance, const twi_folded *folded, twi_reduction_view *view,
                      twi_reason *why) {
    const int a = view->swap, b = !view->swap;
    const int a_op = a == TWK_A ? folded->a_op : folded->b_op, b_op = b == TWK_A ? folded->a_op : folded->b_op;
    const bool has_one_input = twi_is_scalar(folded, b);
    if (!twi_check_reduced_input(instance, folded, a, why)) return false;
    if (!has_one_input && !twi_check_reduced_input(instance, folded, b, why)) return false;
    for (int t = TWK_A; t <= TWK_B; t++)
        if (!twi_holds_input(folded, t))
            return twi_decline(why, "%s would have to be rounded", twi_input_name(folded, t));
    if (b_op != TWK_IDENTITY || (a_op != TWK_IDENTITY && (!has_one_input || twi_is_complex(folded->compute))))
        return twi_decline(why, "only a real input that is reduced by itself may have an element op");
    const bool may_round = a_op == TWK_SQUARE || (a_op == TWK_ABS && twi_is_integer(folded->compute));
    if (may_round && folded->compute != twi_accumulator(folded->compute))
        return twi_decline(why, "the element op's results would have to be rounded to %s",
                           tw_dtype_name(folded->compute));
    view->term = !has_one_input ? TWK_TERM_PRODUCT : twi_compares(folded) ? TWK_TERM_COMPARED : TWK_TERM_MAPPED;
    return true;
}

static void append_sorted(twi_reduction_view *view, const twi_mode *modes, int count, int leader) {
    twi_mode *to = view->modes + view->count;
    *to = (twi_mode){.length = 1};
    for (int i = 0; i < count; i++) {
        to[i] = modes[i];
        for (int t = TWK_A; t <= TWK_B; t++) to[i].stride[t] = modes[i].stride[t ^ view->swap];
    }
    twi_sort_modes(to, count, leader);
    view->count += (int)twi_max(count, 1);
}

static bool has_aligned_vectors(const twi_folded *folded, const twi_reduction_view *view, int tensor) {
    const int own = tensor <= TWK_B ? tensor ^ view->swap : tensor;
    bool aligned = view->modes[view->fastest].stride[tensor] == 1 &&
                   folded->alignment[own] >= twi_bytes_of(folded->dtype[own], view->vector);
    for (int i = 0; i < view->count; i++)
        aligned &= i == view->fastest || view->modes[i].stride[tensor] % view->vector == 0;
    return aligned;
}

static bool check_vectors(const twi_folded *folded, twi_reduction_view *view, twi_reason *why) {
    const twi_mode *along = &view->modes[view->fastest];
    if (view->term == TWK_TERM_PRODUCT && along->stride[TWK_B] == 0) view->term = TWK_TERM_BROADCAST;
    for (int t = TWK_A; t <= (view->term == TWK_TERM_PRODUCT ? TWK_B : TWK_A); t++)
        if (!has_aligned_vectors(folded, view, t))
            return twi_decline(why, "%s has no contiguous rows that are aligned to %d elements",
                               twi_input_name(folded, t ^ view->swap), view->vector);
    const bool may_have_tail = !twi_keeps_mode(view, view->fastest) && view->count == view->first_k_mode + 1;
    return along->length % view->vector == 0 || (may_have_tail && along->length > view->vector) ||
           twi_decline(why, "rows of %" PRId64 " elements are not whole vectors of %d", along->length, view->vector);
}

bool twi_view_reduction(const tw_instance *instance, const twi_folded *folded, twi_reduction_view *view,
                        twi_reason *why) {
    const twi_group *k = &folded->group[TWI_K];
    if (k->size > SHORT_SUM && twi_min(folded->group[TWI_M].size, folded->group[TWI_N].size) > MOST_REUSES)
        return twi_decline(why, "m and n are both more than %d, which makes it a matrix product", MOST_REUSES);
    if (k->size == 0) return twi_decline(why, "the sum is empty");
    if (twi_max(k->first, 1) + twi_max(k->count, 1) > TWK_REDUCTION_MODES)
        return twi_decline(why, "there are more than %d modes", TWK_REDUCTION_MODES);
    for (int t = 0; t < TWK_TENSORS; t++) view->bytes[t] = twi_tensor_bytes(folded, t);
    view->swap = twi_elements(folded, TWK_B) > twi_elements(folded, TWK_A);
    if (!find_term(instance, folded, view, why)) return false;
    view->slots = instance->tile[0];
    view->vector = instance->tile[2];

    const bool e_leads = twi_elements(folded, TWK_E) > twi_elements(folded, view->swap);
    view->count = 0;
    append_sorted(view, folded->modes, k->first, e_leads ? TWK_E : TWK_A);
    view->first_k_mode = view->count;
    append_sorted(view, twi_modes(folded, TWI_K), k->count, TWK_A);
    const uint64_t kept_stride = (uint64_t)twi_abs(view->modes[0].stride[TWK_A]) - 1;
    const uint64_t k_stride = (uint64_t)twi_abs(view->modes[view->first_k_mode].stride[TWK_A]) - 1;
    view->fastest = k_stride < kept_stride && !e_leads ? view->first_k_mode : 0;
    return view->vector == 1 || check_vectors(folded, view, why);
}

/* The share of the slots that a mode fills, less if it would cut short the runs that neighbouring threads load. */
static double merit_for_slots(const twi_reduction_view *view, int mode) {
    const int64_t length = twi_vector_count(view, mode), places = twi_ceil_div(length, view->slots);
    const bool cuts_runs = (mode == 0 || mode == view->first_k_mode) && places * view->vector < LONG_RUN;
    return (double)length / (double)(places * view->slots) * (cuts_runs ? 0.7 : 1);
}

void twi_lay_slots(const twi_reduction_view *view, bool keeps_slots, twi_reduction_layout *layout) {
    const int first = keeps_slots ? 0 : view->first_k_mode, end = keeps_slots ? view->first_k_mode : view->count;
    layout->slot_mode = first;
    for (int mode = first + 1; mode < end; mode++)
        if (merit_for_slots(view, mode) >= merit_for_slots(view, layout->slot_mode)) layout->slot_mode = mode;
    layout->outputs = layout->terms = 1;
    for (int mode = 0; mode < view->count; mode++) {
        int64_t places = twi_vector_count(view, mode);
        if (mode == layout->slot_mode) places = twi_ceil_div(places, view->slots);
        if (mode == layout->slot_mode && places > MANY_PLACES && view->slots > 1)
            places = twi_round_up(places, ALIGNED_PLACES);
        layout->places[mode] = places;
        *(twi_keeps_mode(view, mode) ? &layout->outputs : &layout->terms) *= places;
    }
}

void twi_set_lanes(twi_reduction_layout *layout, int64_t lanes) {
    layout->lanes = lanes;
    layout->teams = twi_min(TWK_REDUCTION_THREADS / lanes, layout->outputs);
}

int twi_kept_values(const twi_reduction_view *view, const twi_reduction_layout *layout) {
    return (twi_keeps_mode(view, layout->slot_mode) ? view->slots : 1) *
           (twi_keeps_mode(view, view->fastest) ? view->vector : 1);
}

bool twi_stores_vectors(const tw_instance *instance, const twi_folded *folded, const twi_reduction_view *view) {
    const tw_dtype dtype = (tw_dtype)twi_traits(instance)->dtype;
    bool fits = view->vector > 1 && twi_keeps_mode(view, view->fastest) && twi_dtypes[dtype].kind == TWI_FLOAT;
    for (int t = TWK_D0; fits && t <= TWK_E; t++)
        if (view->modes[view->fastest].stride[t] != 0)
            fits = folded->dtype[t] == dtype && has_aligned_vectors(folded, view, t);
    return fits;
}
