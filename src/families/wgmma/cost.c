/* The wgmma family's cost model, in cycles of one multiprocessor at its highest clock. */
#include "families/common/cost.h"
#include "families/wgmma/schedule.h"

enum { PRODUCTS_PER_CYCLE = 4096 }; /* bytes of K by rows by columns */
enum { LONG_LINE_BYTES = 1024, WIDE_PIECE_BYTES = 8, REDUCTION_EPILOGUE_PASSES = 8 };

/* The rest are a least-squares fit to the times of the plausible candidates on several hundred problems, but for the
 * costs of a strided D and a transposed E, which are estimates. Trips are idle memory's latencies, and bandwidths are
 * multiples of a copy's through the cache. */
static const double UNIT_LOAD_BANDWIDTH = 3.436, L2_BANDWIDTH = 1.71;
static const double SHARED_BYTES_PER_CYCLE = 347, RECEIVED_BYTES_PER_CYCLE = 79.3; /* multicast or not */
static const double STAGE_TRIPS = 5.558;                          /* from a stage's release until it is full again */
static const double PREFETCHED_SHARE = 0.835, WARM_SHARE = 0.683; /* of those */
static const double STORE_TRIPS = 1.674, PROLOGUE_TRIPS = 3.64, EARLY_PROLOGUE_TRIPS = 2.343, REDUCTION_TRIPS = 5.48;
static const double SPLIT_LINE_FACTOR = 1.48, SPLIT_SECTOR_FACTOR = 2.49, PROMOTION_SHARE = 0.0903;
static const double SERIAL_EPILOGUE_FACTOR = 1.07, LAST_EPILOGUE_SHARE = 0.424;

/* The producer's cycles for a step or a box, and for each sector. */
static const double GATHER_CYCLES = 36.7, WIDE_GATHER_CYCLES = 1.67, NARROW_GATHER_CYCLES = 2.95;
static const double REALIGN_CYCLES = 389, FAST_REALIGN_CYCLES = 0.362, SLOW_REALIGN_CYCLES = 2.52;

/* The epilogue's cycles for each element. */
static const double STORE_CYCLES[] = {
    [TWK_STORE_GENERAL] = 0.788,   [TWK_STORE_TMA_16BIT] = 0.119, [TWK_STORE_TMA_32BIT] = 0.21,
    [TWK_STORE_SCATTERED] = 0.383, [TWK_STORE_UNALIGNED] = 0.528, [TWK_STORE_TRANSPOSED] = 0.17};
static const double EDGE_CYCLES = 0.247, ACTIVATION_CYCLES = 0.41, PIECE_CYCLES = 0.0382, SCATTER_CYCLES = 1.61;
static const double STRIDED_D_CYCLES = 0.5, MATRIX_D_CYCLES = 0.443, VECTOR_D_CYCLES = 0.124;

/* Memory's traffic for each byte, a further share for E's, and what starting a run costs it. */
static const double TRAFFIC = 1.06, WRITE_TRAFFIC = 0.225, READ_START_BYTES = 2.71, PARTIAL_SECTOR_BYTES = 64.9;

/* Cycles at the power limit, for each cycle of useful products and of padding, and for each byte. */
static const double USEFUL_POWER = 0.937, PADDING_POWER = 0.925, BYTE_POWER = 0.0198;

/* A cluster's cycles for each further block; and to reduce along K, in all, for each block and for each accumulator. */
static const double CLUSTER_CYCLES = 218, REDUCE_CYCLES = 317, REDUCE_BLOCK_CYCLES = 416, REDUCE_ELEMENT_CYCLES = 0.257;

typedef struct setting {
    const int *tile;
    const twk_wgmma_needs *needs;
    const twi_folded *folded;
    const twi_wgmma_view *view;
    const twi_wgmma_schedule *schedule;
    double tiles;    /* for the busiest multiprocessor */
    bool prefetches; /* its inputs, whole */
    double sharing;  /* the blocks that it runs at once */
    double product_cycles, latency, cache_rate;
} setting;

static double multiply_cycles(const setting *s) {
    return (double)s->tile[0] * s->tile[1] * s->tile[2] * s->product_cycles;
}

/* A line costs more when it lies astride two of L2's, and more again when its sectors do. */
static double box_cost_bytes(const setting *s, int side) {
    const int alignment = s->view->input[side].alignment;
    const double cost = alignment < TWI_SECTOR_BYTES       ? SPLIT_SECTOR_FACTOR
                        : alignment < TWK_WGMMA_LINE_BYTES ? SPLIT_LINE_FACTOR
                                                           : 1;
    return twi_wgmma_bytes(&s->schedule->boxes[side]) * cost;
}

/* By one block for one step. Of a box that is multicast, it fetches a part. */
static double fetched_bytes(const setting *s) {
    return box_cost_bytes(s, TWK_A) / s->schedule->boxes[TWK_A].multicast +
           box_cost_bytes(s, TWK_B) / s->schedule->boxes[TWK_B].multicast;
}

