/* How an mma.sync or FMA instance covers a problem with tiles. mma_sync/args.h explains the terms. */
#ifndef TWI_FAMILIES_MMA_SYNC_TILING_H
#define TWI_FAMILIES_MMA_SYNC_TILING_H

#include "families/common/modes.h"
#include "families/common/split_k.h"
#include "mma_sync/args.h"
#include "registry/family.h"

/* K's modes may be split in up to this many more. */
enum { TWI_MMA_SYNC_EXTRA_MODES = 2 };

/* Of a group or a grid; the rest is room for a tile past its end. */
enum { TWI_MMA_SYNC_MAX_INDEX = INT32_MAX - 4096 };

typedef struct twi_tiled_side {
    twi_mode_list x, y;
    int run, height;
    int64_t x_tiles, tiles;
    int copy_bytes;
    bool is_shifted;
    bool is_aligned;      /* it could be copied in the widest pieces, whether or not this instance does */
    twi_mode padded;      /* stands for y's first mode if that is padded */
    int64_t first_length; /* and then its true length; otherwise 0 */
    int64_t load_piece;   /* elements that a tile reads from consecutive addresses */
} twi_tiled_side;

typedef struct twi_tiling {
    const tw_instance *instance;
    const twk_mma_sync_needs *needs;
    const twi_folded *folded; /* as twi_orient gave it */
    bool swap;
    int store_side;
    twi_tiled_side side[2];
    twi_mode_list k;
    twi_mode k_pieces[2 * TWI_MMA_SYNC_EXTRA_MODES];
} twi_tiling;

/* Whether the instance reads each input along its closest mode, with A and B exchanged or not. */
bool twi_tiling_suits(const tw_instance *instance, const twi_folded *folded, bool swap);
bool twi_is_k_major(const twi_folded *folded, int input);

/* Orders K. The sides are then tiled, and may be tiled again, by twi_tile_side. */
void twi_start_tiling(const tw_instance *instance, const twi_folded *oriented, bool swap, twi_tiling *tiling);

/* The runs worth trying; returns how many. */
enum { TWI_MOST_RUNS = 4 };
int twi_list_runs(const twi_tiling *tiling, int side, int runs[TWI_MOST_RUNS]);
void twi_tile_side(twi_tiling *tiling, int side, int run);

/* How the accumulators reach E, in the only launch or in the one that `reduces` the splits. `piece` receives the
 * elements that a tile writes to consecutive addresses. */
twk_mma_sync_store twi_plan_store(const twi_tiling *tiling, bool reduces, int64_t *piece);

/* For a store in runs: each side's segments, and where they are staged. */
void twi_describe_segments(const twi_tiling *tiling, twk_mma_sync_side side[2]);

/* Dynamic shared memory for a block that sums `k` products and then stores as `store` says. */
int twi_tiling_shared_bytes(const twi_tiling *tiling, const twk_mma_sync_store *store, int64_t k, bool persistent);
int twi_stages_bytes(const twi_tiling *tiling, int64_t k);
bool twi_can_persist(const twi_tiling *tiling, const twi_target *target);

/* The most that any tiling by this instance needs. */
int twi_most_shared_bytes(const tw_instance *instance, int d_count);

static inline int64_t twi_tile_count(const twi_tiling *tiling) {
    return tiling->side[0].tiles * tiling->side[1].tiles * tiling->folded->group[TWI_G].size;
}

static inline twi_slices twi_tiling_slices(const twi_tiling *tiling, int64_t wanted) {
    return twi_split_k(tiling->k.size, wanted, tiling->instance->tile[2]);
}

/* The blocks that a multiprocessor runs at once, each with this much shared memory. */
int twi_resident_blocks(const twi_tiling *tiling, const twi_target *target, int shared_bytes);

/* The cost model. */
double twi_tiling_seconds(const twi_tiling *tiling, const twi_target *target, int splits, bool persistent);

#endif
