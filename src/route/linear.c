/* A linear contraction's routes: copies of A or B with aligned rows of the compute type. Codes of B are never copied.
 */
#include "fold/linear.h"

#include <string.h>

#include "base/dtype.h"
#include "route/builder.h"

static bool has_scales(const twi_folded *folded, int input) {
    return folded->linear.operand[TWK_SCALES_OF(input)].dtype;
}

static bool is_codes(const twi_folded *folded, int input) { return twi_dtypes[folded->dtype[input]].bits <= 8; }

/* Widening A changes the order of the sums. */
unsigned twi_useful_linear_repacks(const twi_folded *folded) {
    if (folded->op != TW_CONTRACTION || folded->linear.rows == 0 || folded->linear.groups == 0) return 0;
    const bool is_half = twi_dtypes[folded->compute].bits == 16;
    const bool has_half_form = is_half || (twi_dtypes[folded->compute].bits == 8 && twi_may_widen_to_bf16(folded));
    unsigned parts = 0;
    for (int input = TWK_A; input <= TWK_B; input++) {
        const bool is_ready = folded->dtype[input] == folded->compute && twi_has_aligned_rows(folded, input);
        const bool may_widen = input == TWK_A && !folded->batch_invariant && has_half_form;
        if (is_codes(folded, input) ? may_widen : is_half && !is_ready) parts |= TWI_PACK_A << input;
    }
    return parts;
}

static void copy_plainly(twi_step *copy, const twk_linear_operand *from, const twk_linear *linear, int input) {
    twi_mode modes[TWK_LINEAR_MODES];
    int count = 0;
    for (int mode = 0; mode < TWK_LINEAR_MODES; mode++)
        if (linear->operand[input].stride[mode])
            modes[count++] = (twi_mode){twi_linear_length(linear, mode),
                                        {[TWK_A] = from->stride[mode], [TWK_E] = linear->operand[input].stride[mode]}};
    twi_finish_step(copy, modes, count);
}

/* The copy's N is the product's G. The modes that A lacks, such as a token's slots, have a length of 1 in it. */
static void widen_a(twi_step *copy, const twk_linear_operand *from, twk_linear *product) {
    twk_linear *linear = memset(&copy->folded.linear, 0, sizeof *linear);
    linear->operand[TWK_A] = *from;
    linear->operand[TWK_E] = product->operand[TWK_A];
    for (int t = TWK_A_SCALES; t <= TWK_A_ZEROS; t++) {
        linear->operand[t] = product->operand[t];
        product->operand[t] = (twk_linear_operand){0};
    }
    const twk_i64 *stride = linear->operand[TWK_E].stride;
    linear->groups = linear->rows = linear->slots = 1;
    for (int mode = 0; mode < TWK_ROW_MODES; mode++) {
        const twk_u32 length = stride[mode] ? (twk_u32)twi_linear_length(product, mode) : 1;
        if (mode < TWK_ROW_MODES - 1) linear->row_length[mode] = twk_make_divisor(length);
        linear->rows *= length;
    }
    linear->tokens = linear->rows;
    linear->row_modes = product->row_modes;
    linear->n = linear->columns = stride[TWK_ALONG_G] ? product->groups : 1;
    linear->k = product->k;
    linear->blocks[TWK_A] = (twk_blocks){twk_make_divisor(1), product->blocks[TWK_A].k};
    for (twk_linear_operand *operand = linear->operand; operand < linear->operand + TWK_OPERANDS; operand++) {
        operand->stride[TWK_ALONG_N] = operand->stride[TWK_ALONG_G];
        operand->stride[TWK_ALONG_G] = 0;
    }
    product->blocks[TWK_A].k = twk_make_divisor(product->k);
    copy->folded.compute = copy->folded.math = TW_F32;
    twi_finish_linear(&copy->folded);
}

static bool pack_input(twi_route *route, int input) {
    twi_step *copy = twi_add_before(route, TW_TRANSPOSE), *main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    const twk_linear_operand from = folded->linear.operand[input];
    if (twi_dtypes[folded->compute].bits == 8) folded->compute = TW_BF16;
    twi_pass_tensor(copy, TWK_A, main, input);
    if (!twi_make_scratch(route, main, input, folded->compute, twi_align_rows(folded, input, folded->compute)))
        return false;
    twi_pass_tensor(copy, TWK_E, main, input);
    if (has_scales(folded, input)) widen_a(copy, &from, &folded->linear);
    else copy_plainly(copy, &from, &folded->linear, input);
    return true;
}

bool twi_repack_linear(twi_route *route, unsigned parts) {
    if (parts & ~twi_useful_linear_repacks(&twi_main_step(route)->folded)) return false;
    return (!(parts & TWI_PACK_A) || pack_input(route, TWK_A)) && (!(parts & TWI_PACK_B) || pack_input(route, TWK_B));
}
