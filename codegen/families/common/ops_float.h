/* The real and complex functions of common/ops.h, in f32 and c64 or, with TWK_IN_DOUBLE, in f64 and c128. It has no
 * guard, since it is included once for each. */
#include "common/abi/ops.h"
#include "common/convert.h"
#include "common/math.h"

#ifndef TWK_IN_DOUBLE
enum { TWK_YAML_INPUTS = 5 }; /* the most that an op has */

/* Whether step i is among those before the activation or, if `is_late` is 1, among those after it. */
TWK_FN int twk_takes_step(const twk_ops *ops, int i, twk_u32 is_late) {
    return ops->step[i] != TWK_STEP_SKIP && (ops->late_steps >> i & 1) == is_late;
}

#ifdef TWK_YAML_OPS_BY_ROLE
#define TWK_YAML_KEY(role, code) (role)
#else
#define TWK_YAML_KEY(role, code) (code)
#endif

#define TWK_REAL float
#define TWK_COMPLEX twk_c64
#define TWK_SCALARS f32
#define TWK_R(name) twk_##name##_f32
#define TWK_C(name) twk_##name##_c64
#else
#define TWK_REAL double
#define TWK_COMPLEX twk_c128
#define TWK_SCALARS f64
#define TWK_R(name) twk_##name##_f64
#define TWK_C(name) twk_##name##_c128
#endif

TWK_FN TWK_REAL TWK_R(input_op)(int op, TWK_REAL x, TWK_REAL scale) {
    switch (op) {
    case TWK_SCALE: return scale * x;
    case TWK_NEGATE: return -x;
    case TWK_ABS: return TWK_R(fabs)(x);
    case TWK_SQUARE: return x * x;
    case TWK_INPUT_RELU: return TWK_R(relu)(x);
    default: return x;
    }
}

TWK_FN TWK_REAL TWK_R(a_op)(const twk_ops *ops, TWK_REAL x) {
#ifdef TWK_HAS_YAML_OPS
    const TWK_REAL inputs[TWK_YAML_INPUTS] = {x};
    if (ops->a_op >= TWK_YAML_OP)
        return TWK_R(yaml_op)(TWK_YAML_KEY(TWK_A, ops->a_op), inputs, ops->TWK_SCALARS.a_yaml);
#endif
    return TWK_R(input_op)(ops->a_op, x, ops->TWK_SCALARS.a_scale[0]);
}

TWK_FN TWK_REAL TWK_R(b_op)(const twk_ops *ops, TWK_REAL x) {
#ifdef TWK_HAS_YAML_OPS
    const TWK_REAL inputs[TWK_YAML_INPUTS] = {x};
    if (ops->b_op >= TWK_YAML_OP)
        return TWK_R(yaml_op)(TWK_YAML_KEY(TWK_B, ops->b_op), inputs, ops->TWK_SCALARS.b_yaml);
#endif
    return TWK_R(input_op)(ops->b_op, x, ops->TWK_SCALARS.b_scale[0]);
}

TWK_FN TWK_REAL TWK_R(binary)(int op, TWK_REAL a, TWK_REAL b, TWK_REAL alpha, TWK_REAL beta) {
    switch (op) {
    case TWK_ADD: return a + b;
    case TWK_SUBTRACT: return a - b;
    case TWK_MULTIPLY: return a * b;
    case TWK_DIVIDE: return a / b;
    case TWK_MIN: return ((a < b) | (a != a)) ? a : b;
    case TWK_MAX: return ((a > b) | (a != a)) ? a : b;
    default: return beta == 0 ? alpha * a : TWK_R(mad)(beta, b, alpha * a);
    }
}

TWK_FN TWK_REAL TWK_R(elementwise)(const twk_ops *ops, TWK_REAL a, TWK_REAL b) {
#ifdef TWK_HAS_YAML_OPS
    const TWK_REAL inputs[TWK_YAML_INPUTS] = {a, b};
    if (ops->e_op >= TWK_YAML_OP)
        return TWK_R(yaml_op)(TWK_YAML_KEY(TWK_E, ops->e_op), inputs, ops->TWK_SCALARS.e_yaml);
#endif
    return TWK_R(binary)(ops->e_op, a, b, ops->TWK_SCALARS.alpha[0], ops->TWK_SCALARS.beta[0]);
}

