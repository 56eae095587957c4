#include "families/cpu_contraction/nest.h"

#include "base/arith.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "families/cpu_contraction/cursor.h"
#include "families/cpu_contraction/lookahead.h"
#include "families/cpu_contraction/work_queue.h"

typedef struct run {
    const twi_cpu_nest *nest;
    const twi_call *call;
    twi_cpu_work_queue *queue;
} run;

/* One thread's share of a run. */
typedef struct worker {
    const twi_cpu_nest *nest;
    const twi_cpu_blocking *blocking;
    const twi_call *call;
    const twk_cpu_contraction_needs *needs;
    const twk_cpu_contraction_functions *functions;
    const twk_cpu_routines *routines;
    int mr, nr;
    char *scratch;
    twi_cpu_cursor cursor;
    twi_cpu_lookahead lookahead;
} worker;

typedef struct block {
    twi_cpu_block_place place;
    twk_cpu_view views[TWK_TENSORS];
    twk_cpu_view own_acc;
    const twk_cpu_view *acc; /* those, or E */
    bool starts_acc, ends_acc;
    bool packs_left; /* rather than reading it in place, or as an earlier block packed it */
} block;

/* Writes each field once, since a copy of freshly changed fields stalls the processor. */
static inline void cut_slab(const worker *self, const twk_cpu_view *view, int64_t row, twk_cpu_view *slab) {
    const twk_cpu_axis *rows = &view->rows;
    slab->data = view->data;
    slab->dtype = view->dtype;
    slab->columns = view->columns;
    slab->rows = (twk_cpu_axis){.offsets = rows->offsets ? rows->offsets + row : NULL,
                                .stride = rows->stride,
                                .first = rows->first + row,
                                .count = twi_min(self->blocking->slab_rows, rows->count - row),
                                .run = rows->run,
                                .distance = rows->distance};
}

static twk_cpu_view shared_acc(const worker *self, const twi_cpu_block_place *place, int64_t depth_part) {
    const twi_cpu_layout *layout = &self->nest->layout;
    const twi_cpu_range rows = place->block[TWI_ROWS];
    const twi_cpu_range columns = place->block[TWI_COLUMNS];
    const int64_t pitch = layout->size[TWI_COLUMNS];
    const int64_t first_row = (depth_part * layout->batch + place->batch) * layout->size[TWI_ROWS] + rows.first;
    twk_cpu_view acc = twk_cpu_row_major(self->call->workspace, self->needs->acc_dtype, rows.end - rows.first,
                                         columns.end - columns.first, pitch);
    acc.data = twk_cpu_address(&acc, first_row * pitch + columns.first);
    return acc;
}

static twk_cpu_view own_acc(const worker *self, const block *at) {
    const twi_cpu_blocking *blocking = self->blocking;
    const twk_cpu_view *e = &at->views[TWK_E];
    if (blocking->acc_location == TWI_ACC_SHARED) return shared_acc(self, &at->place, at->place.depth_part);
    twk_cpu_view acc = twk_cpu_row_major(self->scratch + blocking->scratch.acc, self->needs->acc_dtype, e->rows.count,
                                         e->columns.count, blocking->acc_pitch);
    if (blocking->acc_location == TWI_ACC_IN_REGION)
        acc.data = twk_cpu_address(&acc, e->columns.first - at->place.region_columns.first);
    return acc;
}

/* Fills in a block whose place is set. */
static void locate(worker *self, block *at) {
    const twi_cpu_block_place *place = &at->place;
    twi_cpu_find_views(&self->cursor, place, at->views);
    if (self->blocking->acc_location != TWI_ACC_IN_E) at->own_acc = own_acc(self, at);
    at->acc = self->blocking->acc_location == TWI_ACC_IN_E ? &at->views[TWK_E] : &at->own_acc;
    at->starts_acc = place->block[TWI_DEPTH].first == place->region_depth.first;
    at->ends_acc = place->block[TWI_DEPTH].end == place->region_depth.end &&
                   self->blocking->acc_location != TWI_ACC_SHARED && self->blocking->acc_location != TWI_ACC_IN_E;
    at->packs_left = self->nest->method.pack_left && place->block[TWI_COLUMNS].first == place->region_columns.first;
}

static void pack(const worker *self, twk_cpu_pack *own, const twk_cpu_view *from, twk_cpu_panels to, int tensor) {
    if (self->nest->layout.size[TWI_DEPTH] > 0) (own ? own : self->routines->pack)(from, &to, &self->call->ops, tensor);
}

