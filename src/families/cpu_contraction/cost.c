/* Counts a task's cycles in the kernel, in packing and in write-back, and its time waiting for memory. The cycles are
 * those of a core with two vector multipliers and two vector loads in a cycle. */
#include "families/common/cost.h"
#include "families/cpu_contraction/blocking.h"

static const double LOADS_PER_CYCLE = 2, INSTRUCTIONS_PER_CYCLE = 5, MULTIPLY_LATENCY = 4, L2_BYTES_PER_CYCLE = 32;
static const double LOOP_INSTRUCTIONS = 3,
                    POINTER_LOADS = 2; /* in a step, and for each row that is not in a register */

/* The rest are fitted. These are cycles to start each, and for each of its rows, accumulators or vectors. */
static const double TILE_CYCLES = 16, WORD_TILE_CYCLES = 96, STRIP_CYCLES = 30, SLAB_CYCLES = 60, BLOCK_CYCLES = 150;
static const double LOOKAHEAD_CYCLES = 120, RUN_CYCLES = 4, ROW_CYCLES = 2, LOAD_CYCLES = 0.04;
static const double DOT_REDUCTION_CYCLES = 3.5, WORD_STORE_CYCLES = 3, EPILOGUE_CYCLES = 3; /* and as many for each D */
static const double DOT_TILE_CYCLES = 16, LAST_PANEL_CYCLES = 6.3; /* a narrow one is always packed, a row at a time */

/* Cycles to move a scalar, a vector and a transposed vector: with a conversion, and without. */
static const double SCALAR_CYCLES[] = {5, 2}, VECTOR_CYCLES[] = {3, 2}, TRANSPOSE_CYCLES[] = {12, 2};
static const double TRANSPOSE_LANE_CYCLES = 0.125, RAGGED_WASTE = 1.2, RAGGED_FACTOR = 1.5, NARROWING_CYCLES = 6;

/* What slows a kernel. Those of an operand in place are without aliasing, and with it. */
static const double TALL_FACTOR = 1.05, PREFETCHING_FACTOR = 1.05, DOT_FACTOR = 1.1, DOT_L2_FACTOR = 1.2;
static const double STRIDED_FACTOR[] = {1.03, 1.15}, SPARSE_FACTOR[] = {1.04, 1.25};

static const double USABLE_L2 = 0.75, ACCUMULATORS_L2 = 0.5; /* shares of it */
static const double WRITE_TRAFFIC = 1.5, REDUCTION_TRAFFIC = 3, REDUCTION_TEAMS = 1.5;
static const double STREAMS_TRAFFIC = 0.6;                   /* memory serves a few long rows at once faster than one */
static const double EXPOSED = 0.5, PREFETCHED_EXPOSED = 0.3; /* of the lesser of kernel and memory time */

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
    const double acc = rows * vectors;
    const double loads = rows + vectors + POINTER_LOADS * larger(0, rows - ROWS_IN_REGISTERS);
    const double issue = larger(loads / LOADS_PER_CYCLE, (acc + loads + LOOP_INSTRUCTIONS) / INSTRUCTIONS_PER_CYCLE);
    const double latency = t->blocking->streams_right ? 0 : MULTIPLY_LATENCY;
    const double step = larger(larger(acc * needs->cycles_per_multiply, latency), issue) + LOAD_CYCLES * loads;
    return t->k * step * (rows > ROWS_IN_REGISTERS ? TALL_FACTOR : 1) + t->depth_blocks * (TILE_CYCLES + acc);
}

static double dot_tile(const task *t, double rows, double columns) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    const double acc = rows * columns;
    const double vector_bytes = needs->lanes * twk_dtype_bytes(needs->acc_dtype);
    const bool fits_l1 = (t->n + rows) * t->k / needs->lanes * vector_bytes < (double)t->setting->target->l1_bytes;
    const double loads = larger((rows + columns) / LOADS_PER_CYCLE,
                                fits_l1 ? 0 : DOT_L2_FACTOR * columns * vector_bytes / L2_BYTES_PER_CYCLE);
    const double step = larger(larger(DOT_FACTOR * acc * needs->cycles_per_multiply, MULTIPLY_LATENCY), loads);
    return pieces(t->k, needs->lanes) * step + t->depth_blocks * (DOT_TILE_CYCLES + DOT_REDUCTION_CYCLES * acc);
}

