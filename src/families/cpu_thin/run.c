/* Takes a thread through its boxes. Each step of a box asks for its share of the next one's lines, so that memory is
 * busy all the time. A task is one part of K for one box of E, and the parts are added up in their order. */
#include "base/parallel.h"
#include "base/scratch.h"
#include "families/cpu_thin/grid.h"

enum { SCHEDULES = 8, USUAL_BURST = 4 /* lines */ };

typedef struct job {
    const twi_cpu_thin *plan;
    const twi_call *call;
    char *parts;
} job;

typedef struct shaped {
    uint64_t cut;
    twi_thin_schedule schedule;
    double cycles;
} shaped;

typedef struct worker {
    job job;
    const twi_thin_setting *setting;
    const twk_cpu_thin_functions *functions;
    char *tensors, *spare[2], *totals;
    int op;
    twi_thin_cursor cursor;
    twk_cpu_thin_lookahead lookahead;
    double lines_per_cycle;
    struct staged {
        const char *origin, *data;
        uint64_t cut;
    } staged[TWK_B + 1];
    int shape_count;
    shaped shapes[SCHEDULES];
    twi_thin_pool pool;
    twk_i64 *lines;
} worker;

static shaped *shape_for(worker *self, uint64_t cut) {
    for (int i = 0; i < self->shape_count; i++)
        if (self->shapes[i].cut == cut) return &self->shapes[i];
    const twi_thin_method *method = &self->job.plan->method;
    int32_t extent[TWI_MAX_FOLDED_MODES];
    twi_thin_find_extents(self->job.plan, cut, extent);
    shaped *fresh = NULL;
    do {
        if (fresh || self->shape_count == SCHEDULES) self->pool.used = self->shape_count = 0;
        fresh = &self->shapes[self->shape_count++];
        twi_thin_make_schedule(&fresh->schedule, self->setting, method, extent, &self->pool);
    } while (self->pool.used > self->pool.capacity);
    fresh->cut = cut;
    fresh->cycles = twi_thin_box_cycles(&fresh->schedule, self->setting, method);
    fresh->schedule.product.op = self->op;
    fresh->schedule.product.real_inputs = twk_cpu_real_inputs(&self->job.call->ops, method->box.left);
    return fresh;
}

static twk_cpu_thin_lookahead *paced(worker *self, twi_thin_effort effort) {
    const double lines = self->lines_per_cycle * effort.cycles / effort.ticks;
    const int64_t period = lines > 0 ? (int64_t)(USUAL_BURST / lines) + 1 : INT32_MAX;
    self->lookahead.countdown = 1;
    self->lookahead.period = period;
    self->lookahead.burst = (int64_t)(lines * (double)period) + 1;
    return &self->lookahead;
}

static char *address_in(const worker *self, const twi_thin_place *place, int tensor) {
    return (char *)self->job.call->tensor[tensor] + place->origin[tensor] * self->setting->size[tensor];
}

static char *buffer_of(const worker *self, int tensor) { return self->tensors + self->job.plan->buffer[tensor]; }

/* Returns where the data then are. */
static char *move(worker *self, const twi_thin_move *how, char *to, char *from) {
    const twk_cpu_thin_functions *functions = self->functions;
    if (how->kind == TWI_NO_MOVE) return from;
    twk_cpu_thin_mover *mover = how->kind == TWI_MOVE_PLANES   ? functions->transpose_planes
                                : how->kind == TWI_STREAM_RUNS ? functions->stream_runs
                                                               : functions->copy_runs;
    mover(to, from, &how->copy, paced(self, how->effort));
    return to;
}

static char *read_tensor(worker *self, twi_thin_move *how, char *to, const twi_thin_place *place, int tensor) {
    how->copy.may_overread = place->origin[tensor] <= self->job.plan->last_safe_origin[tensor];
    return move(self, how, to, address_in(self, place, tensor));
}

static twk_cpu_view start_conversion(worker *self, const twi_thin_schedule *schedule, int tensor, char *data,
                                     int dtype) {
    twk_cpu_thin_tick(paced(self, (twi_thin_effort){twi_thin_converting_cycles(schedule, self->setting, tensor), 1}));
    return twk_cpu_row_major(data, dtype, 1, schedule->elements[tensor], schedule->elements[tensor]);
}

