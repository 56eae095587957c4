/* A mode that only one input has is summed before the product, by a contraction with the number one. */
#include "base/dtype.h"
#include "route/builder.h"

static int other(int input) { return input == TWK_A ? TWK_B : TWK_A; }

static bool is_own(const twi_mode *mode, int input) {
    return mode->stride[TWK_E] == 0 && mode->stride[input] != 0 && mode->stride[other(input)] == 0;
}

static bool has_own_modes(const twi_folded *folded, int input) {
    for (int i = 0; i < folded->group[TWI_K].count; i++)
        if (is_own(&twi_modes(folded, TWI_K)[i], input)) return true;
    return false;
}

bool twi_can_sum_first(const twi_folded *folded) {
    const bool a = has_own_modes(folded, TWK_A), b = has_own_modes(folded, TWK_B);
    return (a && (b || folded->group[TWI_N].size > 1)) || (b && folded->group[TWI_M].size > 1);
}

static bool sum_input(twi_route *route, int input) {
    twi_step *sum = twi_add_before(route, TW_CONTRACTION), *main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    const int count = twi_mode_count(folded);
    twi_sort_modes(folded->modes, count, input);
    twi_mode modes[TWI_MAX_FOLDED_MODES];
    int used = 0;
    int64_t elements = 1;
    for (twi_mode *mode = folded->modes; mode < folded->modes + count; mode++) {
        if (mode->stride[input] == 0 || mode->length == 1) continue;
        modes[used] = (twi_mode){.length = mode->length, .stride[TWK_A] = mode->stride[input]};
        if (is_own(mode, input)) {
            mode->length = 1;
        } else {
            modes[used].stride[TWK_E] = mode->stride[input] = elements;
            if (__builtin_mul_overflow(elements, mode->length, &elements)) return false;
        }
        used++;
    }
    const tw_dtype accumulator = folded->math == TWI_BIGINT ? TWI_BIGINT : twi_accumulator(folded->compute);
    int *op = input == TWK_A ? &folded->a_op : &folded->b_op;
    sum->folded.a_op = *op;
    *op = TWK_IDENTITY;
    sum->folded.compute = folded->compute;
    sum->folded.math = accumulator == TW_I32 ? TW_F64 : accumulator;
    twi_multiply_by_one(sum, twi_storage(folded->compute));
    twi_pass_tensor(sum, TWK_A, main, input);
    if (!twi_make_scratch(route, main, input, accumulator, elements)) return false;
    twi_pass_tensor(sum, TWK_E, main, input);
    twi_finish_step(sum, modes, used);
    return true;
}

/* The product is then formed in the accumulator's type, so an input that must be rounded takes this step too. */
bool twi_sum_first(twi_route *route) {
    const twi_folded *folded = &twi_main_step(route)->folded;
    if (!twi_can_sum_first(folded)) return false;
    bool wanted[2];
    for (int t = TWK_A; t <= TWK_B; t++) wanted[t] = has_own_modes(folded, t) || !twi_is_plain_input(folded, t);
    for (int t = TWK_A; t <= TWK_B; t++)
        if (wanted[t] && !sum_input(route, t)) return false;
    twi_step *main = twi_main_step(route);
    main->folded.compute = twi_accumulator(main->folded.compute);
    twi_finish_step(main, main->folded.modes, twi_mode_count(&main->folded));
    return true;
}