/* The producer's time for an input that TMA cannot take as it is. */
static double gather_cycles(const setting *s, int side) {
    const twi_wgmma_boxes *boxes = &s->schedule->boxes[side];
    const double sectors = (double)twi_wgmma_bytes(boxes) / TWI_SECTOR_BYTES;
    const int piece = s->view->input[side].piece_bytes;
    if (piece == 0) return 0;
    if (boxes->raw_pitch == 0)
        return GATHER_CYCLES / s->sharing +
               (piece == WIDE_PIECE_BYTES ? WIDE_GATHER_CYCLES : NARROW_GATHER_CYCLES) * sectors;
    return (REALIGN_CYCLES * boxes->count +
            (s->needs->fast_realign ? FAST_REALIGN_CYCLES : SLOW_REALIGN_CYCLES) * sectors) /
           s->sharing;
}

/* A block that leaves room for the next kernel's has its own small inputs in L2 before it starts. */
static double load_latency(const setting *s) {
    const double share = !s->prefetches ? 1 : s->schedule->resident > s->sharing ? WARM_SHARE : PREFETCHED_SHARE;
    return share * STAGE_TRIPS * s->latency;
}

static double step_cycles(const setting *s) {
    const twk_wgmma_needs *needs = s->needs;
    const double multiplying = multiply_cycles(s) * (1 + PROMOTION_SHARE * needs->promotes / needs->consumers);
    const double read = (double)s->tile[0] / TWK_WGMMA_ATOM_ROWS * (TWK_WGMMA_ATOM_ROWS + s->tile[1]) * s->tile[2] *
                        needs->element_bytes;
    const double loading = fmax(fetched_bytes(s) / (UNIT_LOAD_BANDWIDTH * s->cache_rate),
                                s->schedule->stage_bytes / RECEIVED_BYTES_PER_CYCLE);
    return twi_soft_max(multiplying, (read + s->schedule->stage_bytes) / SHARED_BYTES_PER_CYCLE,
                        fmax(loading, gather_cycles(s, TWK_A) + gather_cycles(s, TWK_B)),
                        load_latency(s) / (s->schedule->stages * s->sharing));
}

/* Of a tile's side, on average. */
static double filled(int64_t length, int side) { return (double)length / (double)twi_ceil_div(length, side); }

/* The contiguous bytes of E that a warp writes at a time. */
static int64_t run_bytes(const setting *s) {
    const twi_wgmma_view *view = s->view;
    if (s->schedule->store == TWK_STORE_TRANSPOSED) return TWI_SECTOR_BYTES;
    if (twi_wgmma_first_stride(&view->columns, TWK_E) != 1) return view->e_bytes;
    const int64_t length = twi_wgmma_first_length(&view->columns);
    return length * view->e_bytes * (twi_wgmma_first_stride(&view->rows, TWK_E) == length ? TWK_WGMMA_WARP_ROWS : 1);
}

/* For each element, in one warpgroup. */
static double epilogue_cycles(const setting *s) {
    const twi_wgmma_view *view = s->view;
    const bool is_partial = s->schedule->store == TWK_STORE_UNALIGNED && view->columns.size < 2 * (int64_t)s->tile[1];
    double cycles = STORE_CYCLES[s->schedule->store] + (is_partial ? EDGE_CYCLES : 0);
    if (s->schedule->splits > 1) return cycles;
    for (int i = 0; i < s->folded->d_count; i++)
        cycles += view->has_subtile_ds              ? STRIDED_D_CYCLES
                  : view->d_kind[i] == TWK_D_MATRIX ? MATRIX_D_CYCLES
                                                    : VECTOR_D_CYCLES;
    if (s->folded->activation > TWK_RELU) cycles += ACTIVATION_CYCLES;
    const bool stores_piecemeal = s->schedule->store == TWK_STORE_GENERAL && !view->stores_by_tma;
    return cycles + (stores_piecemeal ? PIECE_CYCLES * view->e_bytes / view->store_bytes : 0);
}

/* For each element, in the load-store unit that all warps share. */
static double scattering_cycles(const setting *s) {
    const int kind = s->schedule->store;
    if (s->schedule->splits > 1 || kind == TWK_STORE_TMA_16BIT || kind == TWK_STORE_TMA_32BIT) return 0;
    return SCATTER_CYCLES * s->view->e_bytes / (double)run_bytes(s);
}

