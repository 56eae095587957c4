/* The box that a block of the small products works on, and each thread's tile of it. */
#ifndef TWI_FAMILIES_SMALL_PRODUCT_BOX_H
#define TWI_FAMILIES_SMALL_PRODUCT_BOX_H

#include "fold/fold.h"
#include "small_product/args.h"

/* The modes of a staged tensor, by the size of their strides. */
typedef struct twi_small_order {
    int count;
    int mode[TWI_MAX_FOLDED_MODES];
} twi_small_order;

/* Modes are numbered as in `folded`, and tensors as in small_product/args.h. */
typedef struct twi_small_box {
    const twi_folded *folded;
    twi_small_order order[TWK_SMALL_STAGED];
    int element_bytes[TWK_SMALL_STAGED]; /* in shared memory */

    int64_t extent[TWI_MAX_FOLDED_MODES];
    int64_t elements[TWK_SMALL_STAGED];
    bool resident[TWK_SMALL_STAGED]; /* an input that lies wholly in every box, and is loaded once */

    int tile_extent[TWI_MAX_FOLDED_MODES]; /* a tile's lines are spread evenly over the box */
    int tile[2];                           /* its lines in M and in N */
} twi_small_box;

static inline int twi_small_operand(int tensor) {
    return tensor < TWK_SMALL_E ? tensor : tensor == TWK_SMALL_E ? TWK_E : TWK_D0 + tensor - TWK_SMALL_STAGED;
}

static inline int64_t twi_small_stride(const twi_small_box *box, int mode, int tensor) {
    return box->folded->modes[mode].stride[twi_small_operand(tensor)];
}

static inline int64_t twi_small_length(const twi_small_box *box, int mode) { return box->folded->modes[mode].length; }

/* How many tiles lie along a mode of E. */
int64_t twi_small_tiles(const twi_small_box *box, int mode);

/* Fills in what does not depend on the box's size. */
void twi_small_start_box(twi_small_box *box, const twi_folded *folded);

/* Shapes the box so that its tensors have long runs, and those that are not resident about `bytes` in all. */
void twi_small_shape_box(twi_small_box *box, int64_t bytes, tw_dtype staged_e);

/* Gives it the largest of the instance's tiles that leaves work for enough threads. */
void twi_small_choose_tile(twi_small_box *box, const struct tw_instance *instance);

#endif
