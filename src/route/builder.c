#include "route/builder.h"

#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "problem/precision.h"

#define MAX_SCRATCH_BYTES (INT64_C(1) << 46)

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
    step->operand[tensor] = (twi_location){TWI_IN_WORKSPACE, (int64_t)route->scratch_bytes};
    step->folded.dtype[tensor] = dtype;
    step->folded.alignment[tensor] = 16;
    step->folded.conjugate &= ~(1U << tensor);
    route->scratch_bytes += (size_t)twi_round_up(elements * size, TWI_WORKSPACE_ALIGNMENT);
    return true;
}

void twi_multiply_by_one(twi_step *step, tw_dtype dtype) {
    step->operand[TWK_B] = (twi_location){.source = TWI_THE_NUMBER_ONE};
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
    folded->late_steps = 0;
}

static void exchange_inputs(twi_step *step) {
    const twi_location a = step->operand[TWK_A];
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

void twi_start_route(twi_route *route, const twi_folded *folded) {
    route->step_count = route->main = 0;
    route->scratch_bytes = 0;
    twi_step *main = insert_step(route, 0, folded->op);
    memcpy(&main->folded, folded, offsetof(twi_folded, modes) + (size_t)twi_mode_count(folded) * sizeof(twi_mode));
    if (folded->is_linear) main->folded.linear = folded->linear;
    main->factor.alpha = TWI_ALPHA;
    for (int t = 0; t < TWK_TENSORS; t++) main->operand[t].source = t;
    if (folded->times_one) main->operand[TWK_B].source = TWI_THE_NUMBER_ONE;
    if (folded->swapped) exchange_inputs(main);
}
