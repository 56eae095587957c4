/* The ways to run an AMD contraction instance, and an estimate of each. */
#include "families/common/cost.h"
#include "base/dtype.h"
#include "families/amd_gemm/view.h"
#include "families/common/split_k.h"

/* Typical values, not fitted to these kernels. */
static const double BLOCK_TRIPS = 2.14;  /* for a block to read its arguments and find its rows */
static const double CACHED_TRIPS = 0.5;  /* of a load that hits */
static const double LOAD_BANDWIDTH = 2;  /* from L2, as a multiple of a copy's through the last level */
static const double TRAFFIC = 1.125;     /* tiles use memory less well than a copy */
static const double SHARED_ISSUE = 0.25; /* multiplying, LDS and loads compete for issue slots and power */
static const double EXPOSED = 0.1;       /* the share of the lesser of compute and memory time that is not hidden */
static const double VECTOR_INSTRUCTIONS = 48, ELEMENT_INSTRUCTIONS = 24; /* that a lane issues in the epilogue */

enum { DEFAULT_BAND = 8, NARROW_BAND = 2, MAX_SPLITS = 256, MAX_STREAM_RESIDENT = 2 };

typedef struct costing {
    const tw_instance *instance;
    const twk_amd_gemm_needs *needs;
    const twi_folded *folded;
    const twi_target *target;
    twi_amd_gemm_view view;
    double tile_elements; /* of E, on average */
    double load_bytes;    /* of A and B, for one tile of K on average */
    double multiply_cycles, epilogue_cycles, latency;
    double least_bytes; /* if each element of each tensor moves once, with waste from scattered stores */
} costing;

static bool moves_in_vectors(const costing *c, int tensor) {
    if (c->view.constant >> tensor & 1) return true;
    return (c->view.contiguous >> tensor & 1) && (c->needs->wide_dtypes >> c->folded->dtype[tensor] & 1);
}

static double epilogue_cycles(const costing *c) {
    double instructions = c->folded->activation ? ELEMENT_INSTRUCTIONS : 0;
    for (int tensor = TWK_D0; tensor <= TWK_E; tensor++)
        if (c->folded->dtype[tensor])
            instructions +=
                moves_in_vectors(c, tensor) ? VECTOR_INSTRUCTIONS / c->needs->store_vector : ELEMENT_INSTRUCTIONS;
    return c->tile_elements * instructions / c->instance->arch->issue_lanes;
}

/* Stores to a cache line merge only if the columns of one tile fill it. */
static double scattered_store_bytes(const costing *c) {
    const twi_folded *folded = c->folded;
    if (folded->group[TWI_N].count == 0) return 0;
    const twi_mode *first = twi_modes(folded, TWI_N) + c->view.side[TWK_B].first_mode;
    const double element = (double)tw_dtype_size(folded->dtype[TWK_E]);
    const double apart = fmin((double)twi_abs(first->stride[TWK_E]) * element, TWI_BURST_BYTES);
    return (apart - element) * c->tile_elements * (double)c->view.tiles;
}

static void measure(costing *c) {
    const double rows = (double)c->view.side[TWK_A].size / (double)c->view.side[TWK_A].tiles;
    const double columns = (double)c->view.side[TWK_B].size / (double)c->view.side[TWK_B].tiles;
    const size_t element_bytes = tw_dtype_size((tw_dtype)c->needs->dtype);
    c->tile_elements = rows * columns;
    c->load_bytes = (rows + columns) * c->instance->tile[2] * (double)element_bytes;
    c->multiply_cycles = c->needs->multiply_cycles * twi_math_slowdown(c->target, (tw_dtype)c->needs->dtype);
    c->latency = twi_latency_cycles(c->target);
    c->epilogue_cycles = epilogue_cycles(c);
    c->least_bytes = twi_folded_bytes(c->folded) + scattered_store_bytes(c);
}

/* Of a compute unit, for one tile of K. */
static double busy_cycles(const costing *c) {
    const double multiply = c->multiply_cycles, lds = c->needs->lds_cycles;
    const double load = c->load_bytes / (LOAD_BANDWIDTH * twi_cache_bytes_per_cycle(c->target));
    const double longest = fmax(fmax(multiply, lds), load);
    return longest + SHARED_ISSUE * (multiply + lds + load - longest);
}

