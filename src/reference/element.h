/* One element of E, straight from the definition. */
#ifndef TWI_REFERENCE_ELEMENT_H
#define TWI_REFERENCE_ELEMENT_H

#include "problem/arguments.h"
#include "reference/arithmetic.h"

enum { TWI_E_OP = 2 }; /* its place in `yaml_scalars` */

typedef struct twi_reference {
    const twi_arguments *arguments; /* the problem and its scalars */

    /* The input's element at this offset from its pointer. It need be exact only where its double is not. */
    twi_number (*load)(const void *context, int tensor, int64_t offset);
    const void *context;
    const int32_t *offsets; /* in host memory */

    tw_dtype math;                             /* what the element operations compute in */
    int64_t elements, terms;                   /* of E, and in each of its sums */
    int64_t stride[TWK_TENSORS][TW_MAX_MODES]; /* by the problem's modes */
    double yaml_scalars[3][TWK_MAX_SCALARS];   /* of a_op, b_op and e_op */
} twi_reference;

/* Sets all but `load` and `context`. */
void twi_reference_init(twi_reference *reference, const twi_arguments *arguments);

/* Where each tensor is at E's element of this number, counting with E's last mode fastest. Of a linear problem, it
 * finds only E. */
void twi_reference_locate(const twi_reference *reference, int64_t element, int64_t offset[TWK_TENSORS]);

typedef struct twi_sum {
    twi_number value;
    double magnitude; /* the sum of its terms' sizes, which bounds rounding errors */
} twi_sum;

/* A contraction's sum, or the other operations' a_op(A). */
twi_sum twi_reference_sum(const twi_reference *reference, const int64_t offset[TWK_TENSORS]);

/* A contraction's epilogue. `largest` is raised to the size of the largest value on the way. */
twi_number twi_reference_epilogue(const twi_reference *reference, const int64_t offset[TWK_TENSORS], twi_number sum,
                                  double *largest);
double twi_reference_activate(int activation, double x);

/* The rest of the way to E, before it is rounded. `largest` receives the size of the largest value on the way. */
twi_number twi_reference_finish(const twi_reference *reference, const int64_t offset[TWK_TENSORS], twi_number sum,
                                double *largest);

#endif
