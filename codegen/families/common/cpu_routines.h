/* The conversions and element ops that surround every CPU contraction kernel. They are compiled once for each arch and
 * type, in an instance that is always built. */
#ifndef TWK_COMMON_CPU_ROUTINES_H
#define TWK_COMMON_CPU_ROUTINES_H

#include "common/abi/ops.h"
#include "common/cpu_view.h"

enum { TWK_CPU_LINE_BYTES = 64 };

/* Copies a block of TWK_A or TWK_B through its input op. */
typedef void twk_cpu_pack(const twk_cpu_view *from, const twk_cpu_panels *to, const twk_ops *ops, int tensor);

typedef struct twk_cpu_routines {
    /* Pads each row with zeros to a whole vector. */
    twk_cpu_pack *pack;

    /* Writes row-major sums of this type to E. */
    void (*store)(const twk_cpu_view *acc, const twk_cpu_view *e);

    /* Writes row-major sums to E through the epilogue, in this type. `views` is indexed by TWK_D0 ... TWK_E. */
    void (*finish)(const twk_cpu_view *acc, const twk_cpu_view *views, const twk_ops *ops);

    void (*add)(void *acc, const void *more, twk_i64 count);
} twk_cpu_routines;

/* Which factors of a complex product are real. Their imaginary parts, which could meet an infinity, are left out. */
enum { TWK_CPU_REAL_VECTOR = 1, TWK_CPU_REAL_FACTOR = 2 };

/* `tensor` is the input that gives sums_mad its vectors. */
TWK_FN int twk_cpu_real_inputs(const twk_ops *ops, int tensor) {
    const int is_real[] = {!twk_is_complex(ops->dtype[TWK_A]) || ops->a_op == TWK_ABS,
                           !twk_is_complex(ops->dtype[TWK_B]) || ops->b_op == TWK_ABS};
    return is_real[tensor] * TWK_CPU_REAL_VECTOR + is_real[TWK_A + TWK_B - tensor] * TWK_CPU_REAL_FACTOR;
}

#endif
