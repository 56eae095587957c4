#include "families/cpu_thin/move.h"

enum { TICK_BYTES = TWK_CPU_THIN_TICK_BYTES, SQUARE_BYTES = TWK_CPU_THIN_SQUARE_BYTES };

/* Fitted: cycles to start each of these, and for each element or, in a block, each lane. */
static const double CALL_CYCLES = 25, RUN_CYCLES = 2.7, STRIDED_RUN_CYCLES = 4.4, PLANE_CYCLES = 4.6,
                    STRIP_CYCLES = 2.5;
static const double VECTOR_CYCLES = 1.7, ELEMENT_CYCLES = 0.9, TALL_CYCLES = 1.1, WIDE_CYCLES = 1.1;
static const double DENSE_CYCLES = 1.4; /* for each vector of rows that follow each other */
static const double RAGGED_FACTOR = 0.95;

typedef struct side {
    int32_t extent, from, to;
} side;

/* Fastest in the target first. Sets of them have a bit for each. */
typedef struct sides {
    int count, volume;
    side side[TWI_MAX_FOLDED_MODES];
} sides;

static void list_sides(sides *all, const twi_thin_shape *shape, int from, int to) {
    side *list = all->side;
    int count = 0;
    all->volume = 1;
    for (const twi_thin_side *mode = shape->sides; mode < shape->sides + shape->count; mode++) {
        if (mode->stride[to] == 0) continue;
        int at = count++;
        for (; at > 0 && twi_abs(mode->stride[to]) < twi_abs(list[at - 1].to); at--) list[at] = list[at - 1];
        list[at] = (side){mode->extent, mode->stride[from], mode->stride[to]};
        all->volume *= mode->extent;
    }
    if (count == 0) list[count++] = (side){1, 1, 1};
    all->count = 1;
    for (int i = 1; i < count; i++) {
        side *last = &list[all->count - 1];
        const int64_t extent = last->extent;
        if (list[i].from == last->from * extent && list[i].to == last->to * extent) last->extent *= list[i].extent;
        else list[all->count++] = list[i];
    }
}

bool twi_thin_lies_alike(const twi_thin_shape *shape, int from, int to) {
    for (const twi_thin_side *mode = shape->sides; mode < shape->sides + shape->count; mode++)
        if (mode->stride[to] && mode->stride[to] != mode->stride[from]) return false;
    return true;
}

static twi_thin_effort effort_of_runs(const twi_thin_setting *setting, const sides *all, const side *run, int size) {
    const double runs = (double)all->volume / run->extent, bytes = (double)run->extent * size;
    const bool repeats = run->from == 0 && size == setting->sum_size && bytes >= SQUARE_BYTES;
    if (run->to != 1 || (run->from != 1 && !repeats))
        return (twi_thin_effort){runs * STRIDED_RUN_CYCLES + all->volume * ELEMENT_CYCLES,
                                 runs * (bytes < TICK_BYTES ? bytes / TICK_BYTES : 1)};
    return (twi_thin_effort){runs * (RUN_CYCLES + VECTOR_CYCLES * bytes / (setting->needs->lanes * setting->sum_size)),
                             runs * bytes / TICK_BYTES};
}

/* Contiguous in the source across, and in the target down. */
typedef struct plane {
    int width, height;
    int down; /* the first so many sides */
    twi_thin_order across;
    uint64_t taken;
    bool is_tall;
} plane;

/* The shorter of the two takes its next side, while that follows in memory and the other lacks it. */
static void choose_plane(plane *p, const sides *all) {
    *p = (plane){.width = 1, .height = 1};
    for (;;) {
        int x = 0;
        while (x < all->count && (p->taken >> x & 1 || all->side[x].from != p->width)) x++;
        const bool can_deepen =
            p->down < all->count && !(p->taken >> p->down & 1) && all->side[p->down].to == p->height;
        if (can_deepen && (x == all->count || p->height <= p->width)) {
            p->taken |= 1ULL << p->down;
            p->height *= all->side[p->down++].extent;
        } else if (x < all->count) {
            p->taken |= 1ULL << x;
            p->across.mode[p->across.count++] = (uint8_t)x;
            p->width *= all->side[x].extent;
        } else {
            return;
        }
    }
}

