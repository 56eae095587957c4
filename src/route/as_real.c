/* A complex contraction as one real one, by Van Zee's 1m method. A's two parts are one more mode of K, E's are one more
 * mode of N, and each element b of B becomes the block whose rows are the parts of conj(b) and of i * conj(b). */
#include "base/dtype.h"
#include "route/builder.h"

bool twi_can_be_real(const twi_folded *folded) {
    return twi_is_complex(folded->dtype[TWK_A]) && twi_is_complex(folded->dtype[TWK_B]) &&
           folded->a_op == TWK_IDENTITY && folded->b_op == TWK_IDENTITY;
}

static bool apply_d(twi_route *route, int d, const twi_mode *modes, int count) {
    static const int ops[] = {
        [TWK_STEP_ADD] = TWK_ADD, [TWK_STEP_MULTIPLY] = TWK_MULTIPLY, [TWK_STEP_ADD_BETA] = TWK_BILINEAR};
    twi_step *step = twi_add_after(route, TW_ELEMENTWISE), *main = twi_main_step(route);
    const bool last = d == main->folded.d_count - 1;
    twi_mode own[TWI_MAX_FOLDED_MODES];
    int64_t elements = 1;
    for (int i = 0; i < count; i++) {
        own[i] = (twi_mode){.length = modes[i].length};
        own[i].stride[TWK_A] = elements;
        own[i].stride[TWK_B] = modes[i].stride[TWK_D0 + d];
        own[i].stride[TWK_E] = last ? modes[i].stride[TWK_E] : elements;
        elements *= modes[i].length;
    }
    step->folded.e_op = ops[main->folded.step[d]];
    step->folded.math = main->folded.math;
    twi_pass_tensor(step, TWK_E, main, TWK_E);
    if (last && !twi_make_scratch(route, main, TWK_E, main->folded.compute, elements)) return false;
    twi_pass_tensor(step, TWK_A, main, TWK_E);
    twi_pass_tensor(step, TWK_B, main, TWK_D0 + d);
    twi_finish_step(step, own, count);
    return true;
}

bool twi_split_off_epilogue(twi_route *route) {
    twi_folded *folded = &twi_main_step(route)->folded;
    const int count = folded->group[TWI_K].first;
    twi_mode modes[TWI_MAX_FOLDED_MODES];
    for (int i = 0; i < count; i++) modes[i] = folded->modes[i];
    twi_sort_modes(modes, count, TWK_E);
    for (int d = folded->d_count - 1; d >= 0; d--)
        if (!apply_d(route, d, modes, count)) return false;
    int64_t elements = 1;
    for (int i = 0; i < count; i++) {
        folded->modes[i] = (twi_mode){.length = modes[i].length,
                                      .stride = {modes[i].stride[TWK_A], modes[i].stride[TWK_B], [TWK_E] = elements}};
        elements *= modes[i].length;
    }
    twi_drop_epilogue(twi_main_step(route));
    twi_finish_step(twi_main_step(route), folded->modes, twi_mode_count(folded));
    return true;
}

/* Lays the blocks out as [G, N, row, K], in complex elements, with alpha's phase and both conjugations. */
static bool expand_b(twi_route *route, int64_t *row_stride) {
    twi_folded *folded = &twi_main_step(route)->folded;
    static const twi_group_id order[] = {TWI_K, TWI_N, TWI_G};
    twi_mode modes[TWI_MAX_FOLDED_MODES];
    int count = 0;
    int64_t elements = 1;
    for (int level = 0; level < 3; level++) {
        for (int i = 0; i < folded->group[order[level]].count; i++) {
            twi_mode *mode = &folded->modes[folded->group[order[level]].first + i];
            modes[count++] = (twi_mode){.length = mode->length, .stride = {mode->stride[TWK_B], [TWK_E] = elements}};
            mode->stride[TWK_B] = elements;
            if (__builtin_mul_overflow(elements, mode->length, &elements)) return false;
        }
        if (level > 0) continue;
        *row_stride = elements + (elements & 1); /* keeps rows of c64 aligned to 16 bytes */
        elements = 2 * *row_stride;
    }
    twi_add_before(route, TW_TRANSPOSE);
    twi_add_before(route, TW_TRANSPOSE);
    twi_step *main = twi_main_step(route), *rows = main - 2;
    const bool conjugate_a = main->folded.conjugate >> TWK_A & 1;
    for (int row = 0; row < 2; row++) twi_pass_tensor(&rows[row], TWK_A, main, TWK_B);
    if (!twi_make_scratch(route, main, TWK_B, main->folded.compute, elements)) return false;
    for (int row = 0; row < 2; row++) {
        twi_step *step = &rows[row];
        twi_pass_tensor(step, TWK_E, main, TWK_B);
        step->operand[TWK_E].offset += twi_bytes_of(main->folded.compute, row * *row_stride);
        step->folded.conjugate ^= !conjugate_a;
        step->folded.a_op = TWK_SCALE;
        step->factor.alpha = conjugate_a ? TWI_PHASE : TWI_CONJUGATE_PHASE;
        if (row == 1) step->factor.constant = (tw_scalar){0, conjugate_a ? -1 : 1};
        twi_finish_step(step, modes, count);
    }
    return true;
}

bool twi_make_real(twi_route *route) {
    twi_step *main = twi_main_step(route);
    if (!twi_can_be_real(&main->folded) || (main->folded.d_count > 0 && !twi_split_off_epilogue(route))) return false;
    if (twi_elements(&main->folded, TWK_B) - twi_elements(&main->folded, TWK_E) > twi_elements(&main->folded, TWK_A))
        twi_swap_step(main); /* expanding the other input costs less than E's awkward layout then does */
    int64_t row_stride = 0;
    if (!expand_b(route, &row_stride)) return false;

    main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    int count = twi_mode_count(folded);
    for (int i = 0; i < count; i++)
        for (int t = 0; t < TWK_TENSORS; t++) folded->modes[i].stride[t] *= 2;
    folded->modes[count++] = (twi_mode){.length = 2, .stride = {[TWK_A] = 1, [TWK_B] = 1}};
    folded->modes[count++] = (twi_mode){.length = 2, .stride = {[TWK_B] = 2 * row_stride, [TWK_E] = 1}};
    for (int t = 0; t < TWK_TENSORS; t++) folded->dtype[t] = twi_real_part(folded->dtype[t]);
    folded->compute = twi_real_part(folded->compute);
    folded->conjugate = 0;
    folded->math = folded->compute;
    main->factor.alpha = TWI_MAGNITUDE;
    twi_finish_step(main, folded->modes, count);
    return true;
}
