/* What the CPU's loop nest and its generated kernels share.
 *
 * The nest computes sums = left * right. Those are A and B, or B and A if the plan swaps them. */
#ifndef TWK_CPU_CONTRACTION_ARGS_H
#define TWK_CPU_CONTRACTION_ARGS_H

#include <stdbool.h>

#include "common/abi/row.h"
#include "common/cpu_routines.h"

enum {
    TWK_CPU_STREAMED_ROWS = 2 /* for so few, an outer product keeps their values in registers, and not their sums */
};

typedef enum twk_cpu_kind {
    TWK_CPU_OUTER, /* multiplies single values of left by vectors along the rows of right */
    TWK_CPU_DOT,   /* multiplies vectors of both along K */
    TWK_CPU_TILES  /* multiplies tiles of words, each of which holds neighbours along K */
} twk_cpu_kind;

typedef struct twk_cpu_contraction_needs {
    twk_cpu_kind kind;
    twk_cpu_extension extension;
    int lanes; /* sums in a vector */
    int acc_dtype, packed_dtype;
    int narrow_dtype; /* a further type that it can read in place, as right or, for dots, as left; or 0 */
    int store_dtype;  /* a further type that it can write to E itself, or 0 */
    int k_multiple;   /* packing pads K to this */
    bool prefetch;
    double cycles_per_multiply; /* of one vector or tile, with the units kept busy */
} twk_cpu_contraction_needs;

typedef struct twk_cpu_span {
    const char *start, *end;
} twk_cpu_span;

/* Memory that the next product will use. A kernel asks for one line of it every `period` steps along K. */
typedef struct twk_cpu_prefetch {
    twk_cpu_span rest;
    const twk_cpu_span *next, *end;
    twk_i64 period;
} twk_cpu_prefetch;

TWK_FN void twk_cpu_prefetch_line(twk_cpu_prefetch *prefetch) {
    if (prefetch->rest.start >= prefetch->rest.end) {
        if (prefetch->next == prefetch->end) return;
        prefetch->rest = *prefetch->next++;
    }
    __builtin_prefetch(prefetch->rest.start, 0, 2);
    prefetch->rest.start += TWK_CPU_LINE_BYTES;
}

/* Both operands are evenly strided along K, from an offset of 0. Of right's columns, an outer product or tile kernel
 * looks up only the first of each panel, and of the sums' only the first of each vector: the others follow it. */
typedef struct twk_cpu_product {
    twk_cpu_view left, right, acc;
    twk_cpu_view e;         /* unless its data is null, the results go here, as `store_dtype`, and not to `acc` */
    const void *last_panel; /* if right is read in place and its last panel is narrow: that panel, packed */
    int real_inputs;        /* as twk_cpu_real_inputs gives them for right */
    bool accumulate;        /* add to the sums, rather than overwrite them */
    bool in_one_chain;      /* an outer product must add its terms one by one, however few its rows */
    twk_cpu_prefetch prefetch;
} twk_cpu_product;

/* The object that an instance's source defines. */
typedef struct twk_cpu_contraction_functions {
    void (*multiply)(twk_cpu_product *product);

    /* Null unless the kernel has packed forms of its own. */
    twk_cpu_pack *pack_left, *pack_right;

    /* Null, or called on each thread around its work. */
    void (*enter)(void);
    void (*leave)(void);

    const twk_cpu_routines *routines[TWK_DTYPES]; /* indexed by the type of the sums, or of an epilogue's arithmetic */
} twk_cpu_contraction_functions;

#endif
