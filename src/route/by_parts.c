/* A real input times a complex one is a real product, with no copy: the two parts of the complex input and of E are one
 * more mode. What mixes the parts, which a conjugation, alpha or a D may, is left to later steps. */
#include "base/dtype.h"
#include "route/builder.h"

static int complex_input(const twi_folded *folded) { return twi_is_complex(folded->dtype[TWK_A]) ? TWK_A : TWK_B; }

bool twi_can_go_by_parts(const twi_folded *folded) {
    return twi_is_complex(folded->dtype[TWK_A]) != twi_is_complex(folded->dtype[TWK_B]) && !folded->special_operands &&
           (complex_input(folded) == TWK_A ? folded->a_op : folded->b_op) == TWK_IDENTITY;
}

/* The product goes to the workspace, and a transpose conjugates it and multiplies it by alpha. */
static bool scale_after(twi_route *route) {
    twi_step *step = twi_add_after(route, TW_TRANSPOSE), *main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    const int count = folded->group[TWI_K].first;
    twi_sort_modes(folded->modes, count, TWK_E);
    twi_mode modes[TWI_MAX_FOLDED_MODES];
    int64_t elements = 1;
    for (int i = 0; i < count; elements *= modes[i++].length) {
        modes[i] = (twi_mode){folded->modes[i].length, {elements, [TWK_E] = folded->modes[i].stride[TWK_E]}};
        folded->modes[i].stride[TWK_E] = elements;
    }
    twi_pass_tensor(step, TWK_E, main, TWK_E);
    if (!twi_make_scratch(route, main, TWK_E, folded->compute, elements)) return false;
    twi_pass_tensor(step, TWK_A, main, TWK_E);
    step->folded.conjugate = folded->conjugate >> complex_input(folded) & 1;
    step->folded.a_op = TWK_SCALE;
    step->factor.alpha = TWI_ALPHA;
    twi_finish_step(step, modes, count);
    return true;
}

bool twi_go_by_parts(twi_route *route) {
    twi_step *main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    if (!twi_can_go_by_parts(folded) || (folded->d_count > 0 && !twi_split_off_epilogue(route))) return false;
    const int input = complex_input(folded);
    if ((folded->scaled || folded->conjugate >> input & 1) && !scale_after(route)) return false;

    int count = twi_mode_count(folded);
    for (int i = 0; i < count; i++) {
        folded->modes[i].stride[input] *= 2;
        folded->modes[i].stride[TWK_E] *= 2;
    }
    twi_mode *parts = &folded->modes[count++];
    *parts = (twi_mode){.length = 2};
    parts->stride[input] = parts->stride[TWK_E] = 1;
    for (int t = 0; t < TWK_TENSORS; t++) folded->dtype[t] = twi_real_part(folded->dtype[t]);
    folded->math = folded->compute = twi_real_part(folded->compute);
    folded->conjugate = 0;
    folded->scaled = false;
    main->factor.alpha = TWI_NO_ALPHA;
    twi_finish_step(main, folded->modes, count);
    return true;
}
