/* Makes the structs of common/tile_scheduler.h. */
#ifndef TWI_FAMILIES_COMMON_TILE_SCHEDULER_H
#define TWI_FAMILIES_COMMON_TILE_SCHEDULER_H

#include "common/tile_scheduler.h"
#include "families/common/modes.h"

/* For matrices of `rows` x `columns` tiles, in bands of about `band` rows: at least one, and at most all. */
static inline twk_tile_scheduler twi_tile_scheduler(int64_t rows, int64_t columns, int64_t band, int64_t slices) {
    const int64_t band_rows = twi_max(1, twi_min(band, rows)), last_band = (rows - 1) / band_rows;
    return (twk_tile_scheduler){.tiles = twi_divisor(rows * columns),
                                .slices = twi_divisor(slices),
                                .band_tiles = twi_divisor(band_rows * columns),
                                .band_rows = twi_divisor(band_rows),
                                .last_band_rows = twi_divisor(rows - last_band * band_rows),
                                .last_band = (twk_u32)last_band,
                                .columns = (twk_u32)columns};
}

static inline twk_chiplet_remap twi_chiplet_remap(int64_t blocks, int chiplets) {
    const twk_divisor divisor = twi_divisor(chiplets);
    return (twk_chiplet_remap){divisor, (twk_u32)(blocks / divisor.value), (twk_u32)(blocks % divisor.value)};
}

#endif
