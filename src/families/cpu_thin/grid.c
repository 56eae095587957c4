#include "families/cpu_thin/grid.h"

static void move_along(twi_thin_cursor *cursor, const twi_cpu_thin *plan, int mode, int64_t first) {
    const twi_mode *along = &plan->setting.modes[mode];
    for (int t = 0; t < TWK_TENSORS; t++) cursor->place.origin[t] += (first - cursor->first[mode]) * along->stride[t];
    cursor->first[mode] = first;
    cursor->place.cut &= ~(1ULL << mode);
    cursor->place.cut |= (uint64_t)(along->length - first < plan->method.box.extent[mode]) << mode;
}

void twi_thin_go_to(twi_thin_cursor *cursor, const twi_cpu_thin *plan, int64_t e_box, int64_t k_box) {
    cursor->place = (twi_thin_place){0};
    for (int i = 0; i < plan->method.box.grid.count; i++) {
        const int mode = plan->method.box.grid.mode[i];
        const int64_t extent = plan->method.box.extent[mode];
        const int64_t boxes = twi_ceil_div(plan->setting.modes[mode].length, extent);
        int64_t *index = twi_thin_is_summed(&plan->setting.modes[mode]) ? &k_box : &e_box;
        cursor->first[mode] = 0;
        move_along(cursor, plan, mode, *index % boxes * extent);
        *index /= boxes;
    }
}

void twi_thin_advance(twi_thin_cursor *cursor, const twi_cpu_thin *plan) {
    for (int i = 0; i < plan->method.box.grid.count; i++) {
        const int mode = plan->method.box.grid.mode[i];
        const int64_t extent = plan->method.box.extent[mode];
        const bool has_more = plan->setting.modes[mode].length - cursor->first[mode] > extent;
        move_along(cursor, plan, mode, has_more ? cursor->first[mode] + extent : 0);
        if (has_more) return;
    }
}

void twi_thin_find_extents(const twi_cpu_thin *plan, uint64_t cut, int32_t *extent) {
    for (int mode = 0; mode < plan->setting.count; mode++) {
        const int32_t whole = plan->method.box.extent[mode];
        extent[mode] = cut >> mode & 1 ? (int32_t)(plan->setting.modes[mode].length % whole) : whole;
    }
}

/* A run that is streamed shares only its ends with the cache. */
static int list_tensor(twk_i64 *offsets, int room, const twi_cpu_thin *plan, int tensor) {
    const twi_thin_setting *setting = &plan->setting;
    const twi_thin_order *order = &setting->order[tensor];
    const int32_t *extent = plan->method.box.extent;
    const twi_thin_runs runs = twi_thin_runs_in(&plan->method.box, setting, tensor);
    const int64_t step =
        tensor == TWK_E && plan->method.streams ? runs.span : TWK_CPU_LINE_BYTES / setting->size[tensor];
    const int64_t size = setting->size[tensor];
    int64_t lowest = 0;
    for (int i = 0; i < runs.modes; i++)
        lowest += twi_min(0, (extent[order->mode[i]] - 1) * setting->modes[order->mode[i]].stride[tensor]);
    int count = 0;
    for (int64_t offset = 0; offset < runs.span - 1 && count < room; offset += step)
        offsets[count++] = (lowest + offset) * size;
    if (count < room) offsets[count++] = (lowest + runs.span - 1) * size;
    for (int i = runs.modes; i < order->count && count > 0; i++) {
        const int steps = (int)twi_min(extent[order->mode[i]], room / count);
        for (int line = count; line < count * steps; line++)
            offsets[line] = offsets[line - count] + setting->modes[order->mode[i]].stride[tensor] * size;
        count *= steps;
    }
    return count;
}

/* The tensors take turns, since memory serves several streams faster than one. */
int twi_thin_list_lines(twk_i64 *lines, twk_i64 *spare, int room, const twi_cpu_thin *plan, const twk_ops *ops) {
    enum { TURN = 4 /* lines, on average */ };
    int first[TWK_TENSORS + 1] = {0};
    for (int t = 0; t < TWK_TENSORS; t++) {
        const bool is_skipped = t >= TWK_D0 && t < TWK_E && ops->step[t - TWK_D0] == TWK_STEP_SKIP;
        first[t + 1] = first[t];
        if (plan->prefetches[t] && !is_skipped) first[t + 1] += list_tensor(spare + first[t], room - first[t], plan, t);
    }
    const int rounds = (int)twi_ceil_div(first[TWK_TENSORS], (int64_t)2 * TURN);
    int count = 0;
    for (int round = 0; round < rounds; round++) {
        for (int t = 0; t < TWK_TENSORS; t++) {
            if (first[t] == first[t + 1]) continue;
            const int own = first[t + 1] - first[t];
            for (int i = own * round / rounds, end = own * (round + 1) / rounds; i < end; i++)
                lines[count++] = (spare[first[t] + i] & -TWK_CPU_THIN_ORIGINS) + t;
        }
    }
    return count;
}
