/* The host's side of common/box.h, and the cost model that the GPU maps share. */
#ifndef TWI_FAMILIES_COMMON_MAP_GRID_H
#define TWI_FAMILIES_COMMON_MAP_GRID_H

#include "common/box.h"
#include "fold/box.h"
#include "registry/family.h"

/* The values of a choice, for the families that work in boxes. */
enum { TWI_CHOICE_E_RUN, TWI_CHOICE_PATH };

/* What one step along a mode adds to a cut word: 0 unless the mode is cut unevenly. */
uint32_t twi_cut_unit(const twi_box *box, int mode);

void twi_fill_grid(twk_box_grid *grid, const twi_box *box, twi_box_path path);

/* Builds a walk from its fastest digit up. Start from a zeroed one. */
typedef struct twi_walk_builder {
    twk_box_walk walk;
    twk_box_term span; /* what the latest digit would add if it ran one past its end */
} twi_walk_builder;

/* Adds a digit that takes `extent` steps of `scale` elements along a mode. */
void twi_add_digit(twi_walk_builder *builder, const twi_box *box, int mode, int64_t extent, int64_t scale,
                   int64_t shared_stride);
twk_box_walk twi_finish_walk(const twi_walk_builder *builder);

/* A walk over a whole box that follows the lead for about `lanes` indices, and then E. */
twk_box_walk twi_patch_walk(const twi_box *box, int64_t lanes);

typedef struct twi_box_launch {
    int64_t boxes;
    uint32_t threads, shared_bytes;
    bool overlap;
} twi_box_launch;

twi_box_launch twi_plan_launch(const tw_instance *instance, const twi_box *box);

/* `grid` lies within `arguments`. It gets the call's pointers, with A and B exchanged if `swapped`. */
tw_status twi_launch_boxes(const twi_box_launch *launch, const twi_call *call, bool swapped, twk_box_grid *grid,
                           const void *arguments, size_t argument_bytes);

/* What a kernel asks of the device. */
typedef struct twi_map_work {
    double blocks;
    double instructions; /* of all threads */
    double scatter;      /* the share of time that memory loses because accesses near each other come far apart */
    twi_runs lead_runs, e_runs;
    int lead; /* TWK_MAP_E if no input is read in runs */
} twi_map_work;

/* Fills in the blocks and runs. */
twi_map_work twi_box_work(const twi_box *box);

double twi_map_seconds(const twi_map_work *work, const twi_folded *folded, const twi_target *target);

/* The choices of a family that works in boxes: each distinct shape of box, and each distinct path through them.
 * `measure` makes the box that aims at runs of `e_run` elements in E. */
typedef twi_map_work twi_measure_box(twi_box *box, const tw_instance *instance, const twi_folded *folded,
                                     int64_t e_run);
int twi_box_choices(twi_measure_box *measure, const tw_instance *instance, const twi_folded *folded,
                    const twi_target *target, twi_choice found[TWI_MAX_CHOICES]);

#endif