/* Kernels start each operand at an offset of 0 along K. */
static void start_at_zero(twk_cpu_view *view, twk_cpu_axis *depth) {
    view->data = twk_cpu_address(view, twk_cpu_offset(depth, 0));
    depth->first = 0;
}

static void supply_right_for_dots(const worker *self, const twk_cpu_view *right, twk_cpu_product *product) {
    const int64_t pitch = self->blocking->right_pitch;
    char *packed = self->scratch + self->blocking->scratch.right;
    const twk_cpu_view by_column = twk_cpu_transposed(right);
    pack(self, NULL, &by_column, (twk_cpu_panels){packed, pitch, TWK_CPU_ONE_PANEL, 0}, self->nest->layout.right);
    const twk_cpu_view columns =
        twk_cpu_row_major(packed, self->needs->packed_dtype, right->columns.count, right->rows.count, pitch);
    product->right = twk_cpu_transposed(&columns);
}

static void supply_right(const worker *self, const block *at, twk_cpu_product *product) {
    const int tensor = self->nest->layout.right;
    const twk_cpu_view *right = &at->views[tensor];
    const int64_t pitch = self->blocking->right_pitch;
    const twk_cpu_panels panels = {self->scratch + self->blocking->scratch.right, self->nr, self->nr, pitch * self->nr};
    product->last_panel = NULL;
    if (!self->nest->method.pack_right) {
        product->right = *right;
        start_at_zero(&product->right, &product->right.rows);
        const int64_t ragged = self->needs->kind == TWK_CPU_OUTER ? right->columns.count % self->nr : 0;
        if (ragged == 0) return;
        twk_cpu_view last = *right;
        twk_cpu_narrow(&last.columns, right->columns.count - ragged, ragged);
        pack(self, NULL, &last, panels, tensor);
        product->last_panel = panels.data;
    } else if (self->needs->kind == TWK_CPU_DOT) {
        supply_right_for_dots(self, right, product);
    } else {
        pack(self, self->functions->pack_right, right, panels, tensor);
        product->right = (twk_cpu_view){.data = panels.data,
                                        .dtype = self->needs->packed_dtype,
                                        .rows = {.stride = self->nr, .count = right->rows.count},
                                        .columns = {.stride = pitch, .count = right->columns.count}};
    }
}

static twk_cpu_view packed_left(const worker *self, const twk_cpu_view *slab, int64_t row) {
    const twi_cpu_blocking *blocking = self->blocking;
    twk_cpu_view packed = twk_cpu_row_major(self->scratch + blocking->scratch.left, self->needs->packed_dtype,
                                            slab->rows.count, slab->columns.count, blocking->left_pitch);
    if (blocking->keeps_left) {
        const int64_t rows_before = row / blocking->slab_rows * twi_round_up(blocking->slab_rows, self->mr);
        packed.data = twk_cpu_address(&packed, rows_before * blocking->left_pitch);
    }
    return packed;
}

static void supply_left(const worker *self, const block *at, int64_t row, twk_cpu_product *product) {
    const int tensor = self->nest->layout.left;
    const bool is_in_place = !self->nest->method.pack_left;
    if (is_in_place) {
        cut_slab(self, &at->views[tensor], row, &product->left);
        start_at_zero(&product->left, &product->left.columns);
        /* A tile kernel reads whole tiles, so it needs a ragged slab packed. */
        if (self->needs->kind != TWK_CPU_TILES || (product->left.rows.count & (self->needs->lanes - 1)) == 0) return;
    }
    twk_cpu_view slab;
    cut_slab(self, &at->views[tensor], row, &slab);
    product->left = packed_left(self, &slab, row);
    const twk_cpu_panels rows = {product->left.data, self->blocking->left_pitch, TWK_CPU_ONE_PANEL, 0};
    if (at->packs_left || is_in_place) pack(self, self->functions->pack_left, &slab, rows, tensor);
}

static void look_at_slab(worker *self, const block *at, int64_t row) {
    twk_cpu_view slab;
    cut_slab(self, &at->views[self->nest->layout.left], row, &slab);
    if (self->nest->method.pack_left && !at->packs_left) slab = packed_left(self, &slab, row);
    twi_cpu_look_at(&self->lookahead, &slab);
    if (self->blocking->acc_location != TWI_ACC_IN_SLAB) {
        cut_slab(self, at->acc, row, &slab);
        twi_cpu_look_at(&self->lookahead, &slab);
    }
    for (int tensor = TWK_D0; at->ends_acc && tensor <= TWK_E; tensor++) {
        if (tensor != TWK_E && self->call->ops.step[tensor - TWK_D0] == TWK_STEP_SKIP) continue;
        cut_slab(self, &at->views[tensor], row, &slab);
        twi_cpu_look_at(&self->lookahead, &slab);
    }
}