static double word_tile(const task *t, double rows, double columns) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    const double row_tiles = pieces(rows, needs->lanes);
    const double tile_bytes = needs->lanes * LINE;
    const double loads = (columns + row_tiles / 2) * tile_bytes / L2_BYTES_PER_CYCLE;
    const double step = larger(row_tiles * columns * needs->cycles_per_multiply, loads);
    return pieces(t->k, needs->k_multiple) * step +
           t->depth_blocks * (WORD_TILE_CYCLES + WORD_STORE_CYCLES * rows * columns);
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
    const double start = needs->kind == TWK_CPU_DOT ? 0 : STRIP_CYCLES + ROW_CYCLES * rows;
    return (whole > 0 ? whole * tile(t, rows, width) : 0) + tile(t, rows, vectors - whole * width) +
           t->column_blocks * t->depth_blocks * start;
}

/* How much reading an operand in place slows the kernel, when its steps along K are `stride_bytes` apart. */
static double in_place_factor(const task *t, int64_t stride_bytes, double used_bytes) {
    const double stride = (double)twi_abs(stride_bytes);
    if (stride * (double)t->blocking->block_depth <= (double)t->setting->target->l1_bytes || stride <= used_bytes)
        return 1;
    const bool aliases = stride_bytes % ALIASING_BYTES == 0;
    return STRIDED_FACTOR[aliases] * (stride > ALIASING_BYTES || used_bytes < LINE ? SPARSE_FACTOR[aliases] : 1);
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
    if (t->blocking->prefetches) cycles *= PREFETCHING_FACTOR;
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
static double usual_move_cycles(const task *t, int tensor, side rows, side columns) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    const tw_dtype dtype = t->setting->folded->dtype[tensor];
    const bool is_native = (int)dtype == (tensor == TWK_E ? needs->acc_dtype : needs->packed_dtype);
    const double lanes =
        is_native ? (double)(needs->lanes * twk_dtype_bytes(needs->acc_dtype)) / bytes_of(t, tensor) : needs->lanes;
    const double run = larger(run_in(rows.walk, rows.count), run_in(columns.walk, columns.count));
    if (run < 2) return SCALAR_CYCLES[is_native];
    const double vectors = pieces(run, lanes) / run;
    if (columns.walk->distance == 1) return vectors * VECTOR_CYCLES[is_native] + RUN_CYCLES / run;
    const double width = columns.walk->distance > 1 ? (double)columns.walk->distance : (double)columns.count;
    const double waste = pieces(width, needs->lanes) * needs->lanes / width;
    const double ragged = waste * vectors * lanes > RAGGED_WASTE ? RAGGED_FACTOR : 1;
    const double transposing = TRANSPOSE_CYCLES[is_native] + is_native * needs->lanes * TRANSPOSE_LANE_CYCLES;
    return smaller(SCALAR_CYCLES[is_native], vectors * waste * ragged * transposing);
}

static double move_cycles(const task *t, int tensor, side rows, side columns) {
    return usual_move_cycles(t, tensor, rows, columns) * twi_cpu_conversion_factor(t->setting->folded->dtype[tensor]);
}

static bool has_whole_vectors(const twi_cpu_walk *walk, int lanes) {
    return walk->distance == 1 && (walk->even || walk->run % lanes == 0);
}

