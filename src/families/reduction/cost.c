/* What a layout of the GPU reduction family has to do. */
#include "families/common/cost.h"
#include "families/reduction/layout.h"

/* Counted from the kernel. */
enum {
    STEP_INSTRUCTIONS = 16,
    MODE_INSTRUCTIONS = 20,
    LOAD_INSTRUCTIONS = 5,
    OP_INSTRUCTIONS = 4,
    PAIR_INSTRUCTIONS = 8,
    BLOCK_INSTRUCTIONS = 130,
    VALUE_INSTRUCTIONS = 3,
    JOIN_INSTRUCTIONS = 9,
    STORE_INSTRUCTIONS = 35,
    D_INSTRUCTIONS = 30
};

/* Fitted. */
static const double TRAFFIC = 1.09, RUN_TRAFFIC_BYTES = 14; /* for each byte, and at the ends of each run */
static const double BLOCK_TRIPS = 0.746, ROUND_TRIPS = 0.174, ACCESS_WEIGHT = 0.613, STORE_WEIGHT = 1.43;
static const double BYTE_FLOAT_INSTRUCTIONS = 4.32, TORN_SECTOR_BYTES = 4.97, TERM_WEIGHT = 1.59;

/* What some neighbouring threads touch of a tensor with one load or store each. */
typedef struct footprint {
    double runs, run_bytes;
} footprint;

/* How far those threads reach along each mode, in elements. */
static void find_reach(const twi_reduction_view *view, const twi_reduction_layout *layout, int64_t teams, int64_t lanes,
                       double reach[TWK_REDUCTION_MODES]) {
    double left[2] = {(double)lanes, (double)teams};
    for (int mode = 0; mode < view->count; mode++) {
        double *threads = &left[twi_keeps_mode(view, mode)];
        const double places = fmin(*threads, (double)layout->places[mode]);
        *threads /= places;
        reach[mode] = places * (mode == view->fastest ? view->vector : 1);
    }
}

static footprint footprint_of(const twi_reduction_view *view, const double *reach, int tensor, double element_bytes) {
    double elements = 1, run = 1;
    for (int mode = 0; mode < view->count; mode++)
        if (view->modes[mode].stride[tensor] != 0) elements *= reach[mode];
    for (int mode = 0; mode < view->count; mode++) {
        if ((double)twi_abs(view->modes[mode].stride[tensor]) != run || reach[mode] == 1 || run >= elements) continue;
        run *= reach[mode];
        mode = -1;
    }
    return (footprint){elements / run, run * element_bytes};
}

static double lines_of(footprint touched) { return touched.runs * ceil(touched.run_bytes / TWI_GPU_LINE_BYTES); }

/* A run's ends share their sectors with other blocks. */
static double sector_bytes_of(footprint touched) {
    return touched.runs * fmax(TWI_SECTOR_BYTES, touched.run_bytes + RUN_TRAFFIC_BYTES);
}

static double term_instructions(const twi_folded *folded, const twi_reduction_view *view, double element_bytes) {
    const int inputs = view->term == TWK_TERM_PRODUCT ? 2 : 1;
    const bool is_pair = twi_is_complex(folded->compute) || folded->math == TWI_BIGINT;
    const int arithmetic = is_pair ? PAIR_INSTRUCTIONS : view->term >= TWK_TERM_MAPPED ? OP_INSTRUCTIONS : 1;
    const bool is_byte_float = element_bytes == 1 && !twi_is_integer(folded->compute);
    return inputs * (is_byte_float ? BYTE_FLOAT_INSTRUCTIONS : element_bytes < 4) + TERM_WEIGHT * arithmetic;
}