/* Each slab of a block fetches a share of the next block's right operand. */
static void look_at_right(worker *self, const block *next, int64_t row, int64_t rows, int64_t all_rows) {
    twk_cpu_view share = next->views[self->nest->layout.right];
    twk_cpu_axis *across = share.columns.run > 0 ? &share.rows : &share.columns;
    const int64_t first = across->count * row / all_rows;
    twk_cpu_narrow(across, first, across->count * (row + rows) / all_rows - first);
    twi_cpu_look_at(&self->lookahead, &share);
}

static void look_ahead(worker *self, const block *at, const block *next, int64_t row, twk_cpu_product *product) {
    self->lookahead.count = 0;
    self->lookahead.lines = 0;
    const int64_t rows = product->left.rows.count;
    const int64_t all_rows = at->acc->rows.count;
    if (row + rows < all_rows) look_at_slab(self, at, row + rows);
    else if (next) look_at_slab(self, next, 0);
    if (next && self->blocking->prefetches_right) look_at_right(self, next, row, rows, all_rows);
    const int64_t tiles = twi_ceil_div(rows, self->mr) * twi_ceil_div(product->right.columns.count, self->nr);
    twi_cpu_pace(&self->lookahead, tiles * product->left.columns.count, &product->prefetch);
}

static void write_back(const worker *self, const block *at, int64_t row, const twk_cpu_view *acc) {
    const twi_cpu_nest *nest = self->nest;
    twk_cpu_view views[TWK_TENSORS];
    cut_slab(self, &at->views[TWK_E], row, &views[TWK_E]);
    for (int d = TWK_D0; d < TWK_D0 + nest->d_count; d++) cut_slab(self, &at->views[d], row, &views[d]);
    if (nest->has_plain_store) self->routines->store(acc, &views[TWK_E]);
    else self->functions->routines[nest->math]->finish(acc, views, &self->call->ops);
}

static void run_block(worker *self, const block *at, const block *next) {
    const bool kernel_writes_e = at->ends_acc && self->nest->e_takes_results;
    twk_cpu_product product;
    product.accumulate = !at->starts_acc;
    product.real_inputs = twk_cpu_real_inputs(&self->call->ops, self->nest->layout.right);
    product.in_one_chain = self->nest->batch_invariant;
    product.e.data = NULL;
    product.prefetch = (twk_cpu_prefetch){.period = TWI_CPU_NEVER};
    supply_right(self, at, &product);
    for (int64_t row = 0; row < at->acc->rows.count; row += self->blocking->slab_rows) {
        supply_left(self, at, row, &product);
        cut_slab(self, at->acc, row, &product.acc);
        if (self->blocking->acc_location == TWI_ACC_IN_SLAB) product.acc.rows.first = 0;
        if (kernel_writes_e) cut_slab(self, &at->views[TWK_E], row, &product.e);
        if (self->blocking->prefetches) look_ahead(self, at, next, row, &product);
        self->functions->multiply(&product);
        if (at->ends_acc && !kernel_writes_e) write_back(self, at, row, &product.acc);
    }
}

/* Runs the region whose first block is `at`, and returns the first block of `following`, or null if it has none. */
static block *run_region(worker *self, block blocks[2], block *at, int64_t following) {
    for (;;) {
        block *next = at == blocks ? blocks + 1 : blocks;
        next->place = at->place;
        const bool goes_on = twi_cpu_advance(self->nest, &next->place);
        if (goes_on || (following >= 0 && twi_cpu_start_region(self->nest, following, &next->place)))
            locate(self, next);
        else next = NULL;
        run_block(self, at, next);
        if (!goes_on) return next;
        at = next;
    }
}

static void run_regions(worker *self, twi_cpu_consumer *consumer) {
    block blocks[2];
    block *at = NULL;
    int64_t following = 0;
    for (twi_cpu_range taken; taken = twi_cpu_take(consumer, &following), taken.first < taken.end;) {
        for (int64_t region = taken.first; region < taken.end; region++) {
            if (!at || at->place.region != region) {
                at = twi_cpu_start_region(self->nest, region, &blocks[0].place) ? blocks : NULL;
                if (!at) continue;
                locate(self, at);
            }
            at = run_region(self, blocks, at, region + 1 < taken.end ? region + 1 : following);
        }
    }
}

