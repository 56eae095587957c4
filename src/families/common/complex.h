/* The check of types and ops for a GPU family that multiplies complex numbers, with common/complex_epilogue.h. */
#ifndef TWI_FAMILIES_COMMON_COMPLEX_H
#define TWI_FAMILIES_COMMON_COMPLEX_H

#include "base/dtype.h"
#include "registry/family.h"

/* A and B are stored as the compute type, and may be conjugated. The epilogue's arithmetic is in that type too. */
static inline bool twi_check_complex_operands(const twi_folded *folded, twi_reason *why) {
    const tw_dtype dtype = folded->compute;
    if (folded->dtype[TWK_A] != dtype || folded->dtype[TWK_B] != dtype || folded->a_op != TWK_IDENTITY ||
        folded->b_op != TWK_IDENTITY)
        return twi_decline(why, "A and B must be stored as %s, with no element op", tw_dtype_name(dtype));
    return folded->math == TW_C64 || folded->math == dtype ||
           twi_decline(why, "the epilogue needs %s arithmetic; this instance has %s", tw_dtype_name(folded->math),
                       tw_dtype_name(dtype));
}

#endif
