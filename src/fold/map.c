#include "fold/map.h"

#include "base/arith.h"

bool twi_map_is_plain(const twi_folded *folded) {
    return folded->op == TW_TRANSPOSE && folded->dtype[TWK_A] == folded->dtype[TWK_E] && folded->a_op == TWK_IDENTITY &&
           !folded->conjugate;
}

bool twi_map_has_types(const twk_map_types *types, const twi_folded *folded, twi_reason *why) {
    if (types->plain_bytes)
        return twi_map_is_plain(folded) || twi_decline(why, "this instance only moves bits, with no op or conversion");
    if (twi_map_is_plain(folded)) return twi_decline(why, "a plain transpose keeps every bit; this instance computes");
    for (int t = 0; t < TWK_MAP_TENSORS; t++) {
        const tw_dtype dtype = folded->dtype[twi_map_tensor(t)];
        if (dtype && types->dtype[t] && (int)dtype != types->dtype[t])
            return twi_decline(why, "%c is %s; this instance needs %s", twi_map_letter(t), tw_dtype_name(dtype),
                               tw_dtype_name((tw_dtype)types->dtype[t]));
    }
    if ((int)folded->math != types->math)
        return twi_decline(why, "the arithmetic is in %s; this instance's is in %s", tw_dtype_name(folded->math),
                           tw_dtype_name((tw_dtype)types->math));
    return true;
}

bool twi_map_has_whole_elements(const twi_folded *folded, twi_reason *why) {
    for (int t = 0; t < TWK_MAP_TENSORS; t++) {
        const int bytes = (int)tw_dtype_size(folded->dtype[twi_map_tensor(t)]);
        const int alignment = folded->alignment[twi_map_tensor(t)];
        if (alignment < bytes)
            return twi_decline(why, "%c is aligned to %d bytes; this instance needs %d", twi_map_letter(t), alignment,
                               bytes);
    }
    return true;
}

twi_offset_range twi_map_span(const twi_folded *folded, int tensor) {
    twi_offset_range span = {0, 0};
    const twi_mode *modes = twi_modes(folded, TWI_G);
    for (int i = 0; i < folded->group[TWI_G].count; i++) {
        const int64_t reach = (modes[i].length - 1) * modes[i].stride[twi_map_tensor(tensor)];
        span.lowest += twi_min(reach, 0);
        span.highest += twi_max(reach, 0);
    }
    return span;
}