void twi_count_reduction(const tw_instance *instance, const twi_folded *folded, const twi_reduction_view *view,
                         const twi_reduction_layout *layout, twi_reduction_work *step, twi_reduction_work *block) {
    const int wave = instance->arch->wave_size, inputs = view->term <= TWK_TERM_BROADCAST ? 2 : 1;
    const double element_bytes = (double)twi_bytes_of((tw_dtype)twi_traits(instance)->dtype, 1);
    const double waves = (double)twi_ceil_div(layout->lanes * layout->teams, wave);
    const double slots = (double)twi_vector_count(view, layout->slot_mode) / (double)layout->places[layout->slot_mode];
    const bool keeps_slots = twi_keeps_mode(view, layout->slot_mode);
    const int64_t adjacent = twi_min(view->fastest ? layout->lanes : layout->teams, wave);
    const int64_t others = twi_min(view->fastest ? layout->teams : layout->lanes, wave / adjacent);
    double in_block[TWK_REDUCTION_MODES] = {0}, in_wave[TWK_REDUCTION_MODES] = {0};
    find_reach(view, layout, layout->teams, layout->lanes, in_block);
    find_reach(view, layout, view->fastest ? others : adjacent, view->fastest ? adjacent : others, in_wave);
    const double along_slots = (double)view->modes[layout->slot_mode].length;
    const bool slots_adjoin = in_block[layout->slot_mode] * view->slots >= along_slots;
    if (slots_adjoin) in_block[layout->slot_mode] = along_slots;

    *step = (twi_reduction_work){
        .trips = 1,
        .instructions =
            STEP_INSTRUCTIONS + MODE_INSTRUCTIONS * (view->count - view->first_k_mode) +
            view->slots * (inputs * LOAD_INSTRUCTIONS + view->vector * term_instructions(folded, view, element_bytes))};
    *block = (twi_reduction_work){.blocks = twi_ceil_div(layout->outputs, layout->teams)};
    for (int t = 0; t < inputs; t++) {
        const footprint touched = footprint_of(view, in_block, t, element_bytes);
        const bool slots_differ = !slots_adjoin && view->modes[layout->slot_mode].stride[t] != 0;
        step->cache_bytes += sector_bytes_of(touched) * (slots_differ ? slots : 1);
        step->access_cycles += ACCESS_WEIGHT * waves * slots * lines_of(footprint_of(view, in_wave, t, element_bytes));
        block->memory_bytes +=
            view->bytes[t ^ view->swap] * (TRAFFIC + RUN_TRAFFIC_BYTES / fmax(touched.run_bytes, TWI_SECTOR_BYTES));
    }
    for (int t = TWK_D0; t <= TWK_E; t++) block->memory_bytes += view->bytes[t] * TRAFFIC;

    const double values = twi_kept_values(view, layout), lanes = (double)layout->lanes;
    const double rounds = fmax(ceil(log2(lanes / TWK_SERIAL_LANES)), 0);
    const double width = twi_stores_vectors(instance, folded, view) ? view->vector : 1;
    const double stores = ceil(values / width / lanes);
    const double e_bytes = (double)twi_bytes_of(folded->dtype[TWK_E], 1);
    const footprint stored = footprint_of(view, in_wave, TWK_E, e_bytes);
    const double all_stores = waves * (keeps_slots ? slots : 1);
    block->trips = BLOCK_TRIPS + ROUND_TRIPS * rounds + folded->d_count * stores / 2;
    block->cache_bytes = all_stores * sector_bytes_of(stored) * (1 + folded->d_count);
    block->memory_bytes += view->bytes[TWK_E] * TORN_SECTOR_BYTES / stored.run_bytes;
    block->access_cycles = STORE_WEIGHT * all_stores * lines_of(stored) + waves * values * (lanes > 1 ? 4 : 2);
    block->instructions =
        BLOCK_INSTRUCTIONS + MODE_INSTRUCTIONS * view->first_k_mode + view->slots * view->vector * 2 +
        values * (VALUE_INSTRUCTIONS + JOIN_INSTRUCTIONS * fmin(rounds, 2)) +
        stores * (STORE_INSTRUCTIONS * (twi_is_complex(folded->compute) ? 3 : 1) + D_INSTRUCTIONS * folded->d_count +
                  width * JOIN_INSTRUCTIONS * fmin(lanes, TWK_SERIAL_LANES));
    const double busy = waves * wave / TWK_REDUCTION_THREADS;
    step->instructions *= busy;
}
