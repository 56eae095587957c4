/* The cost model that the GPU maps share. */
#ifndef TWI_FAMILIES_COMMON_MAP_COST_H
#define TWI_FAMILIES_COMMON_MAP_COST_H

#include "fold/box.h"
#include "registry/family.h"

/* The values of a choice, for the families that work in boxes. */
enum { TWI_CHOICE_E_RUN, TWI_CHOICE_PATH };

/* What a kernel asks of the device. */
typedef struct twi_map_work {
    double blocks;
    double instructions; /* of all threads */
    double trips;        /* to memory, beyond a plain kernel's */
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
