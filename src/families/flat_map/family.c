/* The host side of the GPU maps that walk E in its own order. */
#include "base/arith.h"
#include "families/common/map_cost.h"
#include "flat_map/args.h"

enum {
    MAX_INDEX = 0x7ff00000, /* leaves room for the last block's idle slots */
    ALIGNED_SLOT_INSTRUCTIONS = 25,
    RAGGED_SLOT_INSTRUCTIONS = 80,
    COMPUTING_LANE_INSTRUCTIONS = 4,
    GATHERED_LANE_INSTRUCTIONS = 10,
    TWO_ROWS_SLOT_INSTRUCTIONS = 20, /* and for each lane: */
    TWO_VALUES_LANE_INSTRUCTIONS = 2,
    TWO_ROWS_LANE_INSTRUCTIONS = 5,
    LONG_ROW_VECTORS = 128,
    RUN_SCATTER_BYTES = 6,   /* for each run of a lead, whose neighbours are read long before or after it */
    SHIFTED_ROW_VECTORS = 32 /* a wave that meets the end of an input's row gathers that vector, and the rest wait */
};

typedef struct flat_state {
    twk_flat_map_args args;
    int entry_point;
    twi_dispatch dispatch;
} flat_state;

static bool jumps_at(const twi_box *box, int tensor, int mode) {
    const twi_box_mode *inner = &box->modes[mode - 1];
    return box->modes[mode].stride[tensor] != inner->stride[tensor] * inner->length;
}

/* How many indices pass before the tensor's offset jumps. */
static int64_t row_length(const twi_box *box, int tensor) {
    int64_t length = box->modes[0].length;
    for (int i = 1; i < box->count && !jumps_at(box, tensor, i); i++) length *= box->modes[i].length;
    return length;
}

static bool rows_are_aligned(const twi_box *box, const twi_folded *folded, int tensor, int64_t lanes) {
    for (int i = 1; i < box->count; i++)
        if (jumps_at(box, tensor, i) && box->modes[i].stride[tensor] % lanes) return false;
    return folded->alignment[twi_map_tensor(tensor)] >= lanes * box->bytes[tensor];
}

static bool has_whole_vectors(const twi_box *box, const twi_folded *folded, int tensor, int64_t lanes) {
    if (!box->bytes[tensor]) return true;
    const int64_t stride = box->modes[0].stride[tensor];
    if (row_length(box, tensor) % lanes) return false;
    return stride == 0 || (stride == 1 && rows_are_aligned(box, folded, tensor, lanes));
}

static bool is_aligned(const twi_box *box, const twi_folded *folded, int64_t lanes) {
    for (int t = 0; t < TWK_MAP_TENSORS; t++)
        if (!has_whole_vectors(box, folded, t, lanes)) return false;
    return true;
}

/* Whether the tensor is aligned vectors, but perhaps for a few elements at its very end. */
static bool is_vectors(const twi_box *box, const twi_folded *folded, int tensor, int64_t lanes) {
    const int64_t length = row_length(box, tensor);
    return box->modes[0].stride[tensor] == 1 && length >= lanes && rows_are_aligned(box, folded, tensor, lanes) &&
           (length % lanes == 0 || length == folded->group[TWI_G].size);
}

static int source_of(const twi_box *box, const twi_folded *folded, int input, int64_t lanes) {
    const int64_t stride = box->modes[0].stride[input];
    if (is_vectors(box, folded, input, lanes)) return TWK_FLAT_VECTOR;
    if (row_length(box, input) < lanes - 1 || (stride != 0 && stride != 1)) return TWK_FLAT_ELEMENTS;
    return stride == 0 ? TWK_FLAT_TWO_VALUES : TWK_FLAT_TWO_ROWS;
}

/* The gathering kernel loads a misaligned row an element at a time, so long ones are left to the ragged kernel. */
static int entry_point(const twi_box *box, const twi_folded *folded, int64_t lanes) {
    if (is_aligned(box, folded, lanes)) return TWK_FLAT_ALIGNED;
    if (!is_vectors(box, folded, TWK_MAP_E, lanes)) return TWK_FLAT_RAGGED;
    for (int t = TWK_MAP_A; t <= TWK_MAP_B; t++)
        if (box->bytes[t] && source_of(box, folded, t, lanes) == TWK_FLAT_TWO_ROWS &&
            row_length(box, t) >= LONG_ROW_VECTORS * lanes &&
            twi_elements(folded, twi_map_tensor(t)) == folded->group[TWI_G].size)
            return TWK_FLAT_RAGGED;
    return TWK_FLAT_GATHERING;
}

