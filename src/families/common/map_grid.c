#include "families/common/map_grid.h"

#include "base/arith.h"

/* HIP limits a launch to 2^32 threads, and a box's number must fit a twk_divisor. */
enum { MAX_LAUNCH_BOXES = 1 << 21, MAX_BOXES = INT32_MAX };

static bool is_uneven(const twi_box_mode *mode) { return mode->length % mode->extent != 0; }

uint32_t twi_cut_unit(const twi_box *box, int mode) {
    if (!is_uneven(&box->modes[mode])) return 0;
    for (int i = 0; i < mode; i++)
        if (is_uneven(&box->modes[i])) return 1U << 16;
    return 1;
}

void twi_fill_grid(twk_box_grid *grid, const twi_box *box, twi_box_path path) {
    twi_mode_order order;
    *grid = (twk_box_grid){.count = twi_box_grid_order(box, path, &order)};
    for (int i = 0; i < grid->count; i++) {
        const twi_box_mode *mode = &box->modes[order.mode[i]];
        const int64_t boxes = twi_ceil_div(mode->length, mode->extent);
        const uint32_t unit = twi_cut_unit(box, order.mode[i]);
        grid->modes[i].boxes = twk_make_divisor((uint32_t)twi_min(boxes, MAX_BOXES));
        grid->modes[i].shortfall = unit * (uint32_t)(boxes * mode->extent - mode->length);
        for (int t = 0; t < TWK_MAP_TENSORS; t++) grid->modes[i].stride[t] = mode->stride[t] * mode->extent;
        grid->limit += unit * (uint32_t)(mode->extent - 1);
    }
}

void twi_add_digit(twi_walk_builder *builder, const twi_box *box, int mode, int64_t extent, int64_t scale,
                   int64_t shared_stride) {
    if (extent == 1) return;
    twk_box_walk *walk = &builder->walk;
    if (walk->count == 0) walk->size = 1;
    twk_box_term *term = &walk->terms[walk->count++];
    term->reciprocal = UINT32_MAX / walk->size + 1;
    const uint32_t cut = twi_cut_unit(box, mode) * (uint32_t)scale;
    term->cut = cut - builder->span.cut;
    builder->span.cut = cut * (uint32_t)extent;
    for (int t = 0; t < TWK_BOX_SPACES; t++) {
        const uint32_t stride = (uint32_t)(scale * (t == TWK_BOX_SHARED ? shared_stride : box->modes[mode].stride[t]));
        term->step[t] = stride - builder->span.step[t];
        builder->span.step[t] = stride * (uint32_t)extent;
    }
    walk->size *= (uint32_t)extent;
}

twk_box_walk twi_finish_walk(const twi_walk_builder *builder) {
    return builder->walk.count ? builder->walk : (twk_box_walk){.size = 1, .count = 1};
}

static int64_t largest_factor(int64_t number, int64_t most) {
    int64_t factor = twi_max(twi_min(number, most), 1);
    while (number % factor) factor--;
    return factor;
}

twk_box_walk twi_patch_walk(const twi_box *box, int64_t lanes) {
    twi_walk_builder builder = {0};
    int64_t taken[TWK_MAP_MAX_MODES];
    for (int i = 0; i < box->count; i++) {
        const int mode = box->lead_order.mode[i];
        const int64_t extent = box->modes[mode].extent;
        taken[mode] = largest_factor(extent, lanes + lanes / 2);
        twi_add_digit(&builder, box, mode, taken[mode], 1, 0);
        lanes = taken[mode] == extent ? lanes / extent : 0;
    }
    for (int i = 0; i < box->count; i++) twi_add_digit(&builder, box, i, box->modes[i].extent / taken[i], taken[i], 0);
    return twi_finish_walk(&builder);
}

twi_box_launch twi_plan_launch(const tw_instance *instance, const twi_box *box) {
    const twk_gpu_map_needs *needs = instance->needs;
    return (twi_box_launch){
        .boxes = twi_box_count(box), .threads = (uint32_t)needs->threads, .overlap = needs->overlaps};
}

tw_status twi_launch_boxes(const twi_box_launch *launch, const twi_call *call, bool swapped, twk_box_grid *grid,
                           const void *arguments, size_t argument_bytes) {
    if (launch->boxes > MAX_BOXES)
        return twi_fail(TW_ERROR_UNSUPPORTED, "the problem has %" PRId64 " tiles; a GPU takes at most %d",
                        launch->boxes, MAX_BOXES);
    grid->tensor[TWK_MAP_A] = call->tensor[swapped ? TWK_B : TWK_A];
    grid->tensor[TWK_MAP_B] = call->tensor[swapped ? TWK_A : TWK_B];
    grid->tensor[TWK_MAP_E] = call->tensor[TWK_E];
    for (int64_t first = 0; first < launch->boxes; first += MAX_LAUNCH_BOXES) {
        grid->first_box = (uint32_t)first;
        const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                       .grid = {(uint32_t)twi_min(launch->boxes - first, MAX_LAUNCH_BOXES), 1, 1},
                                       .threads = launch->threads,
                                       .shared_bytes = launch->shared_bytes,
                                       .overlap = launch->overlap,
                                       .arguments = arguments,
                                       .argument_bytes = argument_bytes};
        TWI_TRY(call->backend->launch(&dispatch, call->stream));
    }
    return TW_OK;
}
