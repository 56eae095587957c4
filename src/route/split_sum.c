/* A sum of i8 products that is too long for i32 is cut into parts that are not, so that the i8 kernels can take them
 * as a batch. The parts are then added in f64, by a contraction with the number one, which has the epilogue. */
#include "base/arith.h"
#include "route/builder.h"

enum { LONGEST_PART = (1 << 17) - 1, PART_MULTIPLE = 128 /* which keeps the parts aligned */ };

static int longest_k_mode(const twi_folded *folded) {
    int longest = folded->group[TWI_K].first;
    for (int i = longest + 1; i < twi_mode_count(folded); i++)
        if (folded->modes[i].length > folded->modes[longest].length) longest = i;
    return longest;
}

bool twi_can_split_sum(const twi_folded *folded) {
    return folded->compute == TW_F64 && folded->dtype[TWK_A] == TW_I8 && folded->dtype[TWK_B] == TW_I8 &&
           folded->a_op == TWK_IDENTITY && folded->b_op == TWK_IDENTITY && folded->group[TWI_K].count > 0 &&
           folded->group[TWI_K].size / folded->modes[longest_k_mode(folded)].length <= LONGEST_PART;
}

/* Moves the epilogue to a step after the main one, which then stores `parts` dense sums. Returns the size of one. */
static int64_t add_parts_after(twi_route *route, int64_t parts) {
    twi_step *total = twi_add_after(route, TW_CONTRACTION), *main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    *total = *main;
    twi_mode *modes = total->folded.modes;
    const int count = folded->group[TWI_K].first;
    twi_sort_modes(folded->modes, count, TWK_E);
    int64_t elements = 1;
    for (int i = 0; i < count; elements *= modes[i++].length) {
        modes[i] = folded->modes[i];
        folded->modes[i] =
            (twi_mode){modes[i].length, {modes[i].stride[TWK_A], modes[i].stride[TWK_B], [TWK_E] = elements}};
        modes[i].stride[TWK_A] = elements;
        modes[i].stride[TWK_B] = 0;
    }
    elements = twi_round_up(elements, 4);
    modes[count] = (twi_mode){parts, {[TWK_A] = elements}};
    if (elements > INT64_MAX / parts || !twi_make_scratch(route, main, TWK_E, TW_I32, parts * elements)) return 0;
    twi_pass_tensor(total, TWK_A, main, TWK_E);
    twi_multiply_by_one(total, TW_F64);
    twi_finish_step(total, modes, count + 1);

    twi_drop_epilogue(main);
    folded->compute = TW_I8;
    folded->scaled = false;
    main->factor.alpha = TWI_NO_ALPHA;
    return elements;
}

bool twi_split_sum(twi_route *route) {
    const twi_folded *whole = &twi_main_step(route)->folded;
    if (!twi_can_split_sum(whole)) return false;
    const int cut = longest_k_mode(whole), count = twi_mode_count(whole);
    const twi_mode k = whole->modes[cut];
    const int64_t most = LONGEST_PART / (whole->group[TWI_K].size / k.length);
    int64_t length = k.length / twi_ceil_div(k.length, most);
    if (length > PART_MULTIPLE && length < k.length) length -= length % PART_MULTIPLE;
    const int64_t parts = k.length / length, rest = k.length % length;
    const int64_t elements = add_parts_after(route, parts + (rest > 0));
    if (elements == 0) return false;

    if (rest > 0) {
        twi_step *last = twi_add_before(route, TW_CONTRACTION);
        *last = *twi_main_step(route);
        for (int t = TWK_A; t <= TWK_B; t++) {
            last->operand[t].offset += parts * length * k.stride[t];
            while (last->operand[t].offset % last->folded.alignment[t]) last->folded.alignment[t] /= 2;
        }
        last->operand[TWK_E].offset += parts * elements * (int64_t)sizeof(int32_t);
        last->folded.modes[cut].length = rest;
        twi_finish_step(last, last->folded.modes, count);
    }
    twi_step *main = twi_main_step(route);
    main->folded.modes[cut].length = length;
    main->folded.modes[count] =
        (twi_mode){parts, {length * k.stride[TWK_A], length * k.stride[TWK_B], [TWK_E] = elements}};
    twi_finish_step(main, main->folded.modes, count + 1);
    return true;
}