static int64_t row_slots(const twi_box *box, const twi_folded *folded, int64_t lanes) {
    const int64_t length = row_length(box, TWK_MAP_E);
    const int64_t singles = length % lanes + (rows_are_aligned(box, folded, TWK_MAP_E, lanes) ? 0 : lanes);
    return length / lanes + twi_min(singles, length);
}

static int64_t count_slots(const twi_box *box, const twi_folded *folded, int64_t lanes) {
    return folded->group[TWI_G].size / row_length(box, TWK_MAP_E) * row_slots(box, folded, lanes);
}

static bool fits_indices(const twi_box *box, const twi_folded *folded, int tensor, twi_reason *why) {
    const twi_offset_range span = twi_map_span(folded, tensor);
    if (span.highest > MAX_INDEX || span.lowest < -MAX_INDEX)
        return twi_decline(why, "%c spans %" PRId64 " elements; this instance takes %d", twi_map_letter(tensor),
                           span.highest - span.lowest + 1, MAX_INDEX);
    int jumps = 0;
    for (int i = 1; i < box->count; i++) jumps += jumps_at(box, tensor, i);
    if (jumps > TWK_FLAT_MAX_TERMS)
        return twi_decline(why, "%c has %d modes that do not nest; this instance takes %d", twi_map_letter(tensor),
                           jumps + 1, TWK_FLAT_MAX_TERMS + 1);
    return true;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_flat_map_needs *needs = instance->needs;
    if (!twi_map_has_types(&needs->types, folded, why) || !twi_map_has_whole_elements(folded, why)) return false;
    twi_box box;
    twi_box_start(&box, folded);
    if (!twi_box_is_contiguous(&box, TWK_MAP_E, 0, why)) return false;
    for (int t = 0; t < TWK_MAP_TENSORS; t++)
        if (!fits_indices(&box, folded, t, why)) return false;
    if (folded->group[TWI_G].size > MAX_INDEX || count_slots(&box, folded, needs->vector) > MAX_INDEX)
        return twi_decline(why, "E has too many rows for this instance's 32-bit indices");
    return true;
}

static bool is_gathered(const twi_box *box, int input, int64_t lanes) {
    const int64_t stride = box->modes[0].stride[input];
    const int64_t length = row_length(box, input);
    if (stride == 0) return length < lanes;
    return stride != 1 || (length < row_length(box, TWK_MAP_E) && length < SHIFTED_ROW_VECTORS * lanes);
}

/* For a vector of an input, in the gathering kernel. */
static int64_t gathering_instructions(int source, int64_t lanes) {
    switch (source) {
    case TWK_FLAT_VECTOR: return 0;
    case TWK_FLAT_TWO_VALUES: return TWO_ROWS_SLOT_INSTRUCTIONS + lanes * TWO_VALUES_LANE_INSTRUCTIONS;
    case TWK_FLAT_TWO_ROWS: return TWO_ROWS_SLOT_INSTRUCTIONS + lanes * TWO_ROWS_LANE_INSTRUCTIONS;
    default: return lanes * GATHERED_LANE_INSTRUCTIONS;
    }
}

static double count_instructions(const twi_box *box, const twk_flat_map_needs *needs, const twi_folded *folded) {
    const double elements = (double)folded->group[TWI_G].size;
    double count = needs->types.plain_bytes ? 0 : elements * COMPUTING_LANE_INSTRUCTIONS;
    const int entry = entry_point(box, folded, needs->vector);
    if (entry != TWK_FLAT_RAGGED) {
        int64_t slot = ALIGNED_SLOT_INSTRUCTIONS;
        for (int t = TWK_MAP_A; t <= TWK_MAP_B && entry == TWK_FLAT_GATHERING; t++)
            if (box->bytes[t]) slot += gathering_instructions(source_of(box, folded, t, needs->vector), needs->vector);
        return count + elements / needs->vector * (double)slot;
    }
    for (int t = TWK_MAP_A; t <= TWK_MAP_B; t++)
        if (box->bytes[t] && is_gathered(box, t, needs->vector)) count += elements * GATHERED_LANE_INSTRUCTIONS;
    return count + (double)count_slots(box, folded, needs->vector) * RAGGED_SLOT_INSTRUCTIONS;
}

