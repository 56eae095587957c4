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

enum { TWI_THIN_MAX_LINES = 768 };

typedef struct twi_thin_lines {
    int end[TWK_TENSORS]; /* of each tensor's offsets */
    int32_t offsets[TWI_THIN_MAX_LINES];
    const char *addresses[TWI_THIN_MAX_LINES];
} twi_thin_lines;

/* Those of a whole box, or as many as there is room for. */
void twi_thin_list_lines(twi_thin_lines *lines, const twi_cpu_thin *plan);

/* Leaves out the tensors that the next box meets where this one does. */
twk_cpu_thin_lookahead twi_thin_look_ahead(twi_thin_lines *lines, const twi_cpu_thin *plan, const twi_call *call,
                                           const twi_thin_place *at, const twi_thin_place *next);

#endif
