/* One launch of the small products: its arguments, and what the cost model needs to know of it. */
#ifndef TWI_FAMILIES_SMALL_PRODUCT_LAUNCH_H
#define TWI_FAMILIES_SMALL_PRODUCT_LAUNCH_H

#include "families/small_product/layout.h"
#include "registry/family.h"

typedef struct twi_small_launch {
    twi_small_box box;
    twi_small_layout layout[TWK_SMALL_STAGED];
    twk_small_product_args *args;
    bool swap; /* the kernel's A is the problem's B, since its tiles have no more columns than rows */
    double tensor_bytes[TWK_SMALL_STAGED], bytes; /* in device memory, and with the Ds */
    int64_t boxes;
    int64_t shared_bytes;
    int resident_blocks;
} twi_small_launch;

/* The kernel's number for one of the problem's tensors, and the reverse. */
static inline int twi_small_slot(const twi_small_launch *launch, int tensor) {
    return tensor < TWK_SMALL_E ? tensor ^ launch->swap : tensor;
}

/* These come in turn. The second and third can be repeated, and return false if the kernel cannot run that way. */
void twi_small_start_launch(twi_small_launch *launch, const twi_folded *folded, twk_small_product_args *args);
bool twi_small_plan_boxes(twi_small_launch *launch, const tw_instance *instance, int64_t box_bytes);
bool twi_small_plan_blocks(twi_small_launch *launch, const tw_instance *instance, const twi_target *target, int stages,
                           bool persistent);
void twi_small_write_offsets(const twi_small_launch *launch);

double twi_small_seconds(const twi_small_launch *launch, const tw_instance *instance, const twi_target *target);

#endif
