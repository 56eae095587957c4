/* Counts a task's cycles in the kernel, in packing and in write-back, and its time waiting for memory. The figures are
 * those of a core with two vector multipliers and two vector loads in a cycle. */
#include "families/cpu_contraction/cost.h"

#include "base/arith.h"

static const double loads_per_cycle = 2;
static const double instructions_per_cycle = 5;
static const double multiply_latency = 4;
static const double l2_bytes_per_cycle = 32;
static const double l3_bytes_per_cycle = 14;
static const double memory_bytes_per_cycle = 6; /* for one core */

/* Cycles to start each. */
static const double tile_cycles = 16, strip_cycles = 30, slab_cycles = 60, block_cycles = 150, lookahead_cycles = 120;

static const double prefetching_factor = 1.05; /* an outer product's loop is broken up for its prefetches */

static const double run_seconds = 0.15e-6, team_seconds = 0.9e-6, seconds_per_thread = 0.12e-6;

enum {
    LINE = TWK_CPU_LINE_BYTES,
    ROWS_IN_REGISTERS = 8, /* a taller outer product reloads some of its pointers at each step */
    ALIASING_BYTES = 1024, /* rows at multiples of this share a few of the L1 cache's sets */
    LONG_RUN_BYTES = 2048, /* which the hardware prefetches well */
    RESTART_BYTES = 160    /* starting a run in memory takes as long as fetching this much more */
};

/* One task, with its sizes as reals. */
typedef struct task {
    const twi_cpu_setting *setting;
    const twi_cpu_method *method;
    const twi_cpu_blocking *blocking;
    double m, n, k;
    double column_blocks, depth_blocks, slabs, row_regions, column_regions;
} task;

static double larger(double a, double b) { return a > b ? a : b; }
static double smaller(double a, double b) { return a < b ? a : b; }

/* Quicker than dividing integers. */
static double pieces(double size, double piece) {
    const double ratio = size / piece;
    const double whole = (double)(int64_t)ratio;
    return whole + (whole < ratio);
}

static double bytes_of(const task *t, int tensor) { return twk_dtype_bytes(t->setting->folded->dtype[tensor]); }

/* A tile of rows x vectors, through all of the task's K. */
static double outer_tile(const task *t, double rows, double vectors) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    const double sums = rows * vectors;
    const double loads = rows + vectors + 2 * larger(0, rows - ROWS_IN_REGISTERS);
    const double issue = larger(loads / loads_per_cycle, (sums + loads + 3) / instructions_per_cycle);
    const double latency = t->blocking->streams_right ? 0 : multiply_latency;
    const double step = larger(larger(sums * needs->cycles_per_multiply, latency), issue) + 0.04 * loads;
    return t->k * step * (rows > ROWS_IN_REGISTERS ? 1.05 : 1) + t->depth_blocks * (tile_cycles + sums);
}

static double dot_tile(const task *t, double rows, double columns) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    const double sums = rows * columns;
    const double vector_bytes = needs->lanes * twk_dtype_bytes(needs->sum_dtype);
    const bool fits_l1 = (t->n + rows) * t->k / needs->lanes * vector_bytes < (double)t->setting->target->l1_bytes;
    const double loads =
        larger((rows + columns) / loads_per_cycle, fits_l1 ? 0 : 1.2 * columns * vector_bytes / l2_bytes_per_cycle);
    const double step = larger(larger(1.1 * sums * needs->cycles_per_multiply, multiply_latency), loads);
    return pieces(t->k, needs->lanes) * step + t->depth_blocks * (tile_cycles + 2 * (rows + columns) + 3.5 * sums);
}

static double word_tile(const task *t, double rows, double columns) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    const double row_tiles = pieces(rows, needs->lanes);
    const double tile_bytes = needs->lanes * LINE;
    const double loads = (columns + row_tiles / 2) * tile_bytes / l2_bytes_per_cycle;
    const double step = larger(row_tiles * columns * needs->cycles_per_multiply, loads);
    return pieces(t->k, needs->k_multiple) * step + t->depth_blocks * (6 * tile_cycles + 3 * rows * columns);
}