/* The busiest compute unit runs its blocks a few at a time, and each hides the others' waits. */
static double compute_seconds(const costing *c, int64_t blocks, const twi_amd_gemm_split *split) {
    const twk_amd_gemm_needs *needs = c->needs;
    const double turns = twi_waves(c->target, blocks, 1);
    const double together = fmin(turns, needs->resident_blocks);
    const double block_simds = fmin((double)needs->threads / c->instance->arch->wave_size, needs->simds);

    const double busy = busy_cycles(c);
    const double alone = fmax(busy, c->multiply_cycles * needs->simds / block_simds) + needs->stall_cycles;
    const double tiles = (double)split->runs * (double)twi_ceil_div(split->k, c->instance->tile[2]);
    const double block_busy = tiles * busy + c->epilogue_cycles;
    const double block_alone = (BLOCK_TRIPS + (double)split->runs) * c->latency +
                               tiles * fmax(alone, c->latency / needs->tiles_in_flight) + c->epilogue_cycles;
    return turns * twi_overlap(block_busy, block_alone / together, EXPOSED) / c->target->clock_hz;
}

/* The blocks that run together on a chiplet cover a square of tiles, and share its rows and columns in their L2. */
static double memory_seconds(const costing *c, int64_t blocks) {
    const twi_target *target = c->target;
    const double together = (double)twi_min(blocks, (int64_t)target->units * c->needs->resident_blocks);
    const double sharing = sqrt(fmax(together / (double)twi_max(target->chiplets, 1), 1));
    const double k_tiles = (double)c->folded->group[TWI_K].size / c->instance->tile[2];
    const double loaded = (double)c->view.tiles * k_tiles * c->load_bytes / sharing;
    const bool cached = c->least_bytes < (double)target->cache_bytes;
    return twi_memory_seconds(target, TRAFFIC * (cached ? c->least_bytes : fmax(c->least_bytes, loaded)));
}

static double accumulator_bytes(const costing *c) {
    return (double)tw_dtype_size(twi_accumulator((tw_dtype)c->needs->dtype));
}

/* The second launch: each lane adds its partial sums one after another. */
static double reduction_seconds(const costing *c, int64_t tiles, double parts) {
    const double bytes = 2 * (double)tiles * c->tile_elements * parts * accumulator_bytes(c);
    const double lanes = (double)c->needs->passes * c->needs->threads * c->needs->store_vector;
    const double waves = twi_waves(c->target, tiles * c->needs->passes, c->needs->resident_blocks);
    const double trips = BLOCK_TRIPS + ceil(c->tile_elements / lanes) * parts * CACHED_TRIPS;
    return twi_launch_seconds(c->target, TWI_PROLOGUE_TRIPS + waves * trips) +
           waves * c->multiply_cycles / c->target->clock_hz + twi_memory_seconds(c->target, bytes);
}

static double seconds(const costing *c, const twi_amd_gemm_split *split) {
    const int64_t blocks = c->view.tiles * split->count;
    const double compute = compute_seconds(c, blocks, split), memory = memory_seconds(c, blocks);
    const double reduction = split->count > 1 ? reduction_seconds(c, c->view.tiles, (double)split->count) : 0;
    return twi_launch_seconds(c->target, TWI_PROLOGUE_TRIPS) + twi_overlap(compute, memory, EXPOSED) + reduction;
}

static int64_t tile_bytes(const costing *c) {
    return (int64_t)c->instance->tile[0] * c->instance->tile[1] * (int64_t)accumulator_bytes(c);
}

static twi_choice choice_of(const costing *c, const twi_amd_gemm_split *split) {
    return (twi_choice){
        .value = {[TWI_AMD_GEMM_SPLIT_K] = (int32_t)split->count, [TWI_AMD_GEMM_BAND] = DEFAULT_BAND},
        .workspace_bytes = twi_split_k_workspace(split->count, c->view.tiles, tile_bytes(c)),
        .seconds = seconds(c, split),
    };
}

