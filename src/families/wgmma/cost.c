/* The wgmma family's cost model, in cycles of one multiprocessor at its highest clock. The constants are a
 * least-squares fit to the measured times of a sample of the plausible candidates on several hundred problems, on an
 * H100 SXM. The costs of a strided D and of a turned E are estimates. */
#include <math.h>

#include "base/arith.h"
#include "families/wgmma/schedule.h"

enum { SECTOR_BYTES = 32, LONG_LINE_BYTES = 1024 };

/* One cycle multiplies this many bytes of K by rows by columns. */
static const double PRODUCTS_PER_CYCLE = 4096;
static const double SHARED_BYTES_PER_CYCLE = 347, LOADED_BYTES_PER_CYCLE = 89.2, L2_BYTES_PER_CYCLE = 5860;
static const double RECEIVED_BYTES_PER_CYCLE = 79.3; /* by one multiprocessor, multicast or not */
static const double LOAD_LATENCY = 2630;             /* under load, from a stage's release until it is full again */
static const double STORE_LATENCY = 792;

typedef struct setting {
    const int *tile;
    const twk_wgmma_needs *needs;
    const twi_folded *folded;
    const twi_wgmma_view *view;
    const twi_wgmma_schedule *schedule;
    double tiles;    /* for the busiest multiprocessor */
    bool prefetches; /* its inputs, whole */
    double sharing;  /* the blocks that it runs at once */
} setting;

static double fourth_power(double x) { return x * x * x * x; }

/* Limits that overlap, but not perfectly. */
static double soft_max(double a, double b, double c, double d) {
    return sqrt(sqrt(fourth_power(a) + fourth_power(b) + fourth_power(c) + fourth_power(d)));
}

static double multiply_cycles(const setting *s) {
    return (double)s->tile[0] * s->tile[1] * s->tile[2] * s->needs->element_bytes / PRODUCTS_PER_CYCLE;
}

/* A line costs more when it lies astride two of L2's, and more again when its sectors do. */
static double box_cost_bytes(const setting *s, int side) {
    const int alignment = s->view->input[side].alignment;
    const double cost = alignment < SECTOR_BYTES ? 2.49 : alignment < TWK_WGMMA_LINE_BYTES ? 1.48 : 1;
    return twi_wgmma_bytes(&s->schedule->boxes[side]) * cost;
}

/* By one block for one step. Of a box that is multicast, it fetches a part. */
static double fetched_bytes(const setting *s) {
    return box_cost_bytes(s, TWK_A) / s->schedule->boxes[TWK_A].sharers +
           box_cost_bytes(s, TWK_B) / s->schedule->boxes[TWK_B].sharers;
}

/* The producer's time for an input that TMA cannot take as it is. */
static double gather_cycles(const setting *s, int side) {
    const twi_wgmma_boxes *boxes = &s->schedule->boxes[side];
    const double sectors = (double)twi_wgmma_bytes(boxes) / SECTOR_BYTES;
    const int piece = s->view->input[side].piece_bytes;
    if (piece == 0) return 0;
    if (boxes->raw_pitch == 0) return 36.7 / s->sharing + (piece == 8 ? 1.67 : 2.95) * sectors;
    return (389 * boxes->count + (s->needs->producer_is_roomy ? 0.362 : 2.52) * sectors) / s->sharing;
}

/* A block that leaves room for the next kernel's has its own small inputs in L2 before it starts. */
static bool starts_warm(const setting *s) { return s->prefetches && s->schedule->resident > s->sharing; }

static double load_latency(const setting *s) {
    return LOAD_LATENCY * (starts_warm(s) ? 0.683 : s->prefetches ? 0.835 : 1);
}

static double step_cycles(const setting *s) {
    const twk_wgmma_needs *needs = s->needs;
    const double multiplying = multiply_cycles(s) * (1 + 0.0903 * needs->promotes / (needs->warpgroups * needs->teams));
    const double read =
        (double)s->tile[0] / TWI_SLAB_ROWS * (TWI_SLAB_ROWS + s->tile[1]) * s->tile[2] * needs->element_bytes;
    const double loading =
        fmax(fetched_bytes(s) / LOADED_BYTES_PER_CYCLE, s->schedule->stage_bytes / RECEIVED_BYTES_PER_CYCLE);
    return soft_max(multiplying, (read + s->schedule->stage_bytes) / SHARED_BYTES_PER_CYCLE,
                    fmax(loading, gather_cycles(s, TWK_A) + gather_cycles(s, TWK_B)),
                    load_latency(s) / (s->schedule->stages * s->sharing));
}

/* Of a tile's side, on average. */
static double filled(int64_t length, int side) { return (double)length / (double)twi_ceil_div(length, side); }

/* The contiguous bytes of E that a warp writes at a time. */
static int64_t run_bytes(const setting *s) {
    const twi_wgmma_view *view = s->view;
    if (s->schedule->e_kind == TWK_E_TURNED_HALVES) return SECTOR_BYTES;
    if (twi_wgmma_first_stride(&view->columns, TWK_E) != 1) return view->e_bytes;
    const int64_t length = twi_wgmma_first_length(&view->columns);
    return length * view->e_bytes * (twi_wgmma_first_stride(&view->rows, TWK_E) == length ? TWK_WGMMA_WARP_ROWS : 1);
}