/* For each element. A tile kernel gathers what it cannot load as words, a vector of lines at a time, and narrows it. */
static double packing_cycles(const task *t, int tensor, side lines, side depth, bool by_line) {
    const twk_cpu_contraction_needs *needs = t->setting->needs;
    if (needs->kind != TWK_CPU_TILES || depth.walk->distance == 1 || has_whole_vectors(lines.walk, needs->lanes))
        return by_line ? move_cycles(t, tensor, lines, depth) : move_cycles(t, tensor, depth, lines);
    const double run = larger(run_in(lines.walk, needs->lanes), run_in(depth.walk, needs->k_multiple));
    return smaller(SCALAR_CYCLES[0], TRANSPOSE_CYCLES[0] / run) +
           NARROWING_CYCLES / smaller(needs->lanes, (double)lines.count);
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
                  packing_cycles(t, layout->left, left_rows, (side){&layout->left_depth, blocking->block_depth}, true);
    if (t->method->pack_right)
        cycles += t->row_regions * t->n * t->k *
                  packing_cycles(t, layout->right, right_columns, right_depth, setting->needs->kind == TWK_CPU_DOT);
    else if (setting->needs->kind == TWK_CPU_OUTER && blocking->part[TWI_COLUMNS] % setting->instance->tile[1] != 0)
        cycles += t->row_regions * t->k * LAST_PANEL_CYCLES;
    if (blocking->acc_location == TWI_ACC_IN_E ||
        (setting->e_takes_results && blocking->acc_location != TWI_ACC_SHARED))
        return cycles;
    const double vectors = pieces(t->n, setting->needs->lanes) * t->m;
    const int passes = twi_has_plain_store(setting->folded) ? 0 : 1 + setting->folded->d_count;
    const double store = move_cycles(t, TWK_E, (side){&layout->e_rows, blocking->slab_rows},
                                     (side){&layout->e_columns, blocking->block_columns});
    return cycles + t->m * t->n * store / (double)blocking->parts[TWI_DEPTH] + vectors * passes * EPILOGUE_CYCLES +
           t->slabs * t->column_blocks * SLAB_CYCLES;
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

static double memory_seconds(const task *t, double tasks) {
    const twi_cpu_layout *layout = &t->setting->layout;
    const twi_cpu_blocking *blocking = t->blocking;
    const twi_target *target = t->setting->target;
    const double footprint = tasks * (t->k * (t->m * bytes_of(t, layout->left) + t->n * bytes_of(t, layout->right)) +
                                      t->m * t->n * bytes_of(t, TWK_E));
    if (footprint < USABLE_L2 * (double)target->l2_bytes) return 0;
    const int64_t depth = blocking->streams_right ? blocking->part[TWI_DEPTH] : blocking->block_depth;
    const double left = fetched_bytes(t, layout->left, (side){&layout->left_rows, blocking->slab_rows},
                                      (side){&layout->left_depth, depth});
    const double right = fetched_bytes(t, layout->right, (side){&layout->right_depth, depth},
                                       (side){&layout->right_columns, blocking->block_columns});
    const double e = fetched_bytes(t, TWK_E, (side){&layout->e_rows, blocking->slab_rows},
                                   (side){&layout->e_columns, blocking->block_columns});
    const double left_share = t->setting->needs->kind == TWK_CPU_DOT && !t->method->pack_left ? STREAMS_TRAFFIC : 1;
    const double right_share = blocking->streams_right ? STREAMS_TRAFFIC : 1;
    const double first =
        t->k * (t->m * left * left_share + t->n * right * right_share) + WRITE_TRAFFIC * t->m * t->n * e;
    const double acc = t->m * (double)blocking->region_columns * bytes_of(t, TWK_E);
    const double again =
        t->k * (t->m * left * (t->column_blocks - 1) + t->n * right * (t->row_regions - 1)) +
        (acc > ACCUMULATORS_L2 * (double)target->l2_bytes ? t->m * t->n * e * (t->depth_blocks - 1) : 0);
    const int threads = t->method->threads;
    return tasks *
           (first / twi_cpu_fetch_rate(target, threads, footprint * threads) + again / twi_cpu_cache_rate(target));
}

/* In split-K, each sum moves to the core that adds it up, and its line moves back for the next run. */
static double teamwork_seconds(const task *t) {
    const twi_target *target = t->setting->target;
    const double team = twi_team_seconds(target, t->method->threads);
    if (t->blocking->acc_location != TWI_ACC_SHARED) return team;
    const double bytes = REDUCTION_TRAFFIC * (double)t->blocking->shared_bytes / t->method->threads;
    return REDUCTION_TEAMS * team + bytes / twi_cpu_cache_rate(target);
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

    const twi_target *target = setting->target;
    const int64_t *parts = blocking->parts;
    const double all_tasks =
        (double)setting->layout.batch * (double)(parts[TWI_ROWS] * parts[TWI_COLUMNS] * parts[TWI_DEPTH]);
    const double tasks = pieces(all_tasks, method->threads);
    const double bookkeeping =
        t.column_blocks * t.depth_blocks *
        (t.row_regions * BLOCK_CYCLES + t.slabs * (SLAB_CYCLES + blocking->prefetches * LOOKAHEAD_CYCLES));
    const tw_dtype dtype = setting->needs->packed_dtype == TWK_BIGINT ? TW_F64 : (tw_dtype)setting->needs->packed_dtype;
    const double kernel = tasks * kernel_cycles(&t) * twi_math_slowdown(target, dtype) / target->clock_hz;
    const double rest =
        tasks * (copying_cycles(&t) + bookkeeping) * twi_math_slowdown(target, TW_F32) / target->clock_hz;
    const double memory = memory_seconds(&t, tasks);
    /* In a rolled loop, one load steps from row to row, and the hardware prefetches rows that are not next. */
    const bool misleads = blocking->streams_right && blocking->part[TWI_ROWS] > TWK_CPU_STREAMED_ROWS &&
                          blocking->block_depth < twi_min(setting->instance->tile[2], blocking->part[TWI_DEPTH]);
    const bool is_foreseen =
        blocking->prefetches || (double)blocking->block_depth * bytes_of(&t, setting->layout.left) >= LONG_RUN_BYTES;
    const double exposed = misleads ? 1 : (is_foreseen ? PREFETCHED_EXPOSED : EXPOSED);
    return twi_overlap(kernel, memory, exposed) + rest + teamwork_seconds(&t);
}
