/* How a box of the small products lies in shared memory. */
#ifndef TWI_FAMILIES_SMALL_PRODUCT_LAYOUT_H
#define TWI_FAMILIES_SMALL_PRODUCT_LAYOUT_H

#include "families/small_product/box.h"

/* One staged tensor's part of the box. All sizes are in bytes. */
typedef struct twi_small_layout {
    int64_t stride[TWI_MAX_FOLDED_MODES]; /* 0 along a mode that it lacks */
    int64_t bytes;
    bool in_chunks;
    bool aligned;       /* every run starts a chunk */
    int run_modes;      /* how many of its first modes make a run; 0 unless it moves in chunks */
    int64_t run_bytes;  /* of those */
    int64_t contiguous; /* in device memory, where padding does not end a run */
    int passes;         /* that the banks need for 32 neighbouring threads to take one element each for their tiles */
} twi_small_layout;

/* Pads the tensor where neighbouring threads' tiles would meet in the same banks. */
void twi_small_lay_out(const twi_small_box *box, int tensor, bool may_use_chunks, twi_small_layout *layout);

/* Whether the tensor's runs are long enough for chunks, and its elements lie within them. */
bool twi_small_suits_chunks(const twi_small_box *box, int tensor);

#endif
