/* The ways to run an AMD contraction instance, and an estimate of each from the arch's rates. The latencies here are
 * typical figures, not measurements of these kernels. */
#include <math.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "families/amd_gemm/view.h"

#define LAUNCH_SECONDS 4e-6
#define MEMORY_CYCLES 700.0      /* from a load to its data */
#define START_CYCLES 1500.0      /* for a block to read its arguments and find its rows */
#define LOAD_BYTES_IN_CYCLE 32.0 /* from L2 to a compute unit, when they all load */
#define LINE_BYTES 64.0          /* the least that a scattered access moves */
#define SHARED_ISSUE 0.25        /* multiplying, LDS and loads compete for issue slots and power */
#define MEMORY_EFFICIENCY 0.8
#define OVERLAP_LOSS 0.1 /* the share of the lesser of compute and memory time that is not hidden */

/* Instructions that a lane issues in the epilogue; each takes a SIMD a cycle for every 16 lanes. */
#define VECTOR_INSTRUCTIONS 48.0
#define ELEMENT_INSTRUCTIONS 24.0
#define SIMD_LANES 16.0

enum { DEFAULT_BAND = 8, NARROW_BAND = 2, MIN_SLICE_TILES = 2, MAX_SPLITS = 256 };

typedef struct costing {
    const tw_instance *instance;
    const twk_amd_gemm_needs *needs;
    const twi_folded *folded;
    const twi_target *target;
    twi_amd_gemm_view view;
    double tile_elements; /* of E, on average */
    double load_bytes;    /* of A and B, for one tile of K on average */
    double epilogue_cycles;
    double least_bytes; /* if each element of each tensor moves once, with waste from scattered stores */
} costing;

static bool moves_in_vectors(const costing *c, int tensor) {
    if (c->view.constant >> tensor & 1) return true;
    return (c->view.contiguous >> tensor & 1) && (c->needs->wide_dtypes >> c->folded->dtype[tensor] & 1);
}

static double epilogue_cycles(const costing *c) {
    double instructions = c->folded->activation ? ELEMENT_INSTRUCTIONS : 0;
    for (int tensor = TWK_D0; tensor < TWK_TENSORS; tensor++)
        if (c->folded->dtype[tensor])
            instructions +=
                moves_in_vectors(c, tensor) ? VECTOR_INSTRUCTIONS / c->needs->store_vector : ELEMENT_INSTRUCTIONS;
    return c->tile_elements * instructions / (SIMD_LANES * c->needs->simds);
}

/* Stores to a cache line merge only if the columns of one tile fill it. */
static double scattered_store_bytes(const costing *c) {
    const twi_folded *folded = c->folded;
    if (folded->group[TWI_N].count == 0) return 0;
    const twi_mode *first = twi_modes(folded, TWI_N) + c->view.side[TWK_B].first_mode;
    const double element = (double)tw_dtype_size(folded->dtype[TWK_E]);
    const double apart = fmin((double)twi_abs(first->stride[TWK_E]) * element, LINE_BYTES);
    return (apart - element) * c->tile_elements * (double)c->view.tiles;
}

static void measure(costing *c) {
    const double rows = (double)c->view.side[TWK_A].size / (double)c->view.side[TWK_A].tiles;
    const double columns = (double)c->view.side[TWK_B].size / (double)c->view.side[TWK_B].tiles;
    const double row_bytes = c->instance->tile[2] * (double)tw_dtype_size((tw_dtype)c->needs->dtype);
    c->tile_elements = rows * columns;
    c->load_bytes = (rows + columns) * row_bytes;
    c->epilogue_cycles = epilogue_cycles(c);
    c->least_bytes = twi_folded_bytes(c->folded) + scattered_store_bytes(c);
}

/* Of a compute unit, for one tile of K. */
static double busy_cycles(const costing *c) {
    const double multiply = c->needs->multiply_cycles, lds = c->needs->lds_cycles;
    const double load = c->load_bytes / LOAD_BYTES_IN_CYCLE, longest = fmax(fmax(multiply, lds), load);
    return longest + SHARED_ISSUE * (multiply + lds + load - longest);
}

/* The busiest compute unit runs its blocks a few at a time, and each hides the others' waits. */
static double compute_seconds(const costing *c, int64_t blocks, const twi_amd_gemm_split *split) {
    const twk_amd_gemm_needs *needs = c->needs;
    const double turns = (double)twi_ceil_div(blocks, c->target->units);
    const double together = fmin(turns, needs->resident_blocks);
    const double block_simds = fmin((double)needs->threads / c->instance->arch->wave_size, needs->simds);

    const double busy = busy_cycles(c);
    const double alone = fmax(busy, needs->multiply_cycles * needs->simds / block_simds) + needs->stall_cycles;
    const double tiles = (double)split->runs * (double)twi_ceil_div(split->k, c->instance->tile[2]);
    const double block_busy = tiles * busy + c->epilogue_cycles;
    const double block_alone =
        START_CYCLES + (double)split->runs * MEMORY_CYCLES + tiles * fmax(alone, MEMORY_CYCLES) + c->epilogue_cycles;

    const double busiest = turns * block_busy, slowest = turns / together * block_alone;
    return (fmax(busiest, slowest) + OVERLAP_LOSS * fmin(busiest, slowest)) / c->target->clock_hz;
}