static const char *stage_anew(worker *self, twi_thin_schedule *schedule, const twi_thin_place *place, int tensor) {
    const twk_ops *ops = &self->job.call->ops;
    twi_thin_move *spread = &schedule->spread[tensor];
    char *buffer = buffer_of(self, tensor);
    if (!self->setting->converts[tensor]) return read_tensor(self, spread, buffer, place, tensor);
    char *stored = read_tensor(self, &schedule->gather[tensor], self->spare[0], place, tensor);
    const twk_cpu_view from = start_conversion(self, schedule, tensor, stored, ops->dtype[tensor]);
    const twk_cpu_panels to = {spread->kind ? self->spare[1] : buffer, 0, TWK_CPU_ONE_PANEL, 0};
    self->functions->routines[self->setting->needs->dtype]->pack(&from, &to, ops, tensor);
    return move(self, spread, buffer, to.data);
}

static const char *stage(worker *self, twi_thin_schedule *schedule, const twi_thin_place *place, int tensor) {
    struct staged *staged = &self->staged[tensor];
    if (!self->setting->size[tensor]) return NULL;
    const char *origin = address_in(self, place, tensor);
    if (staged->origin != origin || staged->cut != place->cut)
        *staged = (struct staged){origin, stage_anew(self, schedule, place, tensor), place->cut};
    return staged->data;
}

static void multiply(worker *self, twi_thin_schedule *schedule, const twi_thin_place *place) {
    const twi_thin_box *box = &self->job.plan->method.box;
    char *out = schedule->multiplies_into_e ? address_in(self, place, TWK_E) : buffer_of(self, TWK_E);
    if (self->setting->is_empty) {
        memset(out, 0, (size_t)schedule->sums * (size_t)self->setting->sum_size);
        return;
    }
    const char *left = stage(self, schedule, place, box->left), *right = stage(self, schedule, place, box->right);
    self->functions->multiply(out, left, right, &schedule->product, paced(self, schedule->multiplying));
}

static char *convert_sums(worker *self, twi_thin_schedule *schedule, const twi_thin_place *place, char *sums) {
    const twk_ops *ops = &self->job.call->ops;
    const int dtype = self->setting->needs->dtype;
    const twk_cpu_view acc = start_conversion(self, schedule, TWK_E, sums, dtype);
    twk_cpu_view views[TWK_TENSORS];
    for (int t = TWK_D0; t <= TWK_E; t++) {
        if (t < TWK_E && ops->step[t - TWK_D0] == TWK_STEP_SKIP) continue;
        views[t] = acc;
        views[t].dtype = ops->dtype[t];
        if (t < TWK_E) views[t].data = read_tensor(self, &schedule->gather[t], buffer_of(self, t), place, t);
        else views[t].data = schedule->write.kind ? self->spare[1] : address_in(self, place, t);
    }
    if (self->setting->has_plain_store) self->functions->routines[dtype]->store(&acc, &views[TWK_E]);
    else self->functions->routines[ops->math]->finish(&acc, views, ops);
    return views[TWK_E].data;
}

static void write_sums(worker *self, twi_thin_schedule *schedule, const twi_thin_place *place) {
    char *sums = buffer_of(self, TWK_E);
    if (self->job.plan->method.box.sums_lanes) self->functions->fold_lanes(sums, schedule->elements[TWK_E], self->op);
    sums = move(self, &schedule->reorder, self->spare[0], sums);
    if (self->setting->converts[TWK_E]) sums = convert_sums(self, schedule, place, sums);
    move(self, &schedule->write, address_in(self, place, TWK_E), sums);
}

static void look_ahead(worker *self, const shaped *shape) {
    twk_cpu_thin_lookahead *lookahead = &self->lookahead;
    for (int t = 0; t < TWK_TENSORS; t++)
        lookahead->origins[t] =
            (uintptr_t)self->job.call->tensor[t] + (uintptr_t)(self->cursor.place.origin[t] * self->setting->size[t]);
    lookahead->next = self->lines;
    self->lines_per_cycle = (double)(lookahead->end - lookahead->next) / shape->cycles;
}

static void run_task(worker *self, int64_t task, int64_t boxes) {
    const twi_cpu_thin *plan = self->job.plan;
    char *sums = buffer_of(self, TWK_E);
    for (int64_t box = 0; box < boxes; box++) {
        const twi_thin_place place = self->cursor.place;
        shaped *shape = shape_for(self, place.cut);
        twi_thin_schedule *schedule = &shape->schedule;
        twi_thin_advance(&self->cursor, plan);
        look_ahead(self, shape);
        multiply(self, schedule, &place);
        if (boxes > 1) self->functions->add_to_totals(self->totals, sums, schedule->sums, self->op, box == 0);
        if (box + 1 < boxes) continue;
        if (boxes > 1) self->functions->round_totals(sums, self->totals, schedule->sums);
        if (plan->method.parts > 1) memcpy(self->job.parts + (size_t)task * plan->part_bytes, sums, plan->part_bytes);
        else if (!schedule->multiplies_into_e) write_sums(self, schedule, &place);
    }
}