/* One strip of rows across all of the task's columns. */
static double strip(const task *t, double rows) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    double (*const tile)(const task *, double, double) =
        needs->kind == TWK_CPU_OUTER ? outer_tile : (needs->kind == TWK_CPU_DOT ? dot_tile : word_tile);
    const double lanes = needs->kind == TWK_CPU_DOT ? 1 : needs->lanes;
    const double width = t->setting->instance->tile[1] / lanes;
    const double vectors = pieces(t->n, lanes);
    const double whole = pieces(vectors, width) - 1;
    return (whole > 0 ? whole * tile(t, rows, width) : 0) + tile(t, rows, vectors - whole * width) +
           t->column_blocks * t->depth_blocks * (strip_cycles + 2 * rows);
}

/* How much reading an operand in place slows the kernel, when its steps along K are `stride_bytes` apart. */
static double in_place_factor(const task *t, int64_t stride_bytes, double used_bytes) {
    const double stride = (double)twi_abs(stride_bytes);
    if (stride * (double)t->blocking->block_depth <= (double)t->setting->target->l1_bytes || stride <= used_bytes)
        return 1;
    const bool aliases = stride_bytes % ALIASING_BYTES == 0;
    const double factor = aliases ? 1.15 : 1.03;
    return stride > ALIASING_BYTES || used_bytes < LINE ? factor * (aliases ? 1.25 : 1.04) : factor;
}

static double kernel_cycles(const task *t) {
    const twi_cpu_layout *layout = &t->setting->layout;
    const twk_cpu_kind kind = t->setting->needs->kind;
    const int *tile = t->setting->instance->tile;
    const double strips = pieces(t->m, tile[0]);
    const double last = t->m - (strips - 1) * tile[0];
    double cycles = strips > 1 ? (strips - 1) * strip(t, tile[0]) : 0;
    cycles += kind == TWK_CPU_DOT && last < tile[0] ? last * strip(t, 1) : strip(t, last);
    if (kind != TWK_CPU_OUTER) return cycles;
    const int64_t left_bytes = (int64_t)bytes_of(t, layout->left);
    const int64_t right_bytes = (int64_t)bytes_of(t, layout->right);
    if (!t->method->pack_left)
        cycles *= in_place_factor(t, layout->left_depth.stride * left_bytes, (double)(tile[0] * left_bytes));
    if (t->blocking->streams_right) return cycles;
    if (t->blocking->prefetches) cycles *= prefetching_factor;
    if (!t->method->pack_right)
        cycles *= in_place_factor(t, layout->right_depth.stride * right_bytes, (double)(tile[1] * right_bytes));
    return cycles;
}

/* How many neighbours in memory a block holds, when it has `count` indices of the axis. */
static double run_in(const twi_cpu_walk *walk, int64_t count) {
    return walk->run > 0 ? larger(1, smaller((double)walk->run, (double)count / (double)walk->distance)) : 1;
}

/* One side of a block, as one tensor stores it. */
typedef struct side {
    const twi_cpu_walk *walk;
    int64_t count;
} side;

