#include "families/cpu_linear/nest.h"

#include <stdatomic.h>
#include <string.h>

#include "base/parallel.h"
#include "base/scratch.h"
#include "common/linear.h"
#include "families/common/cpu.h"
#include "families/common/swap.h"

typedef struct job {
    const twi_linear_nest *nest;
    const twi_call *call;
    void *operand[TWK_OPERANDS];
    const int32_t *ends; /* of each group's rows, unless every group has them all */
    int64_t end_stride;
    const twk_u32 *order; /* null unless the rows are sorted */
    atomic_int_fast64_t next_task;
} job;

typedef struct worker {
    job *job;
    const twi_linear_nest *nest;
    const twk_cpu_linear_needs *needs;
    const twk_cpu_linear_functions *functions;
    char *memory;
    twk_cpu_strip strip;
    bool is_packed; /* the whole of the strip */
} worker;

static twk_u32 *rows_of(const worker *self) { return (twk_u32 *)(void *)self->memory; }

static twk_u32 id_of(const job *j, int64_t row) {
    return twk_id_of(&j->nest->linear, j->operand[TWK_IDS], (twk_u32)row);
}

static void multiply_block(worker *self, int64_t column, int64_t count, twk_cpu_terms terms) {
    const twi_linear_nest *nest = self->nest;
    const twk_linear *linear = &nest->linear;
    const int64_t depth = nest->instance->tile[2];
    if (linear->k == 0) memset(self->strip.sums, 0, nest->scratch.buffer - nest->scratch.sums);
    for (int64_t k = 0; k < linear->k; k += depth) {
        char *packed = self->memory + nest->scratch.packed +
                       (nest->has_workspace ? k * nest->strip * self->needs->packed_bytes : 0);
        const twk_cpu_steps steps = {(twk_u32)k, (twk_u32)twi_min(depth, linear->k - k), packed};
        if (!self->is_packed) self->functions->pack(&self->strip, &steps);
        for (twk_u32 half = 0; half <= (linear->gate && !linear->is_interleaved); half++)
            self->functions->multiply(&self->strip, &steps, twk_n_of(linear, (twk_u32)column, half),
                                      (twk_u32)count << linear->is_interleaved, half * (twk_u32)count);
    }
    self->is_packed = nest->has_workspace;
    self->functions->finish(&self->strip, (twk_u32)column, (twk_u32)count, terms);
}

/* The terms of one row are `columns` apart from the next row's. */
static char *term_at(const worker *self, int64_t row, int64_t column) {
    return (char *)self->job->call->workspace + self->nest->term_offset +
           (row * self->nest->linear.columns + column) * self->needs->real_bytes;
}

/* Writes a token's row of E: the sum of its slots' terms, which are worked out now unless they are in the workspace. */
static void add_slots(worker *self, int64_t token, int64_t column, int64_t count) {
    const twk_linear *linear = &self->nest->linear;
    const size_t bytes = (size_t)(count * self->needs->real_bytes);
    char *total = self->memory + self->nest->scratch.terms, *own = total + bytes;
    memset(total, 0, bytes);
    for (int64_t row = token * linear->slots; linear->sums_slots && row < (token + 1) * linear->slots; row++) {
        self->strip.group = id_of(self->job, row);
        if (self->strip.group == linear->groups) continue;
        *rows_of(self) = (twk_u32)row;
        if (!self->job->order) multiply_block(self, column, count, (twk_cpu_terms){own, 0});
        self->functions->routines->add(total, self->job->order ? term_at(self, row, column) : own, count);
    }
    self->functions->routines->store(&self->strip, (twk_u32)(token * twi_max(linear->slots, 1)), (twk_u32)column, count,
                                     total);
}

/* With no workspace to sort them in, a strip is one row with an id. */
static void run_token(worker *self, int64_t token, int64_t column, int64_t count) {
    const twk_linear *linear = &self->nest->linear;
    *rows_of(self) = (twk_u32)token;
    self->strip.count = 1;
    self->strip.group = linear->sums_slots ? linear->groups : id_of(self->job, token);
    if (self->strip.group < linear->groups) multiply_block(self, column, count, (twk_cpu_terms){0});
    else if (!linear->keeps_tail) add_slots(self, token, column, count);
}

static twi_cpu_range rows_in_group(const job *j, int64_t group) {
    if (j->nest->linear.grouping == TWK_EVERY_GROUP) return (twi_cpu_range){0, j->nest->linear.rows};
    return (twi_cpu_range){group ? j->ends[(group - 1) * j->end_stride] : 0, j->ends[group * j->end_stride]};
}

/* Where a thread is among the strips of all the groups. It only moves on. */
typedef struct strip_cursor {
    int64_t group, first_strip, strip;
} strip_cursor;

/* A group's strips are as even as whole vectors allow. False past the last strip. */
static bool take_strip(worker *self, strip_cursor *at, int64_t strip) {
    const twi_linear_nest *nest = self->nest;
    for (; strip != at->strip && at->group < nest->linear.groups; at->group++) {
        const twi_cpu_range rows = rows_in_group(self->job, at->group);
        const int64_t strips = twi_ceil_div(rows.end - rows.first, nest->strip),
                      granule = self->needs->is_dot ? 1 : self->needs->lanes;
        if (strip < at->first_strip + strips) {
            const twi_cpu_range own = twi_cpu_even_range(twi_ceil_div(rows.end - rows.first, granule),
                                                         (int)(strip - at->first_strip), (int)strips);
            const int64_t first = rows.first + own.first * granule,
                          end = twi_min(rows.first + own.end * granule, rows.end);
            for (int64_t i = first; i < end; i++)
                rows_of(self)[i - first] = self->job->order ? self->job->order[i] : (twk_u32)i;
            self->strip.group = (twk_u32)at->group;
            self->strip.count = (twk_u32)(end - first);
            self->is_packed = false;
            at->strip = strip;
            break;
        }
        at->first_strip += strips;
    }
    return strip == at->strip;
}