static void add_up_parts(worker *self, int64_t e_box) {
    const twi_cpu_thin *plan = self->job.plan;
    twi_thin_go_to(&self->cursor, plan, e_box, 0);
    twi_thin_schedule *schedule = &shape_for(self, self->cursor.place.cut)->schedule;
    const char *sums = self->job.parts + (size_t)(e_box * plan->method.parts) * plan->part_bytes;
    for (int part = 0; part < plan->method.parts; part++, sums += plan->part_bytes)
        self->functions->add_to_totals(self->totals, sums, schedule->sums, self->op, part == 0);
    self->functions->round_totals(buffer_of(self, TWK_E), self->totals, schedule->sums);
    write_sums(self, schedule, &self->cursor.place);
}

static void start_worker(worker *self, const job *shared) {
    const twi_cpu_thin *plan = shared->plan;
    const int op = shared->call->ops.e_op;
    self->job = *shared;
    self->setting = &plan->setting;
    self->functions = plan->setting.instance->functions;
    self->op = op == TWK_MAX || op == TWK_MIN ? op : TWK_ADD;
    self->lines_per_cycle = 0;
    self->staged[TWK_A].origin = self->staged[TWK_B].origin = NULL;
    self->shape_count = 0;
    const int room = plan->method.box.scale * TWI_THIN_LINES;
    const int lines = twi_thin_list_lines(self->lines, (void *)self->totals, room, plan, &shared->call->ops);
    self->lookahead.next = self->lookahead.end = self->lines + lines;
    /* What lies in lanes that are not used could be denormal, which is slow to multiply. */
    if (shape_for(self, 0)->schedule.is_padded) memset(self->tensors, 0, plan->buffer[TWK_D0]);
}

static void place_memory(worker *self, int scale, char *buffers, char *lists) {
    const size_t tensor_bytes = (size_t)scale * TWI_THIN_TENSOR_BYTES + TWI_THIN_SLACK_BYTES;
    self->spare[0] = buffers;
    self->spare[1] = buffers + tensor_bytes;
    self->totals = buffers + 2 * tensor_bytes;
    self->tensors = buffers + 4 * tensor_bytes;
    self->lines = (twk_i64 *)(void *)lists;
    self->pool = (twi_thin_pool){.entries = (int32_t *)(self->lines + (size_t)scale * TWI_THIN_LINES),
                                 .capacity = (int64_t)scale * TWI_THIN_POOL_ENTRIES};
}

static void work(void *context, int index, int count) {
    typedef char buffer_room[TWI_THIN_BUFFER_BYTES];
    typedef char list_room[TWI_THIN_LIST_BYTES];
    TWI_SCRATCH(worker, self);
    TWI_SCRATCH(buffer_room, buffers);
    TWI_SCRATCH(list_room, lists);
    const job *shared = context;
    const int scale = shared->plan->method.box.scale;
    if (scale == 1) {
        place_memory(self, scale, *buffers, *lists);
    } else {
        char *own =
            (char *)shared->call->workspace + shared->plan->shared_bytes + (size_t)index * twi_thin_thread_bytes(scale);
        place_memory(self, scale, own, own + (size_t)scale * TWI_THIN_BUFFER_BYTES);
    }
    start_worker(self, shared);
    const twi_thin_method *method = &self->job.plan->method;
    const twi_cpu_range tasks = twi_cpu_even_range(method->e_boxes * method->parts, index, count);
    for (int64_t task = tasks.first; task < tasks.end; task++) {
        const twi_cpu_range boxes = twi_cpu_even_range(method->k_boxes, (int)(task % method->parts), method->parts);
        if (task == tasks.first) twi_thin_go_to(&self->cursor, self->job.plan, task / method->parts, boxes.first);
        run_task(self, task, boxes.end - boxes.first);
    }
    if (method->parts > 1) {
        twi_parallel_barrier(count);
        const twi_cpu_range own = twi_cpu_even_range(method->e_boxes, index, count);
        for (int64_t e_box = own.first; e_box < own.end; e_box++) add_up_parts(self, e_box);
    }
    if (method->streams) self->functions->fence();
}

tw_status twi_run_cpu_thin(const void *state, const twi_call *call) {
    typedef struct parts {
        _Alignas(TWK_CPU_LINE_BYTES) char sums[TWI_THIN_OWN_PARTS_BYTES];
    } parts;
    const twi_cpu_thin *plan = state;
    const twi_thin_method *method = &plan->method;
    if (method->parts == 1 || plan->shared_bytes > 0) {
        twi_parallel(method->threads, work, &(job){plan, call, call->workspace});
        return TW_OK;
    }
    TWI_SCRATCH(parts, own);
    twi_parallel(method->threads, work, &(job){plan, call, own->sums});
    return TW_OK;
}
