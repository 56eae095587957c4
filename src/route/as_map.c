/* A contraction that sums nothing, and has no epilogue, is an elementwise product. */
#include "base/dtype.h"
#include "route/builder.h"

/* A contraction rounds each factor to its compute type and a map does not, so that must change nothing. */
static bool needs_no_rounding(const twi_folded *folded, int input) {
    const tw_dtype compute = twi_storage(folded->compute);
    const int op = input == TWK_A ? folded->a_op : folded->b_op;
    if (twi_common_dtype(folded->dtype[input], compute) != compute) return false;
    if (twi_is_integer(compute) || op >= TWK_YAML_OP) return op == TWK_IDENTITY;
    return op != TWK_SQUARE || compute == twi_accumulator(compute);
}

bool twi_can_be_map(const twi_folded *folded) {
    const bool only_stores = twi_compares(folded) ? !folded->scaled : twi_has_plain_store(folded);
    return folded->group[TWI_K].size == 1 && only_stores && !folded->special_operands &&
           needs_no_rounding(folded, TWK_A) && needs_no_rounding(folded, TWK_B);
}

bool twi_make_map(twi_route *route) {
    twi_step *main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    if (!twi_can_be_map(folded)) return false;
    if (folded->swapped) twi_swap_step(main);
    folded->op = TW_ELEMENTWISE;
    folded->e_op = TWK_MULTIPLY;
    folded->compute = twi_storage(folded->compute);
    if (folded->math != TWI_BIGINT) folded->math = twi_accumulator(folded->compute);
    main->factor.alpha = TWI_NO_ALPHA;
    twi_finish_step(main, folded->modes, twi_mode_count(folded));
    return true;
}