/* The blocks that run together on a chiplet cover a square of tiles, and share its rows and columns in their L2. */
static double memory_seconds(const costing *c, int64_t blocks) {
    const twi_target *target = c->target;
    const double together = (double)twi_min(blocks, (int64_t)target->units * c->needs->resident_blocks);
    const double sharing = sqrt(fmax(together / (double)twi_max(target->chiplets, 1), 1));
    const double k_tiles = (double)c->folded->group[TWI_K].size / c->instance->tile[2];
    const double loaded = (double)c->view.tiles * k_tiles * c->load_bytes / sharing;
    const bool cached = c->least_bytes < (double)target->cache_bytes;
    return (cached ? c->least_bytes : fmax(c->least_bytes, loaded)) / (MEMORY_EFFICIENCY * target->bytes_per_second);
}

static double sum_bytes(const costing *c) { return (double)tw_dtype_size(twi_accumulator((tw_dtype)c->needs->dtype)); }

/* The second launch: each lane adds its partial sums one after another. */
static double reduction_seconds(const costing *c, int64_t splits) {
    const double bytes = 2 * (double)c->view.tiles * c->tile_elements * (double)splits * sum_bytes(c);
    const double lanes = (double)c->needs->passes * c->needs->threads * c->needs->store_vector;
    const double turns =
        (double)twi_ceil_div(c->view.tiles * c->needs->passes, (int64_t)c->target->units * c->needs->resident_blocks);
    const double loads =
        ceil(c->tile_elements / lanes) * (double)splits / 2; /* they hit in a cache, at half the latency */
    const double cycles = turns * (START_CYCLES + c->needs->multiply_cycles + loads * MEMORY_CYCLES);
    return LAUNCH_SECONDS + cycles / c->target->clock_hz + bytes / c->target->bytes_per_second;
}

static double seconds(const costing *c, const twi_amd_gemm_split *split) {
    const int64_t blocks = c->view.tiles * split->count;
    const double compute = compute_seconds(c, blocks, split), memory = memory_seconds(c, blocks);
    const double reduction = split->count > 1 ? reduction_seconds(c, split->count) : 0;
    return LAUNCH_SECONDS + fmax(compute, memory) + OVERLAP_LOSS * fmin(compute, memory) + reduction;
}

static twi_choice choice_of(const costing *c, const twi_amd_gemm_split *split) {
    const double elements = (double)c->view.tiles * c->instance->tile[0] * c->instance->tile[1];
    return (twi_choice){
        .value = {[TWI_AMD_GEMM_SPLIT_K] = (int32_t)split->count, [TWI_AMD_GEMM_BAND] = DEFAULT_BAND},
        .workspace_bytes = split->count > 1 ? (size_t)(elements * (double)split->count * sum_bytes(c)) : 0,
        .seconds = seconds(c, split),
    };
}

/* Splits that just fill the device, and a few smaller ones. */
static int add_splits(const costing *c, size_t workspace_limit, twi_choice *choices) {
    const int64_t slots = (int64_t)c->target->units * c->needs->resident_blocks;
    const int64_t most = twi_min(c->folded->group[TWI_K].size / c->instance->tile[2] / MIN_SLICE_TILES, MAX_SPLITS);
    int count = 0;
    for (int64_t parts = twi_min(slots / c->view.tiles, most); parts > 1; parts /= 2) {
        const twi_amd_gemm_split split = twi_amd_gemm_split_of(c->instance, &c->view, parts);
        if (!twi_amd_gemm_grid_fits(c->instance, &c->view, twi_max(split.count, c->needs->passes))) continue;
        const twi_choice choice = choice_of(c, &split);
        if (split.count > 1 && choice.workspace_bytes <= workspace_limit) choices[count++] = choice;
        parts = split.count;
    }
    return count;
}

int twi_amd_gemm_choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                         size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    costing c = {.instance = instance, .needs = instance->needs, .folded = folded, .target = target};
    if (!twi_amd_gemm_view_of(instance, folded, &c.view, NULL)) return 0;
    measure(&c);

    const twi_amd_gemm_split whole = twi_amd_gemm_split_of(instance, &c.view, 1);
    int count = 0;
    choices[count++] = choice_of(&c, &whole);
    const bool order_matters = c.view.side[TWK_A].tiles > NARROW_BAND && c.view.side[TWK_B].tiles > DEFAULT_BAND;
    if (order_matters && c.view.tiles > target->units) { /* its tiles are less square, but it may suit a tall tile */
        choices[count] = choices[0];
        choices[count].value[TWI_AMD_GEMM_BAND] = NARROW_BAND;
        choices[count++].seconds += OVERLAP_LOSS * memory_seconds(&c, c.view.tiles);
    }
    return count + add_splits(&c, workspace_limit, choices + count);
}
