/* Questions about a folded transpose or elementwise problem. Tensors are numbered TWK_MAP_A, TWK_MAP_B and TWK_MAP_E.
 */
#ifndef TWI_FOLD_MAP_H
#define TWI_FOLD_MAP_H

#include "base/error.h"
#include "common/abi/map.h"
#include "fold/fold.h"

/* A map's tensor as the folded problem and a call number it, and its name in messages. */
static inline int twi_map_tensor(int tensor) { return tensor == TWK_MAP_E ? TWK_E : tensor; }
static inline char twi_map_letter(int tensor) { return "ABE"[tensor]; }

static inline int64_t twi_tile_volume(const struct tw_instance *instance) {
    return (int64_t)instance->tile[0] * instance->tile[1];
}

/* Whether it only moves bits: a transpose with no conversion, op or conjugation. */
bool twi_map_is_plain(const twi_folded *folded);

bool twi_map_has_types(const twk_map_types *types, const twi_folded *folded, twi_reason *why);

/* Whether no element straddles a multiple of its own size, as a complex one may. */
bool twi_map_has_whole_elements(const twi_folded *folded, twi_reason *why);

/* The offsets of a tensor's first and last elements in memory. */
typedef struct twi_offset_range {
    int64_t lowest, highest;
} twi_offset_range;

twi_offset_range twi_map_span(const twi_folded *folded, int tensor);

#endif
