/* Cuts a transpose or elementwise problem into boxes: tiles that may span any number of modes.
 *
 * A box grows along E's fastest modes and along those of the "lead", the input that is laid out unlike E, so that it is
 * made of long runs in both, however short the modes are. It covers all of some modes and one step of most others. At
 * most two lie between, one for each side. */
#ifndef TWI_FOLD_BOX_H
#define TWI_FOLD_BOX_H

#include "fold/map.h"

typedef struct twi_box_mode {
    int64_t length;
    int64_t extent; /* how much of it a box covers */
    int64_t stride[TWK_MAP_TENSORS];
} twi_box_mode;

/* Mode numbers, fastest first. Those along which the tensor is constant come last. */
typedef struct twi_mode_order {
    uint8_t mode[TWK_MAP_MAX_MODES];
} twi_mode_order;

typedef struct twi_box {
    int count; /* at least 1 */
    int lead;  /* TWK_MAP_E if no large input is laid out unlike E */
    int bytes[TWK_MAP_TENSORS];
    twi_mode_order lead_order;
    twi_box_mode modes[TWK_MAP_MAX_MODES]; /* in E's order */
} twi_box;

/* A box of one element. */
void twi_box_start(twi_box *box, const twi_folded *folded);

/* Grows it to at most `volume` elements, aiming at runs of `e_run` in E and of volume / e_run in the lead. Offsets
 * within a box fit in 32 bits. */
void twi_box_grow(twi_box *box, int64_t volume, int64_t e_run);

/* Before growing: makes each `factor` steps of a mode into one. */
void twi_box_coarsen(twi_box *box, int mode, int64_t factor);

/* Whether `mode`, which is the tensor's fastest, has stride 1. */
bool twi_box_is_contiguous(const twi_box *box, int tensor, int mode, twi_reason *why);

twi_mode_order twi_box_order(const twi_box *box, int tensor);
int64_t twi_box_volume(const twi_box *box);
int64_t twi_box_count(const twi_box *box);

/* The pieces of memory, side by side, in which a box meets a tensor. */
typedef struct twi_runs {
    int64_t bytes;
    int64_t alignment; /* of their starts and lengths, in bytes from the tensor's pointer */
} twi_runs;

/* For E or the lead. */
twi_runs twi_box_runs(const twi_box *box, int tensor);

/* The order in which boxes are visited: along E, along the lead, or along both in turn. */
typedef enum twi_box_path { TWI_ALONG_E, TWI_ALONG_LEAD, TWI_ALONG_BOTH } twi_box_path;

/* Lists the modes that have several boxes, fastest first, and returns how many there are. */
int twi_box_grid_order(const twi_box *box, twi_box_path path, twi_mode_order *order);

#endif
