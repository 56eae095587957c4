/* Applies a twk_ops to one element. With T one of f32, f64, c64 and c128, and for all but the epilogue's parts i32:
 *
 *   twk_a_op_T(ops, x), twk_b_op_T(ops, x)    conjugation and the input op; no rounding to the compute type
 *   twk_elementwise_T(ops, a, b)              e_op, on values that have been through their input ops
 *   twk_epilogue_T(ops, sum, d)               alpha and all after it; d[i], as loaded, is used unless step i is skipped
 *
 * To choose once for many elements, switch outside the loop and pass a constant to the parts:
 *
 *   twk_input_op_T(op, x, scale)    twk_step_T(step, x, d, beta)    twk_binary_T(op, a, b, alpha, beta)
 *   twk_activation_T(activation, x), real only
 *
 * YAML ops are real. A source that has any defines, before it includes this header, TWK_HAS_YAML_OPS and
 *
 *   TWK_FN float twk_yaml_op_f32(int op, const float *inputs, const float *scalars)
 *
 * and its f64 twin. `op` is the op's code. If the source also defines TWK_YAML_OPS_BY_ROLE, `op` is instead TWK_A,
 * TWK_B or TWK_E, so that an instance that names its ops does not change when other ops are added. */
#ifndef TWK_COMMON_OPS_H
#define TWK_COMMON_OPS_H

#include "common/ops_float.h"
#define TWK_IN_DOUBLE
#include "common/ops_float.h" // NOLINT(readability-duplicate-include)
#undef TWK_IN_DOUBLE

#ifndef __cplusplus /* every build has C kernels */
_Static_assert(TWK_STEP_KINDS == 5 && TWK_ACTIVATIONS == 5, "a new one needs a case in ops_float.h and bigint.h");
#endif

/* Integer arithmetic wraps. What needs a fraction is done in f64 and rounded. */

TWK_FN twk_i32 twk_input_op_i32(int op, twk_i32 x, double scale) {
    switch (op) {
    case TWK_SCALE: return twk_f64_to_i32(scale * x);
    case TWK_NEGATE: return (twk_i32)(0 - (twk_u32)x);
    case TWK_ABS: return x < 0 ? (twk_i32)(0 - (twk_u32)x) : x;
    case TWK_SQUARE: return (twk_i32)((twk_u32)x * (twk_u32)x);
    case TWK_INPUT_RELU: return twk_max_i32(x, 0);
    default: return x;
    }
}

TWK_FN twk_i32 twk_binary_i32(int op, twk_i32 a, twk_i32 b, double alpha, double beta) {
    switch (op) {
    case TWK_ADD: return (twk_i32)((twk_u32)a + (twk_u32)b);
    case TWK_SUBTRACT: return (twk_i32)((twk_u32)a - (twk_u32)b);
    case TWK_MULTIPLY: return (twk_i32)((twk_u32)a * (twk_u32)b);
    case TWK_MIN: return twk_min_i32(a, b);
    case TWK_MAX: return twk_max_i32(a, b);
    case TWK_DIVIDE: return twk_f64_to_i32((double)a / b);
    default: return twk_f64_to_i32(alpha * a + beta * b);
    }
}

TWK_FN twk_i32 twk_a_op_i32(const twk_ops *ops, twk_i32 x) {
    return twk_input_op_i32(ops->a_op, x, ops->f64.a_scale[0]);
}
TWK_FN twk_i32 twk_b_op_i32(const twk_ops *ops, twk_i32 x) {
    return twk_input_op_i32(ops->b_op, x, ops->f64.b_scale[0]);
}

TWK_FN twk_i32 twk_elementwise_i32(const twk_ops *ops, twk_i32 a, twk_i32 b) {
    return twk_binary_i32(ops->e_op, a, b, ops->f64.alpha[0], ops->f64.beta[0]);
}

#endif
