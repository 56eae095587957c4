/* The checks of types and ops that GPU contraction families share. Each declines with the reason. */
#ifndef TWI_FAMILIES_COMMON_SUPPORT_H
#define TWI_FAMILIES_COMMON_SUPPORT_H

#include "base/dtype.h"
#include "registry/family.h"

/* For a main loop that multiplies A and B as they are stored. */
static inline bool twi_check_plain_inputs(const twi_folded *folded, twi_reason *why) {
    return twi_has_plain_inputs(folded) || twi_decline(why, "A and B must be stored as %s, with no element op",
                                                       tw_dtype_name(twi_storage(folded->compute)));
}

/* For common/epilogue.h on real numbers, with the precision of `math`: f32 or f64. */
static inline bool twi_check_real_epilogue(const twi_folded *folded, tw_dtype math, twi_reason *why) {
    for (int tensor = TWK_D0; tensor <= TWK_E; tensor++)
        if (twi_is_complex(folded->dtype[tensor])) return twi_decline(why, "E and the D tensors must be real");
    return folded->math == TW_F32 || folded->math == math ||
           twi_decline(why, "the epilogue needs %s arithmetic; this instance has %s", tw_dtype_name(folded->math),
                       tw_dtype_name(math));
}

#endif
