#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "base/scratch.h"
#include "problem/precision.h"
#include "rank/builder.h"

#define MAX_SCRATCH_BYTES (INT64_C(1) << 46)

static const char *const part_names[] = {"sum_first", "as_real", "split_sum", "widen", "pack_a", "pack_b", "stage_e"};

static twi_step *insert_step(twi_route *route, int at, tw_op op) {
    twi_step *step = &route->steps[at];
    memmove(step + 1, step, (size_t)(route->step_count++ - at) * sizeof *step);
    memset(step, 0, offsetof(twi_step, folded.modes));
    step->factor.constant.real = 1;
    step->folded.op = op;
    return step;
}

twi_step *twi_add_before(twi_route *route, tw_op op) { return insert_step(route, route->main++, op); }
twi_step *twi_add_after(twi_route *route, tw_op op) { return insert_step(route, route->main + 1, op); }

void twi_pass_tensor(twi_step *step, int to, const twi_step *source, int from) {
    const unsigned conjugate = source->folded.conjugate >> from & 1;
    step->operand[to] = source->operand[from];
    step->folded.dtype[to] = source->folded.dtype[from];
    step->folded.alignment[to] = source->folded.alignment[from];
    step->folded.conjugate = (step->folded.conjugate & ~(1U << to)) | conjugate << to;
}

bool twi_make_scratch(twi_route *route, twi_step *step, int tensor, tw_dtype dtype, int64_t elements) {
    const int64_t size = twi_bytes_of(dtype, 1);
    if (elements > MAX_SCRATCH_BYTES / size) return false;
    step->operand[tensor] = (twi_operand){TWI_IN_WORKSPACE, (int64_t)route->scratch_bytes};
    step->folded.dtype[tensor] = dtype;
    step->folded.alignment[tensor] = 16;
    step->folded.conjugate &= ~(1U << tensor);
    route->scratch_bytes += (size_t)twi_round_up(elements * size, TWI_WORKSPACE_ALIGNMENT);
    return true;
}

void twi_multiply_by_one(twi_step *step, tw_dtype dtype) {
    step->operand[TWK_B] = (twi_operand){.source = TWI_THE_NUMBER_ONE};
    step->folded.dtype[TWK_B] = dtype;
    step->folded.alignment[TWK_B] = 16;
}

void twi_drop_epilogue(twi_step *step) {
    twi_folded *folded = &step->folded;
    for (int d = 0; d < folded->d_count; d++) {
        folded->dtype[TWK_D0 + d] = TW_DTYPE_DEFAULT;
        folded->step[d] = TWK_STEP_SKIP;
    }
    folded->d_count = folded->e_op = folded->activation = 0;
}

static void exchange_inputs(twi_step *step) {
    const twi_operand a = step->operand[TWK_A];
    step->operand[TWK_A] = step->operand[TWK_B];
    step->operand[TWK_B] = a;
}

void twi_swap_step(twi_step *step) {
    twi_swap_inputs(&step->folded);
    exchange_inputs(step);
}

void twi_finish_step(twi_step *step, const twi_mode *modes, int count) {
    twi_folded *folded = &step->folded;
    twi_mode copy[TWI_MAX_FOLDED_MODES];
    memcpy(copy, modes, (size_t)count * sizeof *modes);
    if (!folded->compute) folded->compute = folded->dtype[TWK_A];
    if (!folded->math) folded->math = twi_conversion_math(folded->compute, folded->dtype[TWK_E]);
    const bool was_swapped = folded->swapped;
    twi_fold_modes(folded, copy, count);
    if (folded->swapped != was_swapped) exchange_inputs(step);
}

static bool can_widen(const twi_folded *folded) {
    return tw_dtype_size(folded->compute) == 1 && !twi_is_integer(folded->compute) && twi_has_plain_inputs(folded);
}

static bool widen(twi_folded *folded) {
    if (!can_widen(folded)) return false;
    folded->compute = TW_BF16;
    return true;
}

bool twi_build_route(const twi_folded *folded, unsigned parts, twi_route *route) {
    route->step_count = route->main = 0;
    route->scratch_bytes = 0;
    twi_step *main = insert_step(route, 0, folded->op);
    memcpy(&main->folded, folded, offsetof(twi_folded, modes) + (size_t)twi_mode_count(folded) * sizeof(twi_mode));
    main->factor.alpha = TWI_ALPHA;
    for (int t = 0; t < TWK_TENSORS; t++) main->operand[t].source = t;
    if (folded->swapped) exchange_inputs(main);
    if (!parts) return true;
    if (folded->op != TW_CONTRACTION || folded->group[TWI_K].size == 0) return false;
    return (!(parts & TWI_SUM_FIRST) || twi_sum_first(route)) && (!(parts & TWI_AS_REAL) || twi_make_real(route)) &&
           (!(parts & TWI_SPLIT_SUM) || twi_split_sum(route)) &&
           (!(parts & TWI_WIDEN) || widen(&twi_main_step(route)->folded)) &&
           (parts < TWI_PACK_A || (folded->math != TWI_BIGINT && twi_repack(route, parts)));
}

/* Summing first, going real and splitting a sum always pay, so the repacks are tried only on top of them. */
int twi_list_routes(const twi_folded *folded, twi_backend_kind backend, unsigned routes[TWI_MAX_ROUTES]) {
    int count = 0;
    routes[count++] = 0;
    if (folded->op != TW_CONTRACTION || folded->group[TWI_K].size == 0) return count;
    unsigned base = (twi_can_sum_first(folded) ? TWI_SUM_FIRST : 0) | (twi_can_be_real(folded) ? TWI_AS_REAL : 0);
    if (!base && twi_can_split_sum(folded)) base = TWI_SPLIT_SUM;
    TWI_SCRATCH(twi_route, route);
    if (base) {
        if (!twi_build_route(folded, base, route)) return count;
        routes[count++] = base;
        folded = &twi_main_step(route)->folded;
    }
    if (folded->math == TWI_BIGINT) return count;
    const unsigned useful = twi_useful_repacks(folded, backend);
    for (unsigned parts = TWI_PACK_A; parts <= useful; parts += TWI_PACK_A)
        if ((parts & useful) == parts) routes[count++] = base | parts;
    if (backend == TWI_CPU || !can_widen(folded)) return count;
    routes[count++] = TWI_WIDEN | TWI_PACK_A | TWI_PACK_B;
    if (useful & TWI_STAGE_E) routes[count++] = TWI_WIDEN | TWI_PACK_A | TWI_PACK_B | TWI_STAGE_E;
    return count;
}

void twi_append_route(twi_text *text, unsigned parts) {
    const size_t start = text->length;
    for (size_t i = 0; i < TWI_COUNT(part_names); i++)
        if (parts >> i & 1) twi_append(text, "%s%s", text->length > start ? "+" : "", part_names[i]);
}

bool twi_parse_route(const char *text, unsigned *parts) {
    *parts = 0;
    for (size_t i = 0; i < TWI_COUNT(part_names); i++) {
        const size_t length = strcspn(text, "+");
        if (!twi_is_word(text, length, part_names[i])) continue;
        *parts |= 1U << i;
        text += length + (text[length] == '+');
    }
    return *text == '\0';
}
