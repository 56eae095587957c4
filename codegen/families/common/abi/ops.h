/* The element operations of one run, as kernels receive them. A family copies the struct into its kernel's arguments.
 *
 * Contraction:
 *   a = A, conjugated, through a_op, and rounded to the compute type; likewise b. "scale" and "negate" never get here:
 *       they are part of alpha.
 *   x = alpha * (sum of a * b)
 *   x = step[i](x, Di) for each D, with x = activation(x) before the late steps; or, if e_op is a YAML op,
 *   x = e_op(x, D0, D1, ...)
 * Transpose:    x = a_op(A)
 * Elementwise:  x = e_op(a_op(A), b_op(B))
 * E = x, converted as common/formats.h says. */
#ifndef TWK_COMMON_ABI_OPS_H
#define TWK_COMMON_ABI_OPS_H

#include "common/abi/types.h"

/* An op defined in the YAML has a code of TWK_YAML_OP or more. It is a hash of the op's definition, so that the library
 * and every pack agree on it. */
enum { TWK_YAML_OP = 16, TWK_MAX_SCALARS = 4 };

/* How a CPU kernel runs a YAML op that is not compiled into it, such as a pack's. */
typedef struct twk_op_calls {
    float (*f32)(int op, const float *inputs, const float *scalars);
    double (*f64)(int op, const double *inputs, const double *scalars);
} twk_op_calls;

enum { TWK_IDENTITY, TWK_SCALE, TWK_NEGATE, TWK_ABS, TWK_SQUARE, TWK_INPUT_RELU }; /* a_op and b_op */

/* An elementwise e_op. min and max give NaN if either input is NaN. Bilinear is alpha * a + beta * b, and does not use
 * b when beta is 0. */
enum { TWK_ADD, TWK_SUBTRACT, TWK_MULTIPLY, TWK_DIVIDE, TWK_MIN, TWK_MAX, TWK_BILINEAR };

/* What an epilogue does with one D. A skipped D is not read: it is absent, or its beta is 0. */
enum { TWK_STEP_SKIP, TWK_STEP_ADD, TWK_STEP_MULTIPLY, TWK_STEP_ADD_BETA, TWK_STEP_YAML_INPUT, TWK_STEP_KINDS };

enum { TWK_NO_ACTIVATION, TWK_RELU, TWK_GELU, TWK_FAST_GELU, TWK_SILU, TWK_ACTIVATIONS }; /* each keeps NaN */

/* The same scalars in both precisions, so that no kernel converts them. Each pair is real, then imaginary. */
typedef struct twk_scalars_f64 {
    double alpha[2], beta[2], a_scale[2], b_scale[2];
    double a_yaml[TWK_MAX_SCALARS], b_yaml[TWK_MAX_SCALARS], e_yaml[TWK_MAX_SCALARS];
} twk_scalars_f64;

typedef struct twk_scalars_f32 {
    float alpha[2], beta[2], a_scale[2], b_scale[2];
    float a_yaml[TWK_MAX_SCALARS], b_yaml[TWK_MAX_SCALARS], e_yaml[TWK_MAX_SCALARS];
} twk_scalars_f32;

typedef struct twk_ops {
    twk_i32 a_op, b_op, e_op;
    twk_i32 step[4];
    twk_i32 activation;
    twk_i32 dtype[TWK_TENSORS]; /* 0 for a tensor that is absent */
    twk_i32 compute;
    twk_i32 math;      /* the type of the epilogue's, or the elementwise, arithmetic */
    twk_u32 conjugate; /* bit t is set if tensor t is conjugated */
    twk_scalars_f32 f32;
    twk_u32 late_steps; /* bit i is set if step i follows the activation */
    twk_scalars_f64 f64;
} twk_ops;

#endif
