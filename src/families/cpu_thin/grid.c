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
    for (int i = 0; i < plan->grid.count; i++) {
        const int mode = plan->grid.mode[i];
        const int64_t extent = plan->method.box.extent[mode];
        const int64_t boxes = twi_ceil_div(plan->setting.modes[mode].length, extent);
        int64_t *index = twi_thin_is_summed(&plan->setting.modes[mode]) ? &k_box : &e_box;
        cursor->first[mode] = 0;
        move_along(cursor, plan, mode, *index % boxes * extent);
        *index /= boxes;
    }
}

void twi_thin_advance(twi_thin_cursor *cursor, const twi_cpu_thin *plan) {
    for (int i = 0; i < plan->grid.count; i++) {
        const int mode = plan->grid.mode[i];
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
static int list_tensor(int32_t *offsets, int room, const twi_cpu_thin *plan, int tensor) {
    const twi_thin_setting *setting = &plan->setting;
    const twi_thin_order *order = &setting->order[tensor];
    const int32_t *extent = plan->method.box.extent;
    const twi_thin_runs runs = twi_thin_runs_in(&plan->method.box, setting, tensor);
    const int64_t step =
        tensor == TWK_E && plan->method.streams ? runs.span : TWK_CPU_LINE_BYTES / setting->size[tensor];
    int64_t lowest = 0;
    for (int i = 0; i < runs.modes; i++)
        lowest += twi_min(0, (extent[order->mode[i]] - 1) * setting->modes[order->mode[i]].stride[tensor]);
    int count = 0;
    for (int64_t offset = 0; offset < runs.span - 1 && count < room; offset += step)
        offsets[count++] = (int32_t)(lowest + offset);
    if (count < room) offsets[count++] = (int32_t)(lowest + runs.span - 1);
    for (int i = runs.modes; i < order->count && count > 0; i++) {
        const int steps = (int)twi_min(extent[order->mode[i]], room / count);
        twi_thin_extend(offsets, count, steps, (int32_t)setting->modes[order->mode[i]].stride[tensor]);
        count *= steps;
    }
    return count;
}

void twi_thin_list_lines(twi_thin_lines *lines, const twi_cpu_thin *plan) {
    int count = 0;
    for (int t = 0; t < TWK_TENSORS; t++) {
        if (plan->prefetches[t]) count += list_tensor(lines->offsets + count, TWI_THIN_MAX_LINES - count, plan, t);
        lines->end[t] = count;
    }
}

twk_cpu_thin_lookahead twi_thin_look_ahead(twi_thin_lines *lines, const twi_cpu_thin *plan, const twi_call *call,
                                           const twi_thin_place *at, const twi_thin_place *next) {
    const char **to = lines->addresses;
    for (int t = 0, first = 0; t < TWK_TENSORS; first = lines->end[t++]) {
        const bool is_skipped = t >= TWK_D0 && t < TWK_E && call->ops.step[t - TWK_D0] == TWK_STEP_SKIP;
        if (first == lines->end[t] || next->origin[t] == at->origin[t] || is_skipped) continue;
        const int shift = __builtin_ctz((unsigned)plan->setting.size[t]);
        const uintptr_t origin = (uintptr_t)call->tensor[t] + ((uintptr_t)next->origin[t] << shift);
        for (int i = first, end = lines->end[t]; i < end; i++)
            *to++ = (const char *)(origin + ((uintptr_t)lines->offsets[i] << shift));
    }
    return (twk_cpu_thin_lookahead){lines->addresses, to, 0};
}
