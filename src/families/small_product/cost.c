/* The cost model of the small products: memory, the cache, issuing instructions, and the banks of shared memory. */
#include "families/common/cost.h"

#include "base/dtype.h"
#include "families/small_product/launch.h"
#include "families/small_product/walk.h"

enum { E = TWK_SMALL_E, BANK_LANES = 32, BANK_PASS_BYTES = 128 };

/* Counted from the kernel: one thread's instructions. */
enum { BLOCK_INSTRUCTIONS = 400, BOX_INSTRUCTIONS = 130, PIECE_INSTRUCTIONS = 22, PART_INSTRUCTIONS = 30 };
enum { FINISH_INSTRUCTIONS = 40, D_INSTRUCTIONS = 12, TILE_INSTRUCTIONS = 40, STEP_INSTRUCTIONS = 8 };

/* Fitted. */
static const double PROLOGUE_TRIPS = 3.68, TRAFFIC = 1.05, RUN_LOSS_BYTES = 15.5;
static const double ISSUE_SHARE = 0.896, BANK_SHARE = 0.856, TORN_SECTOR_BYTES = 26;
static const double LOADED_LATENCY = 1.62;            /* in idle memory's latencies */
static const double CYCLES_FOR_AN_INSTRUCTION = 4.17; /* for a wave that has nothing to wait for */
static const double BYTE_FLOAT_INSTRUCTIONS = 3.15;   /* to convert one */
static const double LAST_WAVE_SHARE = 0.0479;         /* of a block's time, in which units that ended early idle */

typedef struct box_work {
    double instructions, bank_passes, multiplies; /* of all waves */
    double memory_bytes, cache_bytes;
    double trips; /* to memory, one after another */
} box_work;

static void add_moves(box_work *work, const twi_small_launch *launch, const tw_instance *instance, int tensor) {
    const twk_small_product_args *args = launch->args;
    const twk_small_walk *walk = &args->walk[twi_small_slot(launch, tensor)];
    const twi_small_layout *layout = &launch->layout[tensor];
    const int wave = instance->arch->wave_size, bytes = launch->box.element_bytes[tensor];
    const double share = launch->box.resident[tensor] ? 1.0 / args->rounds : 1;
    const double steps = share * twi_small_wave_steps(walk, wave);
    const double runs = (double)launch->box.elements[tensor] * bytes / (double)layout->contiguous;
    const double moved =
        (double)launch->box.elements[tensor] * bytes + (layout->aligned ? 0 : runs * TWI_SECTOR_BYTES / 2);

    work->instructions += steps * PIECE_INSTRUCTIONS;
    work->bank_passes +=
        steps * (1 + (layout->in_chunks ? TWK_SMALL_CHUNK_BYTES : fmax(bytes, 4)) * wave / BANK_PASS_BYTES) +
        share * (runs + moved / BANK_PASS_BYTES);
    work->cache_bytes += share * fmax(moved, runs * TWI_SECTOR_BYTES);
    work->memory_bytes += launch->tensor_bytes[tensor] / (double)launch->boxes *
                          (RUN_LOSS_BYTES + (tensor == E && !layout->aligned ? TORN_SECTOR_BYTES : 0)) /
                          fmax((double)layout->contiguous, TWI_SECTOR_BYTES);
    if (tensor != E) {
        const bool ahead =
            ((const twk_small_product_needs *)instance->needs)->copies_ahead && (layout->in_chunks || bytes >= 4);
        if (!ahead) work->trips += share * ceil(walk->steps / 4.0);
    } else if (args->finishes) {
        work->instructions += steps * (FINISH_INSTRUCTIONS + D_INSTRUCTIONS * args->d_count);
        work->trips += args->d_count * ceil(walk->steps * fmax(bytes, 4) / 32);
    } else if (!layout->aligned) {
        work->instructions += fmin(steps, 2 * runs) * PART_INSTRUCTIONS;
    }
}

static void add_products(box_work *work, const twi_small_launch *launch, const tw_instance *instance) {
    const twk_small_product_args *args = launch->args;
    const tw_dtype dtype = launch->box.folded->compute;
    const int wave = instance->arch->wave_size, *tile = launch->box.tile;
    const double steps = twi_small_wave_steps(&args->walk[TWK_SMALL_TILES], wave);
    const double sums = tile[TWK_A] * tile[TWK_B], lines = tile[TWK_A] + tile[TWK_B];
    const double multiplies = sums * (twi_is_complex(dtype) ? 4 : 1);
    const double converts = twi_is_byte_float(dtype) ? BYTE_FLOAT_INSTRUCTIONS : tw_dtype_size(dtype) < 4;
    const double step = multiplies + lines * (1 + converts) + (double)STEP_INSTRUCTIONS / instance->tile[2];
    work->multiplies = steps * args->k * multiplies;
    work->instructions += steps * (TILE_INSTRUCTIONS + 2 * lines + sums * (2 + fmin(converts, 1)) + args->k * step);
    work->bank_passes +=
        steps * wave / BANK_LANES *
        (args->k * (tile[TWK_A] * launch->layout[TWK_A].passes + tile[TWK_B] * launch->layout[TWK_B].passes) +
         sums * launch->layout[E].passes);
}

/* Plain f64 instructions have half the rate of a matrix product's, or less. */
static double math_seconds(const twi_target *target, tw_dtype dtype, double multiplies) {
    return twi_rate_of(dtype) == TWI_UNIT_F64_FLOPS ? 4 * multiplies / target->figures[TWI_UNIT_F64_FLOPS] : 0;
}

double twi_small_seconds(const twi_small_launch *launch, const tw_instance *instance, const twi_target *target) {
    const twk_small_product_needs *needs = instance->needs;
    const twk_small_product_args *args = launch->args;
    const twi_folded *folded = launch->box.folded;
    const int wave = instance->arch->wave_size;
    const double waves = (double)needs->threads / wave, boxes = (double)launch->boxes;
    box_work work = {.instructions = waves * (BOX_INSTRUCTIONS + (double)BLOCK_INSTRUCTIONS / args->rounds)};
    for (int t = 0; t < TWK_SMALL_STAGED; t++) add_moves(&work, launch, instance, t);
    add_products(&work, launch, instance);

    const double unit_boxes = fmax(twi_waves(target, launch->boxes, 1), args->rounds);
    const double memory = fmax(twi_memory_seconds(target, TRAFFIC * launch->bytes + boxes * work.memory_bytes),
                               unit_boxes * work.cache_bytes / target->figures[TWI_UNIT_CACHE_BANDWIDTH]);
    const double issue = unit_boxes * fmax(twi_issue_seconds(target, work.instructions * wave, ISSUE_SHARE),
                                           math_seconds(target, folded->compute, work.multiplies * wave));
    const double banks = unit_boxes * work.bank_passes / (BANK_SHARE * target->clock_hz);
    const double latency = LOADED_LATENCY * target->figures[TWI_LATENCY_SECONDS];
    const double busy_waves = (double)twi_ceil_div(args->walk[TWK_SMALL_TILES].threads, wave);
    const double own =
        work.instructions / busy_waves * CYCLES_FOR_AN_INSTRUCTION / target->clock_hz + work.trips * latency;
    const double waiting =
        fmax(twi_waves(target, launch->boxes, launch->resident_blocks), args->rounds) * (own + latency / args->stages);
    const double tail = LAST_WAVE_SHARE / twi_waves(target, args->blocks, launch->resident_blocks);
    return twi_launch_seconds(target, PROLOGUE_TRIPS) + twi_soft_max(memory, issue, banks, waiting) * (1 + tail);
}
