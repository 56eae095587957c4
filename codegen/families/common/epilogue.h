/* A contraction's epilogue on a GPU, as common/abi/ops.h defines it: alpha, then a step for each D and the activation,
 * or else the YAML op. A family says where the elements are, and this says what happens to them.
 *
 * A fragment is an array of COUNT values in one thread's registers. Each run-time op is tested once for all of them.
 * The host's half is src/families/common/support.h. */
#ifndef TWK_COMMON_EPILOGUE_H
#define TWK_COMMON_EPILOGUE_H

#include "common/accumulator.h"

enum { TWK_MAX_DS = TWK_E - TWK_D0 };

/* The typed functions of common/convert.h and common/ops.h, each under one name. */
#define TWK_OVERLOAD(Value, T)                                                                                      \
    TWK_FN void twk_load(Value *x, const void *base, twk_i64 at, int dtype) { *x = twk_load_##T(base, at, dtype); } \
    TWK_FN void twk_store(void *base, twk_i64 at, int dtype, Value x) { twk_store_##T(base, at, dtype, x); }        \
    TWK_FN Value twk_epilogue(const twk_ops *ops, Value x, const Value *d) { return twk_epilogue_##T(ops, x, d); }
#define TWK_OVERLOAD_REAL(Real, T)                                                          \
    TWK_OVERLOAD(Real, T)                                                                   \
    TWK_FN const twk_scalars_##T *twk_scalars(const twk_ops *ops, Real) { return &ops->T; } \
    TWK_FN Real twk_activation(int activation, Real x) { return twk_activation_##T(activation, x); }
TWK_OVERLOAD_REAL(float, f32)
TWK_OVERLOAD_REAL(double, f64)
TWK_OVERLOAD(twk_c128, c128)
TWK_OVERLOAD(twk_bigint, bigint)
#undef TWK_OVERLOAD
#undef TWK_OVERLOAD_REAL

/* One element. offset_in(tensor) is its offset, in elements, in a D or E. */

template <typename Value, typename Offset>
TWK_FN void twk_load_ds(const twk_ops *ops, void *const *tensor, Offset offset_in, Value d[TWK_MAX_DS]) {
    TWK_UNROLL
    for (int i = 0; i < TWK_MAX_DS; i++) d[i] = Value{};
    TWK_ROLLED
    for (int t = TWK_D0; t < TWK_E; t++) {
        Value loaded = {};
        if (ops->step[t - TWK_D0] != TWK_STEP_SKIP) twk_load(&loaded, tensor[t], offset_in(t), ops->dtype[t]);
        /* A run-time index would put the array in scratch memory. */
        TWK_UNROLL
        for (int i = 1; i < TWK_MAX_DS; i++) d[i - 1] = d[i];
        d[TWK_MAX_DS - 1] = loaded;
    }
}

template <typename Value, typename Offset>
TWK_FN void twk_finish_element(const twk_ops *ops, void *const *tensor, Offset offset_in, Value accumulator) {
    Value d[TWK_MAX_DS];
    twk_load_ds(ops, tensor, offset_in, d);
    twk_store(tensor[TWK_E], offset_in(TWK_E), ops->dtype[TWK_E], twk_epilogue(ops, accumulator, d));
}

/* A fragment. */

/* x[i] = function(i, x[i]). An unrolled loop is the faster. A rolled one has one copy of the function, which saves
 * registers and compile time; it works on x[0] and rotates the rest, since registers take only constant indices. */
typedef enum twk_loop { TWK_LOOP_UNROLLED, TWK_LOOP_ROLLED } twk_loop;

template <int COUNT, twk_loop LOOP, typename Real, typename Function>
TWK_FN void twk_transform(Real *x, Function function) {
    if constexpr (LOOP == TWK_LOOP_UNROLLED) {
        TWK_UNROLL
        for (int i = 0; i < COUNT; i++) x[i] = function(i, x[i]);
    } else {
        TWK_ROLLED
        for (int i = 0; i < COUNT; i++) {
            const Real last = function(i, x[0]);
            TWK_UNROLL
            for (int j = 0; j < COUNT; j++) x[j] = j + 1 < COUNT ? x[j + 1] : last;
        }
    }
}

/* A built-in step that is not skipped either multiplies by D, or adds D times this weight. */
static_assert(TWK_STEP_KINDS == 5, "a new kind of step needs a case in twk_apply_step");

TWK_FN bool twk_step_multiplies(const twk_ops *ops, int i) { return ops->step[i] == TWK_STEP_MULTIPLY; }

template <typename Real> TWK_FN Real twk_step_weight(const twk_ops *ops, int i) {
    return ops->step[i] == TWK_STEP_ADD_BETA ? twk_scalars(ops, Real{})->beta[0] : 1;
}

template <int COUNT, typename Real> TWK_FN void twk_apply_step(const twk_ops *ops, int i, Real *x, const Real *d) {
    const Real weight = twk_step_weight<Real>(ops, i);
    const bool multiplies = twk_step_multiplies(ops, i);
    TWK_UNROLL
    for (int v = 0; v < COUNT; v++) x[v] = multiplies ? x[v] * d[v] : twk_mad(weight, d[v], x[v]);
}

/* Unrolled, it chooses the activation outside the loop. */
template <int COUNT, twk_loop LOOP, typename Real, int CANDIDATE = TWK_NO_ACTIVATION + 1>
TWK_FN void twk_apply_activation(int activation, Real *x) {
    if constexpr (LOOP == TWK_LOOP_ROLLED) {
        if (activation != TWK_NO_ACTIVATION)
            twk_transform<COUNT, LOOP>(x, [=](int, Real value) { return twk_activation(activation, value); });
    } else if constexpr (CANDIDATE < TWK_ACTIVATIONS) {
        if (activation != CANDIDATE) twk_apply_activation<COUNT, LOOP, Real, CANDIDATE + 1>(activation, x);
        else twk_transform<COUNT, LOOP>(x, [](int, Real value) { return twk_activation(CANDIDATE, value); });
    }
}

/* Calls step(i) for each D and activate() in their order, with one copy of each. */
template <typename Step, typename Activate>
TWK_FN void twk_walk_epilogue(const twk_ops *ops, int d_count, Step step, Activate activate) {
    TWK_ROLLED
    for (twk_u32 is_late = 0; is_late <= (ops->late_steps != 0); is_late++) {
        TWK_ROLLED
        for (int i = 0; i < d_count; i++)
            if (twk_takes_step(ops, i, is_late)) step(i);
        if (!is_late) activate();
    }
}

#ifdef TWK_YAML_OPS_BY_ROLE
/* x = e_op(alpha * x, D0, D1, ...). load_d is as below. */
template <int COUNT, typename Real, typename LoadD>
TWK_FN void twk_apply_yaml_op(const twk_ops *ops, int d_count, Real alpha, Real *x, LoadD load_d) {
    const auto *scalars = twk_scalars(ops, Real{});
    Real d[TWK_MAX_DS][COUNT] = {};
    TWK_UNROLL /* the compiler drops the loads that the op has no use for */
        for (int i = 0; i < TWK_MAX_DS; i++) if (i < d_count && ops->step[i] != TWK_STEP_SKIP) load_d(TWK_D0 + i, d[i]);
    TWK_UNROLL
    for (int v = 0; v < COUNT; v++) {
        Real inputs[1 + TWK_MAX_DS] = {alpha * x[v]};
        TWK_UNROLL
        for (int i = 0; i < TWK_MAX_DS; i++) inputs[1 + i] = d[i][v];
        if constexpr (sizeof(Real) == sizeof(float)) x[v] = twk_yaml_op_f32(TWK_E, inputs, scalars->e_yaml);
        else x[v] = twk_yaml_op_f64(TWK_E, inputs, scalars->e_yaml);
    }
}
#endif

/* The whole epilogue, in place. load_d(tensor, d) fills a fragment with the matching elements of one D. An instance
 * with a YAML op has that in place of the steps and the activation. */
template <int COUNT, twk_loop ACTIVATION_LOOP, typename Real, typename LoadD>
TWK_FN void twk_apply_epilogue(const twk_ops *ops, int d_count, Real *x, LoadD load_d) {
    const auto *scalars = twk_scalars(ops, Real{});
#ifdef TWK_YAML_OPS_BY_ROLE
    twk_apply_yaml_op<COUNT>(ops, d_count, scalars->alpha[0], x, load_d);
#else
    TWK_UNROLL
    for (int v = 0; v < COUNT; v++) x[v] *= scalars->alpha[0];
    const auto step = [&](int i) {
        Real d[COUNT];
        load_d(TWK_D0 + i, d);
        twk_apply_step<COUNT>(ops, i, x, d);
    };
    twk_walk_epilogue(ops, d_count, step, [&] { twk_apply_activation<COUNT, ACTIVATION_LOOP>(ops->activation, x); });
#endif
}

#endif