static twi_runs rows_of(const twi_box *box, int tensor) {
    const int64_t bytes =
        (twi_abs(box->modes[0].stride[tensor]) == 1 ? row_length(box, tensor) : 1) * box->bytes[tensor];
    return (twi_runs){bytes, bytes & -bytes};
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice found[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    const twk_flat_map_needs *needs = instance->needs;
    const int64_t tile = twi_tile_volume(instance);
    twi_box box;
    twi_box_start(&box, folded);
    const twi_map_work work = {
        .blocks = (double)twi_ceil_div(folded->group[TWI_G].size, tile),
        .instructions = count_instructions(&box, needs, folded),
        .scatter = box.lead == TWK_MAP_E ? 0 : RUN_SCATTER_BYTES / (double)rows_of(&box, box.lead).bytes,
        .lead_runs = rows_of(&box, box.lead),
        .e_runs = rows_of(&box, TWK_MAP_E),
        .lead = box.lead};
    found[0].seconds = twi_map_seconds(&work, folded, target);
    return 1;
}

static twk_flat_tensor describe_tensor(const twi_box *box, const twi_folded *folded, int tensor) {
    const twi_offset_range span = twi_map_span(folded, tensor);
    twk_flat_tensor flat = {.stride = (int32_t)box->modes[0].stride[tensor],
                            .lowest = (int32_t)span.lowest,
                            .highest = (int32_t)span.highest,
                            .row = twk_make_divisor((uint32_t)row_length(box, tensor))};
    flat.is_reused = box->bytes[tensor] && twi_elements(folded, twi_map_tensor(tensor)) < folded->group[TWI_G].size;
    int64_t indices = 1;
    for (int i = 1; i < box->count; i++) {
        const twi_box_mode *inner = &box->modes[i - 1];
        indices *= inner->length;
        if (!jumps_at(box, tensor, i)) continue;
        const int64_t jump = box->modes[i].stride[tensor] - inner->stride[tensor] * inner->length;
        flat.terms[flat.count++] = (twk_flat_term){twk_make_divisor((uint32_t)indices), (uint32_t)jump};
    }
    return flat;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *memory) {
    (void)target, (void)choice;
    const twk_flat_map_needs *needs = instance->needs;
    const int64_t lanes = needs->vector;
    twi_box box;
    twi_box_start(&box, folded);
    const int64_t slots = count_slots(&box, folded, lanes);
    flat_state *state = memory;
    state->args = (twk_flat_map_args){.slots = (uint32_t)slots,
                                      .row_vectors = (uint32_t)(row_length(&box, TWK_MAP_E) / lanes),
                                      .row_slots = twk_make_divisor((uint32_t)row_slots(&box, folded, lanes)),
                                      .vectors = (uint32_t)(folded->group[TWI_G].size / lanes)};
    for (int t = 0; t < TWK_MAP_TENSORS; t++) {
        state->args.tensor[t] = describe_tensor(&box, folded, t);
        state->args.tensor[t].source = (uint32_t)source_of(&box, folded, t, lanes);
    }
    state->entry_point = entry_point(&box, folded, lanes);
    state->dispatch = (twi_dispatch){.grid = {(uint32_t)twi_ceil_div(slots, twi_tile_volume(instance) / lanes), 1, 1},
                                     .threads = (uint32_t)needs->threads,
                                     .overlap = needs->overlaps,
                                     .argument_bytes = sizeof state->args};
}

static tw_status run(const void *memory, const twi_call *call) {
    const flat_state *state = memory;
    twk_flat_map_args args = state->args;
    args.ops = call->ops;
    for (int t = 0; t < TWK_MAP_TENSORS; t++) args.tensor[t].data = call->tensor[twi_map_tensor(t)];
    twi_dispatch dispatch = state->dispatch;
    dispatch.kernel = call->code->kernel[state->entry_point];
    dispatch.arguments = &args;
    return call->backend->launch(&dispatch, call->stream);
}

const twi_family twi_flat_map_family = {
    .supports = supports, .choices = choices, .state_bytes = sizeof(flat_state), .prepare = prepare, .run = run};
