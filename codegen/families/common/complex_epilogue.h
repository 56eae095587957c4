/* The epilogue of common/epilogue.h for a fragment of complex sums, which have no activation or YAML op. */
#ifndef TWK_COMMON_COMPLEX_EPILOGUE_H
#define TWK_COMMON_COMPLEX_EPILOGUE_H

#include "common/epilogue.h"

#define TWK_OVERLOAD(T, Scalars)                                                                                   \
    TWK_FN twk_##T twk_scaled_sum(const twk_ops *ops, twk_##T x) { return twk_scaled_##T(x, ops->Scalars.alpha); } \
    TWK_FN twk_##T twk_complex_step(const twk_ops *ops, int i, twk_##T x, twk_##T d) {                             \
        return twk_step_##T(ops->step[i], x, twk_conjugate_##T(ops, TWK_D0 + i, d), ops->Scalars.beta);            \
    }
TWK_OVERLOAD(c64, f32)
TWK_OVERLOAD(c128, f64)
#undef TWK_OVERLOAD

/* In place. load_d(tensor, d) fills a fragment with the matching elements of one D. */
template <int COUNT, typename Complex, typename LoadD>
TWK_FN void twk_apply_complex_epilogue(const twk_ops *ops, int d_count, Complex *x, LoadD load_d) {
    TWK_UNROLL
    for (int v = 0; v < COUNT; v++) x[v] = twk_scaled_sum(ops, x[v]);
    TWK_ROLLED
    for (int i = 0; i < d_count; i++) {
        if (ops->step[i] == TWK_STEP_SKIP) continue;
        Complex d[COUNT];
        load_d(TWK_D0 + i, d);
        TWK_UNROLL
        for (int v = 0; v < COUNT; v++) x[v] = twk_complex_step(ops, i, x[v], d[v]);
    }
}

#endif