TWK_FN TWK_REAL TWK_R(step)(int step, TWK_REAL x, TWK_REAL d, TWK_REAL beta) {
    switch (step) {
    case TWK_STEP_ADD: return x + d;
    case TWK_STEP_MULTIPLY: return x * d;
    case TWK_STEP_ADD_BETA: return TWK_R(mad)(beta, d, x);
    default: return x;
    }
}

TWK_FN TWK_REAL TWK_R(activation)(int activation, TWK_REAL x) {
    switch (activation) {
    case TWK_RELU: return TWK_R(relu)(x);
    case TWK_GELU: return TWK_R(gelu)(x);
    case TWK_FAST_GELU: return TWK_R(fast_gelu)(x);
    case TWK_SILU: return TWK_R(silu)(x);
    default: return x;
    }
}

TWK_FN TWK_REAL TWK_R(epilogue)(const twk_ops *ops, TWK_REAL sum, const TWK_REAL d[4]) {
    TWK_REAL x = ops->TWK_SCALARS.alpha[0] * sum;
#ifdef TWK_HAS_YAML_OPS
    const TWK_REAL inputs[TWK_YAML_INPUTS] = {x, d[0], d[1], d[2], d[3]};
    if (ops->e_op >= TWK_YAML_OP)
        return TWK_R(yaml_op)(TWK_YAML_KEY(TWK_E, ops->e_op), inputs, ops->TWK_SCALARS.e_yaml);
#endif
    TWK_ROLLED
    for (twk_u32 is_late = 0; is_late <= (ops->late_steps != 0); is_late++) {
        TWK_UNROLL
        for (int i = 0; i < 4; i++)
            if (twk_takes_step(ops, i, is_late)) x = TWK_R(step)(ops->step[i], x, d[i], ops->TWK_SCALARS.beta[0]);
        if (!is_late) x = TWK_R(activation)(ops->activation, x);
    }
    return x;
}

TWK_FN TWK_COMPLEX TWK_C(add)(TWK_COMPLEX a, TWK_COMPLEX b) { return TWK_C(make)(a.re + b.re, a.im + b.im); }

/* a * b + c. A real number has no imaginary part that could meet an infinity and make NaN. */
TWK_FN TWK_COMPLEX TWK_C(mad)(TWK_COMPLEX a, TWK_COMPLEX b, TWK_COMPLEX c) {
    c.re = TWK_R(mad)(a.re, b.re, c.re);
    if (b.im != 0) c.im = TWK_R(mad)(a.re, b.im, c.im);
    if (a.im != 0) c.im = TWK_R(mad)(a.im, b.re, c.im);
    if (a.im != 0 && b.im != 0) c.re = TWK_R(mad)(-a.im, b.im, c.re);
    return c;
}

TWK_FN TWK_COMPLEX TWK_C(multiply)(TWK_COMPLEX a, TWK_COMPLEX b) {
    const TWK_REAL both = ((a.im != 0) & (b.im != 0)) ? a.im * b.im : 0;
    return TWK_C(make)(a.re * b.re - both, (b.im != 0 ? a.re * b.im : 0) + (a.im != 0 ? a.im * b.re : 0));
}