/* For each element moved between a tensor and a buffer whose vectors run along `columns`. */
static double move_cycles(const task *t, int tensor, side rows, side columns) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    const tw_dtype dtype = t->setting->folded->dtype[tensor];
    const bool is_native = (int)dtype == (tensor == TWK_E ? needs->sum_dtype : needs->packed_dtype);
    const double lanes =
        is_native ? (double)(needs->lanes * twk_dtype_bytes(needs->sum_dtype)) / bytes_of(t, tensor) : needs->lanes;
    const double run = larger(run_in(rows.walk, rows.count), run_in(columns.walk, columns.count));
    const double scalar = is_native ? 2 : 5;
    if (run < 2) return scalar;
    const double vectors = pieces(run, lanes) / run;
    if (columns.walk->distance == 1) return vectors * (is_native ? 2 : 3) + 4 / run;
    const double width = columns.walk->distance > 1 ? (double)columns.walk->distance : (double)columns.count;
    const double waste = pieces(width, needs->lanes) * needs->lanes / width;
    const double ragged = waste * vectors * lanes > 1.2 ? 1.5 : 1;
    return smaller(scalar, vectors * waste * ragged * (is_native ? 2 + needs->lanes / 8.0 : 12));
}

static double copying_cycles(const task *t) {
    const twi_cpu_setting *setting = t->setting;
    const twi_cpu_layout *layout = &setting->layout;
    const twi_cpu_blocking *blocking = t->blocking;
    const side left_rows = {&layout->left_rows, blocking->slab_rows};
    const side right_depth = {&layout->right_depth, blocking->block_depth};
    const side right_columns = {&layout->right_columns, blocking->block_columns};
    double cycles = 0;
    if (t->method->pack_left)
        cycles += t->column_regions * t->m * t->k *
                  move_cycles(t, layout->left, left_rows, (side){&layout->left_depth, blocking->block_depth});
    if (t->method->pack_right)
        cycles += t->row_regions * t->n * t->k *
                  (setting->needs->kind == TWK_CPU_DOT ? move_cycles(t, layout->right, right_columns, right_depth)
                                                       : move_cycles(t, layout->right, right_depth, right_columns));
    if (blocking->sums_home == TWI_SUMS_IN_E || (setting->e_takes_results && blocking->sums_home != TWI_SUMS_SHARED))
        return cycles;
    const double vectors = pieces(t->n, setting->needs->lanes) * t->m;
    const int passes = twi_has_plain_store(setting->folded) ? 0 : 2 + 2 * setting->folded->d_count;
    const double store = move_cycles(t, TWK_E, (side){&layout->e_rows, blocking->slab_rows},
                                     (side){&layout->e_columns, blocking->block_columns});
    return cycles + t->m * t->n * store / (double)blocking->parts[TWI_DEPTH] + vectors * passes * 1.5 +
           t->slabs * t->column_blocks * slab_cycles;
}

/* What fetching a tensor's elements costs, in bytes for each, when a block holds short runs of them. */
static double fetched_bytes(const task *t, int tensor, side one, side other) {
    const double bytes = bytes_of(t, tensor);
    const bool is_first = run_in(one.walk, one.count) > run_in(other.walk, other.count);
    const side along = is_first ? one : other;
    const side across = is_first ? other : one;
    double run = run_in(along.walk, along.count);
    if ((double)twi_abs(across.walk->stride) <= run) run *= (double)across.count;
    return bytes + smaller(LINE, RESTART_BYTES / run);
}