/* Splits that just fill the device, and a few smaller ones. */
static int add_splits(const costing *c, size_t workspace_limit, twi_choice *choices) {
    const int64_t slots = (int64_t)c->target->units * c->needs->resident_blocks;
    const int64_t most =
        twi_min(c->folded->group[TWI_K].size / c->instance->tile[2] / TWI_AMD_GEMM_MIN_SLICE_TILES, MAX_SPLITS);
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

/* The whole tiles' rounds, and then one of shares. A share that crosses into a second tile starts and ends twice. The
 * blocks of that round are at different places along K, so they share no loads in L2. */
static double stream_seconds(const costing *c, const twi_amd_gemm_stream *stream) {
    const int64_t pieces = stream->tile_steps % stream->share ? 2 : 1;
    const twi_amd_gemm_split whole = {.runs = 1, .k = c->view.k};
    const twi_amd_gemm_split piece = {.runs = 1, .k = twi_ceil_div(stream->share, pieces) * c->instance->tile[2]};
    const double whole_share = (double)stream->whole_tiles / (double)c->view.tiles;
    const double rounds = stream->whole_tiles
                              ? twi_overlap(compute_seconds(c, stream->whole_tiles, &whole),
                                            whole_share * memory_seconds(c, stream->whole_tiles), EXPOSED)
                              : 0;
    const double loaded = TRAFFIC * (double)(stream->tiles * stream->tile_steps) * c->load_bytes;
    const double memory = c->least_bytes < (double)c->target->cache_bytes
                              ? (1 - whole_share) * memory_seconds(c, stream->blocks)
                              : twi_memory_seconds(c->target, loaded);
    const double shares = twi_overlap((double)pieces * compute_seconds(c, stream->blocks, &piece), memory, EXPOSED);
    const double parts = (double)stream->blocks / (double)stream->tiles + (double)(pieces - 1);
    return twi_launch_seconds(c->target, TWI_PROLOGUE_TRIPS) + rounds + shares +
           reduction_seconds(c, stream->tiles, parts);
}

/* With as many blocks as the device holds, and with fewer, which write fewer partial sums. */
static int add_streams(const costing *c, size_t workspace_limit, twi_choice *choices) {
    int count = 0;
    int64_t tried = 0;
    for (int resident = (int)twi_min(c->needs->resident_blocks, MAX_STREAM_RESIDENT); resident > 0; resident--) {
        const int64_t slots = (int64_t)c->target->units * resident;
        const twi_amd_gemm_stream stream = twi_amd_gemm_stream_of(c->instance, &c->view, slots);
        const size_t bytes = (size_t)((stream.blocks + stream.tiles - 1) * tile_bytes(c));
        if (stream.blocks == 0 || stream.blocks == tried || bytes > workspace_limit) continue;
        if (!twi_amd_gemm_grid_fits(c->instance, &c->view, twi_max(c->needs->passes, 2))) continue;
        tried = stream.blocks;
        choices[count++] =
            (twi_choice){.value = {[TWI_AMD_GEMM_SPLIT_K] = (int32_t)slots, [TWI_AMD_GEMM_BAND] = DEFAULT_BAND},
                         .workspace_bytes = bytes,
                         .seconds = stream_seconds(c, &stream)};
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
    if (c.needs->is_stream_k) {
        choices[0].seconds += c.latency / target->clock_hz; /* for its longer prologue */
        return count + add_streams(&c, workspace_limit, choices + count);
    }
    const bool order_matters = c.view.side[TWK_A].tiles > NARROW_BAND && c.view.side[TWK_B].tiles > DEFAULT_BAND;
    if (order_matters && c.view.tiles > target->units) { /* its tiles are less square, but it may suit a tall tile */
        choices[count] = choices[0];
        choices[count].value[TWI_AMD_GEMM_BAND] = NARROW_BAND;
        choices[count++].seconds += EXPOSED * memory_seconds(&c, c.view.tiles);
    }
    return count + add_splits(&c, workspace_limit, choices + count);
}
