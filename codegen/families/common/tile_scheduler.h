/* The tile scheduler: from the number of a block, or of a persistent block's turn, to its work.
 * The host's half is src/families/common/tile_scheduler.h. */
#ifndef TWK_COMMON_TILE_SCHEDULER_H
#define TWK_COMMON_TILE_SCHEDULER_H

#include "common/abi/divisor.h"

/* Work counts through the tiles of a matrix, then the slices of split-K, then the batch. Tiles are rasterised in bands
 * of a few rows, a column at a time, so that those that run together share their inputs in L2. */
typedef struct twk_tile_scheduler {
    twk_divisor tiles, slices;
    twk_divisor band_tiles, band_rows, last_band_rows;
    twk_u32 last_band, columns;
} twk_tile_scheduler;

/* The hardware deals blocks to chiplets in turn. Renumbering them gives each chiplet, and so each L2, a run of work. */
typedef struct twk_chiplet_remap {
    twk_divisor chiplets;
    twk_u32 blocks_each, extra_blocks; /* the grid divided by `chiplets`, and the remainder */
} twk_chiplet_remap;

#ifdef __cplusplus
#include "common/gpu.h"

/* `row` and `column` count tiles. `tile` numbers them within their matrix. */
typedef struct twk_work_tile {
    twk_u32 batch, slice, tile, row, column;
} twk_work_tile;

/* A serpentine crosses every other band backwards, so that it starts on the columns that are still in L2. */
typedef enum twk_raster { TWK_RASTER_FORWARD, TWK_RASTER_SERPENTINE } twk_raster;

TWK_FN twk_work_tile twk_schedule_tile(const twk_tile_scheduler *scheduler, twk_u32 index, const twk_raster raster) {
    twk_work_tile work;
    work.tile = twk_take_digit(&index, scheduler->tiles);
    work.slice = twk_take_digit(&index, scheduler->slices);
    work.batch = index;

    twk_u32 band = work.tile;
    work.column = twk_take_digit(&band, scheduler->band_tiles);
    const twk_divisor rows = band == scheduler->last_band ? scheduler->last_band_rows : scheduler->band_rows;
    work.row = band * scheduler->band_rows.value + twk_take_digit(&work.column, rows);
    if (raster == TWK_RASTER_SERPENTINE && band % 2) work.column = scheduler->columns - 1 - work.column;
    return work;
}

TWK_FN twk_u32 twk_remap_block(const twk_chiplet_remap *remap, twk_u32 block) {
    const twk_u32 chiplet = twk_take_digit(&block, remap->chiplets);
    return block + chiplet * remap->blocks_each + twk_min_u32(chiplet, remap->extra_blocks);
}
#endif

#endif
