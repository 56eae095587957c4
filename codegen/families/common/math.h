/* The closed list of functions that kernels and YAML expressions may call, each as twk_<name>_f32 and twk_<name>_f64:
 *
 *   fabs floor ceil trunc rint sqrt rsqrt exp exp2 expm1 log log2 log1p sin cos tanh erf erfc sigmoid
 *   fmin fmax copysign pow          (two arguments)
 *   fma                             (three)
 *
 * They treat NaN and infinities as C's functions do, and docs/accuracy.md states their errors. None has a branch, so
 * a CPU loop over them vectorises (GCC needs -fno-trapping-math -fno-math-errno). */
#ifndef TWK_COMMON_MATH_H
#define TWK_COMMON_MATH_H

#include "common/math/f32.h"
#include "common/math/f64.h"

#endif