/* Adds the parts of K in their order, so the result does not depend on the threads. */
static void add_up_slab(worker *self, block *at) {
    twi_cpu_find_views(&self->cursor, &at->place, at->views);
    const twk_cpu_view acc = shared_acc(self, &at->place, 0);
    for (int64_t part = 1; part < self->blocking->parts[TWI_DEPTH]; part++) {
        const twk_cpu_view more = shared_acc(self, &at->place, part);
        for (int64_t row = 0; row < acc.rows.count; row++) {
            const int64_t offset = twk_cpu_offset(&acc.rows, row);
            self->routines->add(twk_cpu_address(&acc, offset), twk_cpu_address(&more, offset), acc.columns.count);
        }
    }
    write_back(self, at, 0, &acc);
}

static void add_up_parts(worker *self, int index, int count) {
    const twi_cpu_layout *layout = &self->nest->layout;
    const int64_t m = layout->size[TWI_ROWS];
    const int64_t n = layout->size[TWI_COLUMNS];
    const int64_t rows = twi_min(self->blocking->slab_rows, twi_ceil_div(m, count));
    const int64_t slabs = twi_ceil_div(m, rows);
    const int64_t columns = twi_min(self->blocking->block_columns, twi_ceil_div(n, twi_ceil_div(count, slabs)));
    const int64_t blocks = twi_ceil_div(n, columns);
    const twi_cpu_range share = twi_cpu_even_range(layout->batch * slabs * blocks, index, count);
    for (int64_t i = share.first; i < share.end; i++) {
        const int64_t row = i / blocks % slabs * rows;
        const int64_t column = i % blocks * columns;
        block at = {.place = {.batch = i / blocks / slabs,
                              .block = {{row, twi_min(m, row + rows)}, {column, twi_min(n, column + columns)}}}};
        add_up_slab(self, &at);
    }
}

static void work_in(worker *self, const run *whole, char *scratch, int index, int count) {
    const twi_cpu_nest *nest = whole->nest;
    self->nest = nest;
    self->blocking = &nest->blocking;
    self->call = whole->call;
    self->needs = nest->instance->needs;
    self->functions = nest->instance->functions;
    self->routines = self->functions->routines[self->needs->acc_dtype];
    self->mr = nest->instance->tile[0];
    self->nr = nest->instance->tile[1];
    self->scratch = scratch;
    twi_cpu_open_cursor(nest, whole->call, (twk_i64 *)(void *)(scratch + nest->blocking.scratch.tables), &self->cursor);
    if (self->functions->enter) self->functions->enter();
    run_regions(self, &(twi_cpu_consumer){.queue = whole->queue, .index = index, .threads = count});
    if (self->functions->leave) self->functions->leave();
    if (nest->blocking.acc_location != TWI_ACC_SHARED) return;
    twi_parallel_barrier(count);
    add_up_parts(self, index, count);
}

static void work_in_own_memory(void *context, int index, int count) {
    typedef struct memory {
        _Alignas(TWK_CPU_LINE_BYTES) char scratch[TWI_CPU_OWN_BYTES];
        worker worker;
    } memory;
    TWI_SCRATCH(memory, own);
    work_in(&own->worker, context, own->scratch, index, count);
}

static void work_in_workspace(void *context, int index, int count) {
    const run *whole = context;
    const twi_cpu_blocking *blocking = &whole->nest->blocking;
    char *scratch = (char *)whole->call->workspace + blocking->shared_bytes + blocking->scratch.bytes * (size_t)index;
    TWI_SCRATCH(worker, self);
    work_in(self, whole, scratch, index, count);
}

tw_status twi_cpu_run_nest(const void *state, const twi_call *call) {
    const twi_cpu_nest *nest = state;
    twi_cpu_work_queue queue;
    twi_cpu_fill_queue(twi_cpu_region_count(nest), nest->method.threads, &queue);
    run whole = {nest, call, &queue};
    const bool is_small = nest->blocking.scratch.bytes <= TWI_CPU_OWN_BYTES;
    twi_parallel(nest->method.threads, is_small ? work_in_own_memory : work_in_workspace, &whole);
    return TW_OK;
}