static twi_thin_effort effort_of_planes(const twi_thin_setting *setting, const sides *all, const plane *p, int size) {
    if (size != setting->sum_size || size == SQUARE_BYTES || p->width == 1 || p->height == 1)
        return (twi_thin_effort){INFINITY, 1};
    const int lanes = setting->needs->lanes, square = SQUARE_BYTES / size;
    const bool is_tall = p->is_tall;
    const int along = is_tall ? p->height : p->width, other = is_tall ? p->width : p->height;
    const double planes = (double)all->volume / (p->width * p->height);
    const double strips = planes * (double)twi_ceil_div(along, lanes);
    const int step = is_tall ? all->side->from : all->side[p->across.mode[0]].to;
    if (along >= lanes && other <= 3 && other != square && step == other && (is_tall ? p->down : p->across.count) == 1)
        return (twi_thin_effort){planes * PLANE_CYCLES + strips * other * DENSE_CYCLES, strips};
    const double lane_cycles =
        (is_tall ? TALL_CYCLES : WIDE_CYCLES) * (other < square || along < lanes ? RAGGED_FACTOR : 1);
    const double blocks = strips * (double)twi_ceil_div(other, square);
    return (twi_thin_effort){planes * PLANE_CYCLES + strips * STRIP_CYCLES + blocks * lane_cycles * lanes, strips};
}

static twi_thin_effort choose_blocks(const twi_thin_setting *setting, const sides *all, plane *p, int size) {
    const twi_thin_effort wide = effort_of_planes(setting, all, p, size);
    if (p->height < setting->needs->lanes) return wide;
    p->is_tall = true;
    const twi_thin_effort tall = effort_of_planes(setting, all, p, size);
    p->is_tall = tall.cycles <= wide.cycles || p->width < setting->needs->lanes;
    return p->is_tall ? tall : wide;
}

static void list_rows(twk_cpu_thin_copy *copy, const sides *all, const plane *p, twi_thin_pool *pool) {
    int32_t *to_rows = twi_thin_take(pool, p->width), *from_rows = twi_thin_take(pool, p->height);
    copy->width = copy->height = 1;
    for (int i = 0; i < p->across.count; i++) {
        const side *next = &all->side[p->across.mode[i]];
        twi_thin_extend(to_rows, copy->width, next->extent, next->to);
        copy->width *= next->extent;
    }
    for (const side *next = all->side; next < all->side + p->down; next++) {
        twi_thin_extend(from_rows, copy->height, next->extent, next->from);
        copy->height *= next->extent;
    }
    copy->to_step = p->across.count == 1 ? all->side[p->across.mode[0]].to : 0;
    copy->from_step = p->down == 1 ? all->side->from : 0;
    copy->is_tall = p->is_tall;
    copy->to_rows = to_rows;
    copy->from_rows = from_rows;
}

static void list_starts(twk_cpu_thin_copy *copy, const sides *all, uint64_t taken, twi_thin_pool *pool) {
    const int count = all->volume / (copy->width * copy->height);
    int32_t *to = twi_thin_take(pool, count), *from = twi_thin_take(pool, count);
    copy->count = 1;
    for (int i = 0; i < all->count; i++) {
        if (taken >> i & 1) continue;
        twi_thin_extend(to, copy->count, all->side[i].extent, all->side[i].to);
        twi_thin_extend(from, copy->count, all->side[i].extent, all->side[i].from);
        copy->count *= all->side[i].extent;
    }
    copy->to_starts = to;
    copy->from_starts = from;
}

void twi_thin_plan_move(twi_thin_move *move, const twi_thin_setting *setting, const twi_thin_shape *shape, int from,
                        int to, int size, twi_thin_pool *pool) {
    sides all;
    list_sides(&all, shape, from, to);
    int along = 0;
    move->effort = effort_of_runs(setting, &all, all.side, size);
    for (int i = 1; i < all.count; i++) {
        const twi_thin_effort effort = effort_of_runs(setting, &all, &all.side[i], size);
        if (effort.cycles >= move->effort.cycles) continue;
        move->effort = effort;
        along = i;
    }
    plane p;
    choose_plane(&p, &all);
    const twi_thin_effort turning = choose_blocks(setting, &all, &p, size);
    const side *run = &all.side[along];
    move->copy = (twk_cpu_thin_copy){.width = run->extent,
                                     .height = 1,
                                     .to_step = run->to,
                                     .from_step = run->from,
                                     .size = size,
                                     .may_overread = true};
    move->kind = turning.cycles < move->effort.cycles ? TWI_MOVE_PLANES : TWI_MOVE_RUNS;
    if (move->kind == TWI_MOVE_PLANES) {
        move->effort = turning;
        list_rows(&move->copy, &all, &p, pool);
    }
    list_starts(&move->copy, &all, move->kind == TWI_MOVE_PLANES ? p.taken : 1ULL << along, pool);
    move->effort.cycles += CALL_CYCLES;
}