/* Ping-pong, or a second block, hides one tile's epilogue behind another's loop. */
static double processor_cycles(const setting *s) {
    const double rows = filled(s->view->rows.size, s->tile[0]), columns = filled(s->view->columns.size, s->tile[1]);
    const double loop = (double)s->schedule->slice_steps * step_cycles(s);
    const double scattering = rows * columns * scattering_cycles(s);
    const double finishing = (double)twi_round_up((int64_t)rows, TWK_WGMMA_ATOM_ROWS) * columns * epilogue_cycles(s);
    const double epilogue = STORE_TRIPS * s->latency + finishing / s->needs->warpgroups + scattering;
    if (!s->needs->pingpong && s->sharing == 1) return s->tiles * (loop + SERIAL_EPILOGUE_FACTOR * epilogue);
    return s->tiles * twi_soft_max(loop, (loop + epilogue) / 2, scattering, 0) + LAST_EPILOGUE_SHARE * epilogue;
}

static double e_bytes(const twi_wgmma_view *view) {
    return (double)view->batch.size * (double)view->rows.size * (double)view->columns.size * view->e_bytes;
}

/* A run of E that ends inside a sector makes memory read that sector first. */
static double memory_bytes(const setting *s) {
    const twi_wgmma_view *view = s->view;
    const int64_t line = view->input[view->rows.size > view->columns.size ? TWK_A : TWK_B].line_length;
    const int64_t run = run_bytes(s);
    const double torn = run % TWI_SECTOR_BYTES && s->schedule->splits == 1 ? PARTIAL_SECTOR_BYTES / (double)run : 0;
    return view->bytes *
               (TRAFFIC + READ_START_BYTES / (double)twi_min(line * s->needs->element_bytes, LONG_LINE_BYTES)) +
           e_bytes(view) * (WRITE_TRAFFIC + torn) + (double)s->schedule->workspace_bytes;
}

/* A busy chip is held to its power limit, by a lower clock. Padding takes nearly as much power as real rows. */
static double power_cycles(const setting *s, double steps, int64_t units) {
    const twi_wgmma_view *view = s->view;
    const double useful = (double)view->batch.size * (double)view->rows.size * (double)view->columns.size *
                          (double)s->folded->group[TWI_K].size * s->product_cycles;
    return (USEFUL_POWER * useful + PADDING_POWER * (steps * multiply_cycles(s) - useful) + BYTE_POWER * view->bytes) /
           (double)units;
}

/* A block that fills shared memory keeps the next kernel from starting early. */
static double overhead_seconds(const setting *s, const twi_target *target) {
    const twi_wgmma_schedule *schedule = s->schedule;
    double cycles = CLUSTER_CYCLES * (schedule->cluster_m * schedule->cluster_n - 1);
    if (schedule->cluster_k > 1)
        cycles += REDUCE_CYCLES + REDUCE_BLOCK_CYCLES * schedule->cluster_k +
                  REDUCE_ELEMENT_CYCLES * filled(s->view->rows.size, s->tile[0]) * s->tile[1];
    const double seconds = twi_launch_seconds(target, schedule->resident == 1 ? PROLOGUE_TRIPS : EARLY_PROLOGUE_TRIPS) +
                           cycles / target->clock_hz;
    if (schedule->cluster_k > 1 || schedule->splits == 1) return seconds;
    const bool has_epilogue = s->folded->d_count || s->folded->activation > TWK_RELU;
    const double bytes =
        (double)schedule->workspace_bytes + has_epilogue * REDUCTION_EPILOGUE_PASSES * e_bytes(s->view);
    return seconds + twi_launch_seconds(target, REDUCTION_TRIPS) + twi_memory_seconds(target, bytes);
}

double twi_wgmma_seconds(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                         const twi_target *target, const twi_wgmma_schedule *schedule) {
    const int64_t tiles = twi_ceil_div(schedule->work_count, twi_clusters_at_once(target, schedule->cluster_size));
    const twk_wgmma_needs *needs = instance->needs;
    const setting s = {.tile = instance->tile,
                       .needs = needs,
                       .folded = folded,
                       .view = view,
                       .schedule = schedule,
                       .prefetches = twi_wgmma_has_small_inputs(view, target),
                       .tiles = (double)tiles,
                       .sharing = (double)twi_min(tiles, schedule->resident),
                       .product_cycles =
                           twi_math_slowdown(target, folded->compute) * needs->element_bytes / PRODUCTS_PER_CYCLE,
                       .latency = twi_latency_cycles(target),
                       .cache_rate = twi_cache_bytes_per_cycle(target)};
    const double steps = (double)twi_ceil_div(view->rows.size, s.tile[0]) *
                         (double)twi_ceil_div(view->columns.size, s.tile[1]) * (double)view->batch.size *
                         (double)(schedule->slice_steps * schedule->splits * schedule->cluster_k);
    const double l2_bytes = e_bytes(view) + steps * fetched_bytes(&s);
    const double cycles = twi_soft_max(processor_cycles(&s), power_cycles(&s, steps, target->units),
                                       l2_bytes / (L2_BANDWIDTH * s.cache_rate * target->units),
                                       twi_memory_seconds(target, memory_bytes(&s)) * target->clock_hz);
    return overhead_seconds(&s, target) + cycles / target->clock_hz;
}
