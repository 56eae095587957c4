/* Steps through a problem's boxes, and lists the cache lines of the next one. */
#ifndef TWI_FAMILIES_CPU_THIN_GRID_H
#define TWI_FAMILIES_CPU_THIN_GRID_H

#include "families/cpu_thin/run.h"

typedef struct twi_thin_place {
    int64_t origin[TWK_TENSORS];
    uint64_t cut; /* a bit for each mode whose end cuts the box short */
} twi_thin_place;

typedef struct twi_thin_cursor {
    twi_thin_place place;
    int64_t first[TWI_MAX_FOLDED_MODES]; /* the box's first index along each mode */
} twi_thin_cursor;

void twi_thin_go_to(twi_thin_cursor *cursor, const twi_cpu_thin *plan, int64_t e_box, int64_t k_box);

/* After the last box comes the first. */
void twi_thin_advance(twi_thin_cursor *cursor, const twi_cpu_thin *plan);

void twi_thin_find_extents(const twi_cpu_thin *plan, uint64_t cut, int32_t *extent);

/* Lists the lines of a whole box, or as many as there is room for, as twk_cpu_thin_lookahead has them. `spare` has as
 * much room. Returns how many there are. */
int twi_thin_list_lines(twk_i64 *lines, twk_i64 *spare, int room, const twi_cpu_thin *plan, const twk_ops *ops);

#endif