/* For each element, in one warpgroup. */
static double finishing_cycles(const setting *s) {
    static const double storing[] = {
        [TWK_E_GENERAL] = 0.788,          [TWK_E_PLAIN_HALVES] = 0.119, [TWK_E_PLAIN_WORDS] = 0.21,
        [TWK_E_SCATTERED_HALVES] = 0.383, [TWK_E_ODD_HALVES] = 0.528,   [TWK_E_TURNED_HALVES] = 0.17};
    const twi_wgmma_view *view = s->view;
    const bool is_partial = s->schedule->e_kind == TWK_E_ODD_HALVES && view->columns.size < 2 * (int64_t)s->tile[1];
    double cycles = storing[s->schedule->e_kind] + (is_partial ? 0.247 : 0);
    if (s->schedule->splits > 1) return cycles;
    for (int i = 0; i < s->folded->d_count; i++)
        cycles += view->has_strided_d ? 0.5 : view->d_kind[i] == TWK_D_MATRIX ? 0.443 : 0.124;
    if (s->folded->activation > TWK_RELU) cycles += 0.41;
    const bool stores_piecemeal = s->schedule->e_kind == TWK_E_GENERAL && !view->stores_by_tma;
    return cycles + (stores_piecemeal ? 0.0382 * view->e_bytes / view->store_bytes : 0);
}

/* For each element, in the load-store unit that all warps share. */
static double scattering_cycles(const setting *s) {
    const int kind = s->schedule->e_kind;
    if (s->schedule->splits > 1 || kind == TWK_E_PLAIN_HALVES || kind == TWK_E_PLAIN_WORDS) return 0;
    return 1.61 * s->view->e_bytes / (double)run_bytes(s);
}

/* Ping-pong, or a second block, hides one tile's epilogue behind another's loop. */
static double processor_cycles(const setting *s) {
    const double rows = filled(s->view->rows.size, s->tile[0]), columns = filled(s->view->columns.size, s->tile[1]);
    const double loop = (double)s->schedule->slice_steps * step_cycles(s);
    const double scattering = rows * columns * scattering_cycles(s);
    const double finishing = (double)twi_round_up((int64_t)rows, TWI_SLAB_ROWS) * columns * finishing_cycles(s);
    const double epilogue = STORE_LATENCY + finishing / s->needs->warpgroups + scattering;
    if (s->needs->teams * s->sharing == 1) return s->tiles * (loop + 1.07 * epilogue);
    return s->tiles * soft_max(loop, (loop + epilogue) / 2, scattering, 0) + 0.424 * epilogue;
}

static double e_bytes(const twi_wgmma_view *view) {
    return (double)view->batch.size * (double)view->rows.size * (double)view->columns.size * view->e_bytes;
}

/* A run of E that ends inside a sector makes memory read that sector first. */
static double memory_bytes(const setting *s) {
    const twi_wgmma_view *view = s->view;
    const int64_t line = view->input[view->rows.size > view->columns.size ? TWK_A : TWK_B].line_length;
    const int64_t run = run_bytes(s);
    const double torn = run % SECTOR_BYTES && s->schedule->splits == 1 ? 64.9 / (double)run : 0;
    return view->bytes * (1.06 + 2.71 / (double)twi_min(line * s->needs->element_bytes, LONG_LINE_BYTES)) +
           e_bytes(view) * (0.225 + torn) + (double)s->schedule->workspace_bytes;
}

/* A busy chip is held to its power limit, by a lower clock. Padding takes nearly as much power as real rows. */
static double power_cycles(const setting *s, double steps, int64_t units) {
    const twi_wgmma_view *view = s->view;
    const double useful = (double)view->batch.size * (double)view->rows.size * (double)view->columns.size *
                          (double)s->folded->group[TWI_K].size * s->needs->element_bytes / PRODUCTS_PER_CYCLE;
    return (0.937 * useful + 0.925 * (steps * multiply_cycles(s) - useful) + 0.0198 * view->bytes) / (double)units;
}

/* A block that fills shared memory keeps the next kernel from starting early. */
static double overhead_seconds(const setting *s, const twi_target *target) {
    const twi_wgmma_schedule *schedule = s->schedule;
    const double seconds =
        (schedule->resident == 1 ? 2.04e-6 : 1.73e-6) + 0.11e-6 * (schedule->cluster_m * schedule->cluster_n - 1);
    if (schedule->cluster_k > 1) {
        const double sums = filled(s->view->rows.size, s->tile[0]) * s->tile[1];
        return seconds + 0.16e-6 + 0.21e-6 * schedule->cluster_k + 0.13e-9 * sums;
    }
    if (schedule->splits == 1) return seconds;
    const double finishing = s->folded->d_count || s->folded->activation > TWK_RELU ? 8 * e_bytes(s->view) : 0;
    return seconds + 2.48e-6 + ((double)schedule->workspace_bytes + finishing) / target->bytes_per_second;
}

double twi_wgmma_seconds(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                         const twi_target *target, const twi_wgmma_schedule *schedule) {
    const int64_t tiles = twi_ceil_div(schedule->jobs, twi_wgmma_clusters_at_once(target, schedule->cluster_size));
    const setting s = {.tile = instance->tile,
                       .needs = instance->needs,
                       .folded = folded,
                       .view = view,
                       .schedule = schedule,
                       .prefetches = twi_wgmma_has_small_inputs(view, target),
                       .tiles = (double)tiles,
                       .sharing = (double)twi_min(tiles, schedule->resident)};
    const double steps = (double)twi_ceil_div(view->rows.size, s.tile[0]) *
                         (double)twi_ceil_div(view->columns.size, s.tile[1]) * (double)view->batch.size *
                         (double)(schedule->slice_steps * schedule->splits * schedule->cluster_k);
    const double l2_bytes = e_bytes(view) + steps * fetched_bytes(&s);
    const double cycles =
        soft_max(processor_cycles(&s), power_cycles(&s, steps, target->units), l2_bytes / L2_BYTES_PER_CYCLE,
                 memory_bytes(&s) / target->bytes_per_second * target->clock_hz);
    return overhead_seconds(&s, target) + cycles / target->clock_hz;
}