/* The same with no tests, for factors that are both complex or of which one is finite. */
TWK_FN TWK_COMPLEX TWK_C(product)(TWK_COMPLEX a, TWK_COMPLEX b) {
    return TWK_C(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

TWK_FN TWK_COMPLEX TWK_C(scaled)(TWK_COMPLEX z, const TWK_REAL factor[2]) {
    if (factor[1] == 0) return TWK_C(make)(factor[0] * z.re, factor[0] * z.im);
    return TWK_C(product)(z, TWK_C(make)(factor[0], factor[1]));
}

/* Division and magnitude scale by the larger part first, so that no square overflows. */
TWK_FN TWK_COMPLEX TWK_C(divide)(TWK_COMPLEX a, TWK_COMPLEX b) {
    if (b.im == 0) return TWK_C(make)(a.re / b.re, a.im != 0 || b.re == 0 ? a.im / b.re : 0);
    const TWK_REAL size = TWK_R(fmax)(TWK_R(fabs)(b.re), TWK_R(fabs)(b.im)), half = size > 1 ? 0.5F : 1;
    if (size == (TWK_REAL)twk_infinity()) return TWK_C(make)(0 * a.re, 0 * a.im);
    const TWK_COMPLEX unit = TWK_C(make)(b.re / size * half, -b.im / size * half);
    const TWK_COMPLEX product = TWK_C(product)(a, unit);
    const TWK_REAL norm = b.re * unit.re - b.im * unit.im;
    return TWK_C(make)(product.re / norm, product.im / norm);
}

TWK_FN TWK_REAL TWK_C(magnitude)(TWK_COMPLEX z) {
    const TWK_REAL size = TWK_R(fmax)(TWK_R(fabs)(z.re), TWK_R(fabs)(z.im));
    if (size == (TWK_REAL)twk_infinity()) return size;
    const TWK_REAL divisor = size == 0 ? 1 : size;
    return size * TWK_R(sqrt)((z.re / divisor) * (z.re / divisor) + (z.im / divisor) * (z.im / divisor));
}

/* z as an element of `tensor`: conjugated if that is. */
TWK_FN TWK_COMPLEX TWK_C(conjugate)(const twk_ops *ops, int tensor, TWK_COMPLEX z) {
    return TWK_C(make)(z.re, ops->conjugate >> tensor & 1 ? -z.im : z.im);
}

TWK_FN TWK_COMPLEX TWK_C(input_op)(int op, TWK_COMPLEX z, const TWK_REAL scale[2]) {
    switch (op) {
    case TWK_SCALE: return TWK_C(scaled)(z, scale);
    case TWK_NEGATE: return TWK_C(make)(-z.re, -z.im);
    case TWK_ABS: return TWK_C(make)(TWK_C(magnitude)(z), 0);
    case TWK_SQUARE: return TWK_C(multiply)(z, z);
    default: return z;
    }
}

TWK_FN TWK_COMPLEX TWK_C(a_op)(const twk_ops *ops, TWK_COMPLEX z) {
    return TWK_C(input_op)(ops->a_op, TWK_C(conjugate)(ops, TWK_A, z), ops->TWK_SCALARS.a_scale);
}

TWK_FN TWK_COMPLEX TWK_C(b_op)(const twk_ops *ops, TWK_COMPLEX z) {
    return TWK_C(input_op)(ops->b_op, TWK_C(conjugate)(ops, TWK_B, z), ops->TWK_SCALARS.b_scale);
}

TWK_FN TWK_COMPLEX TWK_C(binary)(int op, TWK_COMPLEX a, TWK_COMPLEX b, const TWK_REAL alpha[2],
                                 const TWK_REAL beta[2]) {
    switch (op) {
    case TWK_ADD: return TWK_C(add)(a, b);
    case TWK_SUBTRACT: return TWK_C(make)(a.re - b.re, a.im - b.im);
    case TWK_MULTIPLY: return TWK_C(multiply)(a, b);
    case TWK_DIVIDE: return TWK_C(divide)(a, b);
    default:
        if (beta[0] == 0 && beta[1] == 0) return TWK_C(scaled)(a, alpha);
        return TWK_C(add)(TWK_C(scaled)(a, alpha), TWK_C(scaled)(b, beta));
    }
}

TWK_FN TWK_COMPLEX TWK_C(elementwise)(const twk_ops *ops, TWK_COMPLEX a, TWK_COMPLEX b) {
    return TWK_C(binary)(ops->e_op, a, b, ops->TWK_SCALARS.alpha, ops->TWK_SCALARS.beta);
}

TWK_FN TWK_COMPLEX TWK_C(step)(int step, TWK_COMPLEX x, TWK_COMPLEX d, const TWK_REAL beta[2]) {
    switch (step) {
    case TWK_STEP_ADD: return TWK_C(add)(x, d);
    case TWK_STEP_MULTIPLY: return TWK_C(multiply)(x, d);
    case TWK_STEP_ADD_BETA: return TWK_C(add)(x, TWK_C(scaled)(d, beta));
    default: return x;
    }
}

TWK_FN TWK_COMPLEX TWK_C(epilogue)(const twk_ops *ops, TWK_COMPLEX sum, const TWK_COMPLEX d[4]) {
    TWK_COMPLEX x = TWK_C(scaled)(sum, ops->TWK_SCALARS.alpha);
    TWK_UNROLL
    for (int i = 0; i < 4; i++)
        x = TWK_C(step)(ops->step[i], x, TWK_C(conjugate)(ops, TWK_D0 + i, d[i]), ops->TWK_SCALARS.beta);
    return x;
}

#undef TWK_REAL
#undef TWK_COMPLEX
#undef TWK_SCALARS
#undef TWK_R
#undef TWK_C