static double memory_seconds(const task *t, double tasks, double clock_hz) {
    const twi_cpu_layout *layout = &t->setting->layout;
    const twi_cpu_blocking *blocking = t->blocking;
    const twi_target *target = t->setting->target;
    const double footprint = tasks * (t->k * (t->m * bytes_of(t, layout->left) + t->n * bytes_of(t, layout->right)) +
                                      t->m * t->n * bytes_of(t, TWK_E));
    if (footprint < 0.75 * (double)target->l2_bytes) return 0;
    const int64_t depth = blocking->streams_right ? blocking->part[TWI_DEPTH] : blocking->block_depth;
    const double left = fetched_bytes(t, layout->left, (side){&layout->left_rows, blocking->slab_rows},
                                      (side){&layout->left_depth, depth});
    const double right = fetched_bytes(t, layout->right, (side){&layout->right_depth, depth},
                                       (side){&layout->right_columns, blocking->block_columns});
    const double e = fetched_bytes(t, TWK_E, (side){&layout->e_rows, blocking->slab_rows},
                                   (side){&layout->e_columns, blocking->block_columns});
    const double first = t->k * (t->m * left + t->n * right) + 1.5 * t->m * t->n * e;
    const double sums = t->m * (double)blocking->region_columns * bytes_of(t, TWK_E);
    const double again = t->k * (t->m * left * (t->column_blocks - 1) + t->n * right * (t->row_regions - 1)) +
                         (sums > (double)target->l2_bytes / 2 ? t->m * t->n * e * (t->depth_blocks - 1) : 0);
    const double l3_rate = l3_bytes_per_cycle * clock_hz;
    const double memory_rate =
        smaller(memory_bytes_per_cycle * clock_hz, target->bytes_per_second / t->method->threads);
    const bool is_cached = footprint * t->method->threads < 0.6 * (double)target->cache_bytes;
    return tasks * (first / (is_cached ? l3_rate : memory_rate) + again / l3_rate);
}

static double teamwork_seconds(const task *t, double clock_hz) {
    const int threads = t->method->threads;
    if (threads == 1) return run_seconds;
    const double team = team_seconds + seconds_per_thread * threads;
    if (t->blocking->sums_home != TWI_SUMS_SHARED) return team;

    /* Each sum moves to the core that adds it up, and its line moves back for the next run. */
    const double bytes = (double)t->blocking->shared_bytes / threads;
    return 1.5 * team + 3 * bytes / (l3_bytes_per_cycle * clock_hz);
}

double twi_cpu_seconds(const twi_cpu_setting *setting, const twi_cpu_method *method, const twi_cpu_blocking *blocking) {
    task t = {setting,
              method,
              blocking,
              .m = (double)blocking->part[TWI_ROWS],
              .n = (double)blocking->part[TWI_COLUMNS],
              .k = (double)blocking->part[TWI_DEPTH]};
    t.column_blocks = pieces(t.n, (double)blocking->block_columns);
    t.depth_blocks = pieces(t.k, (double)blocking->block_depth);
    t.slabs = pieces(t.m, (double)blocking->slab_rows);
    t.row_regions = (double)blocking->regions[TWI_ROWS];
    t.column_regions = (double)blocking->regions[TWI_COLUMNS];

    const double clock_hz = setting->target->clock_hz > 0 ? setting->target->clock_hz : 3e9;
    const int64_t *parts = blocking->parts;
    const double all_tasks =
        (double)setting->layout.batch * (double)(parts[TWI_ROWS] * parts[TWI_COLUMNS] * parts[TWI_DEPTH]);
    const double tasks = pieces(all_tasks, method->threads);
    const double bookkeeping =
        t.column_blocks * t.depth_blocks *
        (t.row_regions * block_cycles + t.slabs * (slab_cycles + blocking->prefetches * lookahead_cycles));
    const double kernel = tasks * kernel_cycles(&t) / clock_hz;
    const double rest = tasks * (copying_cycles(&t) + bookkeeping) / clock_hz;
    const double memory = memory_seconds(&t, tasks, clock_hz);
    /* In a rolled loop, one load steps from row to row, and the hardware prefetches rows that are not next. */
    const bool misleads = blocking->streams_right && blocking->part[TWI_ROWS] > TWK_CPU_STREAMED_ROWS &&
                          blocking->block_depth < twi_min(setting->instance->tile[2], blocking->part[TWI_DEPTH]);
    const bool is_foreseen =
        blocking->prefetches || (double)blocking->block_depth * bytes_of(&t, setting->layout.left) >= LONG_RUN_BYTES;
    const double exposed = misleads ? 1 : (is_foreseen ? 0.3 : 0.5); /* of the shorter, that the longer fails to hide */
    return larger(kernel, memory) + exposed * smaller(kernel, memory) + rest + teamwork_seconds(&t, clock_hz);
}