static void run_tasks(worker *self) {
    const twi_linear_nest *nest = self->nest;
    const twk_linear *linear = &nest->linear;
    const bool by_token = linear->grouping == TWK_GROUP_BY_IDS && !self->job->order;
    const int64_t strip_tasks = twi_ceil_div(linear->columns, nest->task_columns);
    for (strip_cursor at = {.strip = -1};;) {
        const int64_t task = atomic_fetch_add(&self->job->next_task, 1), strip = task / strip_tasks;
        if (by_token ? strip >= linear->tokens : !take_strip(self, &at, strip)) return;
        const int64_t first = task % strip_tasks * nest->task_columns,
                      end = twi_min(first + nest->task_columns, linear->columns);
        for (int64_t column = first; column < end; column += nest->block_columns) {
            const int64_t count = twi_min(nest->block_columns, end - column);
            if (by_token) run_token(self, strip, column, count);
            else
                multiply_block(self, column, count,
                               (twk_cpu_terms){linear->sums_slots ? term_at(self, 0, column) : NULL, linear->columns});
        }
    }
}

/* Adds up the slots, or zeros the rows that have no group. */
static void write_the_rest(worker *self, int index, int count) {
    const twk_linear *linear = &self->nest->linear;
    const job *j = self->job;
    if (linear->keeps_tail || (linear->grouping != TWK_GROUP_BY_OFFSETS && !j->order)) return;
    if (linear->sums_slots) twi_parallel_barrier(count);
    const int64_t first = j->order || linear->groups == 0 ? 0 : rows_in_group(j, linear->groups - 1).end;
    const twi_cpu_range share = twi_cpu_even_range(linear->tokens - first, index, count);
    for (int64_t token = first + share.first; token < first + share.end; token++) {
        if (j->order && !linear->sums_slots && id_of(j, token) < linear->groups) continue;
        for (int64_t column = 0; column < linear->columns; column += self->nest->block_columns)
            add_slots(self, token, column, twi_min(self->nest->block_columns, linear->columns - column));
    }
}

static void work_in(job *j, char *memory, int index, int count) {
    const twi_linear_nest *nest = j->nest;
    worker self = {j, nest, nest->instance->needs, nest->instance->functions, .memory = memory};
    self.strip = (twk_cpu_strip){.linear = &nest->linear,
                                 .ops = &j->call->ops,
                                 .operand = j->operand,
                                 .rows = rows_of(&self),
                                 .has_vectors = nest->has_vectors,
                                 .sum_pitch = self.needs->is_dot ? nest->block_columns * (nest->linear.gate ? 2 : 1)
                                                                 : nest->strip,
                                 .sums = memory + nest->scratch.sums,
                                 .buffer = memory + nest->scratch.buffer};
    run_tasks(&self);
    write_the_rest(&self, index, count);
}

static void work_in_own_memory(void *context, int index, int count) {
    typedef struct memory {
        _Alignas(TWI_SCRATCH_ALIGNMENT) char bytes[TWI_SCRATCH_BYTES];
    } memory;
    TWI_SCRATCH(memory, own);
    work_in(context, own->bytes, index, count);
}

static void work_in_workspace(void *context, int index, int count) {
    const job *j = context;
    work_in(context, (char *)j->call->workspace + j->nest->thread_offset + j->nest->scratch.bytes * (size_t)index,
            index, count);
}

/* By counting. Each group's start moves on to its end as its rows are placed. */
static void sort_rows(job *j) {
    const twk_linear *linear = &j->nest->linear;
    int32_t *places = memset(j->call->workspace, 0, (linear->groups + 1) * sizeof *places);
    twk_u32 *order = (void *)((char *)j->call->workspace + j->nest->order_offset);
    for (int64_t row = 0; row < linear->rows; row++)
        if (id_of(j, row) < linear->groups) places[id_of(j, row) + 1]++;
    for (int64_t group = 1; group < linear->groups; group++) places[group] += places[group - 1];
    for (int64_t row = 0; row < linear->rows; row++)
        if (id_of(j, row) < linear->groups) order[places[id_of(j, row)]++] = (twk_u32)row;
    j->ends = places;
    j->end_stride = 1;
    j->order = order;
}

tw_status twi_run_linear_nest(const void *state, const twi_call *call) {
    const twi_linear_nest *nest = state;
    job j = {nest, call, .ends = call->tensor[TWK_OFFSETS],
             .end_stride = nest->linear.operand[TWK_OFFSETS].stride[TWK_ALONG_G]};
    twi_bind_operands(call, j.operand);
    if (nest->has_workspace && nest->linear.grouping == TWK_GROUP_BY_IDS) sort_rows(&j);
    twi_parallel(nest->threads, nest->has_workspace ? work_in_workspace : work_in_own_memory, &j);
    return TW_OK;
}
