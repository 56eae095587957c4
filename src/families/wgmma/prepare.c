#include <string.h>

#include "base/arith.h"
#include "cuda/driver.h"
#include "families/common/tile_scheduler.h"
#include "families/wgmma/launch.h"

enum { ACCUMULATOR_BYTES = 4, WARPGROUP_THREADS = 128, BAND_ROWS = 2048 };

/* In bytes, but for the strides of A and B, which count planes. */
static void describe_modes(twi_mode_table table, const twi_mode_list *list, const twi_folded *folded,
                           const twi_wgmma_view *view) {
    table.length[0] = twi_divisor(1);
    twi_write_modes(table, list, folded->dtype);
    for (int side = TWK_A; side <= TWK_B; side++)
        for (int i = 0; i < list->count; i++)
            table.stride[side * table.capacity + i] = list->mode[i]->stride[side] / view->input[side].plane_stride;
}

static int map_type(int element_bytes) {
    if (element_bytes == 1) return TWI_CU_TENSOR_MAP_DATA_TYPE_UINT8;
    return element_bytes == 2 ? TWI_CU_TENSOR_MAP_DATA_TYPE_UINT16 : TWI_CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

/* A band of rows should stay in L2 while the columns stream past it. */
static int64_t band_height(const tw_instance *instance, const twi_wgmma_schedule *schedule) {
    const int64_t height = twi_max(1, BAND_ROWS / (instance->tile[0] * schedule->cluster_m));
    return twi_ceil_div(schedule->work_rows, twi_ceil_div(schedule->work_rows, height));
}

static void describe_scheduler(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                               const twi_wgmma_schedule *schedule, twk_wgmma_scheduler *scheduler) {
    *scheduler = (twk_wgmma_scheduler){.cluster_m = twi_divisor(schedule->cluster_m),
                                       .cluster_n = twi_divisor(schedule->cluster_n),
                                       .cluster_k = twi_divisor(schedule->cluster_k),
                                       .clusters = (twk_u32)schedule->clusters,
                                       .work_count = (twk_u32)schedule->work_count,
                                       .tiles = twi_tile_scheduler(schedule->work_rows, schedule->work_columns,
                                                                   band_height(instance, schedule), schedule->splits),
                                       .steps = (twk_u32)schedule->steps,
                                       .slice_steps = (twk_u32)schedule->slice_steps,
                                       .inner_steps = twi_divisor(schedule->inner_steps)};
    describe_modes(TWI_MODE_TABLE(&scheduler->outer_k), &view->outer_k, folded, view);
}

/* Ranks go down a cluster first: blocks that share B are neighbours, and those that share A are a column apart. */
static twk_u32 multicast_mask(const twi_wgmma_schedule *schedule, int side) {
    const int count = schedule->boxes[side].multicast, spacing = side == TWK_A ? schedule->cluster_m : 1;
    twk_u32 bits = 0;
    for (int i = 0; i < count; i++) bits |= 1U << (i * spacing);
    return count > 1 ? bits : 0;
}

static twk_wgmma_input describe_input(const tw_instance *instance, const twi_wgmma_view *view,
                                      const twi_wgmma_schedule *schedule, int side) {
    const int bytes = ((const twk_wgmma_needs *)instance->needs)->element_bytes, depth = instance->tile[2];
    const twi_wgmma_input *input = &view->input[side];
    const twi_wgmma_boxes *boxes = &schedule->boxes[side];
    twk_wgmma_input result = {.k_major = input->k_major,
                              .boxes = (twk_u32)boxes->count,
                              .box_lines = (twk_u32)boxes->lines,
                              .stage_offset = side == TWK_A ? 0 : (twk_u32)twi_wgmma_bytes(&schedule->boxes[TWK_A]),
                              .extent = (twk_u32)(input->k_major ? input->lines : input->line_length),
                              .step_elements = input->k_major ? (twk_u32)depth : 0,
                              .step_lines = input->k_major ? 0 : (twk_u32)depth,
                              .step_stride = (input->k_major ? 1 : input->line_stride) * depth * bytes,
                              .part_lines = (twk_u32)(boxes->lines / boxes->multicast),
                              .multicast_mask = multicast_mask(schedule, side),
                              .piece_bytes = (twk_u32)input->piece_bytes,
                              .lines = (twk_u32)input->lines,
                              .first_plane = input->piece_bytes ? 0 : input->first_plane,
                              .line_length = input->line_length * bytes,
                              .line_stride = input->line_stride * bytes,
                              .plane_stride = input->plane_stride * bytes};
    if (input->k_major && !input->piece_bytes) {
        result.part_lines = (twk_u32)twi_min(result.part_lines, input->lines);
        result.edge_lines = result.lines % result.box_lines % result.part_lines;
    }
    return result;
}

/* TMA rounds f32 to tf32 as it loads it. */
static twi_wgmma_map describe_input_map(const twi_wgmma_input *input, const twk_wgmma_input *args, int bytes) {
    if (input->piece_bytes) return (twi_wgmma_map){0};
    return (twi_wgmma_map){.type = bytes == 4 ? TWI_CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : map_type(bytes),
                           .box = {(uint32_t)(TWK_WGMMA_LINE_BYTES / bytes), args->part_lines, 1},
                           .size = {(uint64_t)input->line_length, (uint64_t)input->lines, (uint64_t)input->planes},
                           .stride_bytes = {(uint64_t)args->line_stride, (uint64_t)args->plane_stride},
                           .origin_bytes = input->first_plane * args->plane_stride};
}

/* The raw boxes follow both inputs' own in a stage. */
static twi_wgmma_map plan_realigning(const twi_wgmma_view *view, const twi_wgmma_schedule *schedule, int side,
                                     twk_wgmma_args *args) {
    const twi_wgmma_boxes *boxes = &schedule->boxes[side];
    twk_wgmma_input *input = &args->input[side];
    const int raw_end = schedule->stage_bytes - (side == TWK_A ? twi_wgmma_raw_bytes(&schedule->boxes[TWK_B]) : 0);
    const int64_t origin = view->input[side].first_plane * input->plane_stride;
    const int64_t span = (view->input[side].planes - 1) * input->plane_stride +
                         (input->lines - 1) * input->line_stride + input->line_length;
    const uint32_t words = (uint32_t)boxes->raw_pitch / sizeof(twk_u32),
                   lines = (uint32_t)boxes->lines / TWK_WGMMA_LINE_CLASSES;
    input->raw_offset = (twk_u32)(raw_end - twi_wgmma_raw_bytes(boxes));
    input->raw_class_bytes = (twk_u32)twi_wgmma_raw_bytes(boxes) / TWK_WGMMA_LINE_CLASSES;
    input->raw_pitch = (twk_u32)boxes->raw_pitch;
    input->raw_origin = origin;
    input->first_clipped_piece =
        (twk_u32)(twi_max(span - (boxes->lines - 1) * input->line_stride - boxes->raw_pitch, 0) / TWI_TMA_ALIGNMENT);
    args->raw_bytes += (twk_u32)(boxes->lines * boxes->raw_pitch);
    return (twi_wgmma_map){.type = TWI_CU_TENSOR_MAP_DATA_TYPE_UINT32,
                           .is_raw = true,
                           .box = {words, lines, 1},
                           .size = {words, lines, (uint64_t)span / TWI_TMA_ALIGNMENT + 2},
                           .stride_bytes = {(uint64_t)input->line_stride * TWK_WGMMA_LINE_CLASSES, TWI_TMA_ALIGNMENT},
                           .origin_bytes = origin};
}

static void describe_epilogue(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                              twk_wgmma_epilogue *epilogue) {
    epilogue->m = (twk_u32)view->rows.size;
    epilogue->n = (twk_u32)view->columns.size;
    epilogue->store = (twk_u32)twi_wgmma_choose_store(instance, view);
    epilogue->has_map = view->stores_by_tma;
    epilogue->shifts = view->shifts_stores;
    epilogue->store_bytes = (twk_u32)view->store_bytes;
    *(view->has_subtile_ds ? &epilogue->subtile_d_count : &epilogue->tile_d_count) = (twk_u32)folded->d_count;
    describe_modes(TWI_MODE_TABLE(&epilogue->rows), &view->rows, folded, view);
    describe_modes(TWI_MODE_TABLE(&epilogue->columns), &view->columns, folded, view);
    describe_modes(TWI_MODE_TABLE(&epilogue->batch), &view->batch, folded, view);
    for (int i = 0; i < folded->d_count; i++) epilogue->d_kind[i] = (twk_u32)view->d_kind[i];
}

/* The first kernel of split-K stores its accumulators, as they are, to the workspace. */
static void describe_partials(const twi_folded *folded, const twi_wgmma_view *view, const twi_wgmma_schedule *schedule,
                              twk_wgmma_epilogue *epilogue) {
    const int64_t row_bytes = schedule->partial_pitch * ACCUMULATOR_BYTES;
    epilogue->store = (twk_u32)schedule->store;
    epilogue->m = (twk_u32)view->rows.size;
    epilogue->n = (twk_u32)schedule->partial_pitch;
    epilogue->has_map = true;
    epilogue->store_bytes = TWI_TMA_ALIGNMENT;
    epilogue->rows = (twk_wgmma_modes){.count = 1, .length = {twi_divisor(epilogue->m)}, .stride[TWK_E] = {row_bytes}};
    epilogue->columns =
        (twk_wgmma_modes){.count = 1, .length = {twi_divisor(epilogue->n)}, .stride[TWK_E] = {ACCUMULATOR_BYTES}};
    describe_modes(TWI_MODE_TABLE(&epilogue->batch), &view->batch, folded, view);
    epilogue->slice_stride = row_bytes * view->rows.size;
    for (int i = 0; i < view->batch.count; i++) {
        epilogue->batch.stride[TWK_E][i] = epilogue->slice_stride;
        epilogue->slice_stride *= view->batch.mode[i]->length;
    }
    epilogue->ops.dtype[TWK_E] = folded->compute == TW_I8 ? TWK_I32 : TWK_F32;
    epilogue->ops.f32.alpha[0] = 1;
}

static int64_t e_reach(const twk_wgmma_modes *modes, int first) {
    int64_t bytes = 0;
    for (int i = first; i < modes->count; i++) bytes += (modes->length[i].value - 1) * modes->stride[TWK_E][i];
    return bytes;
}

static twi_wgmma_map describe_e_map(const twk_wgmma_epilogue *epilogue, int bytes, int splits) {
    if (!epilogue->has_map) return (twi_wgmma_map){0};
    const int64_t reach = e_reach(&epilogue->rows, 1) + e_reach(&epilogue->columns, 1) + e_reach(&epilogue->batch, 0) +
                          (splits - 1) * epilogue->slice_stride;
    const int64_t row_stride = twi_max(epilogue->rows.stride[TWK_E][0], TWI_TMA_ALIGNMENT);
    return (twi_wgmma_map){.type = map_type(bytes),
                           .box = {(uint32_t)(TWK_WGMMA_LINE_BYTES / bytes), TWK_WGMMA_WARP_ROWS, 1},
                           .size = {epilogue->columns.length[0].value, epilogue->rows.length[0].value,
                                    (uint64_t)reach / TWI_TMA_ALIGNMENT + 1},
                           .stride_bytes = {(uint64_t)row_stride, TWI_TMA_ALIGNMENT}};
}

static void describe_reduction(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                               const twi_wgmma_schedule *schedule, twk_wgmma_reduce_args *reduce) {
    reduce->slices = (twk_u32)schedule->splits;
    reduce->pitch = twi_divisor(schedule->partial_pitch * ACCUMULATOR_BYTES / TWI_TMA_ALIGNMENT);
    reduce->slice_vectors = (twk_u32)(view->batch.size * view->rows.size) * reduce->pitch.value;
    reduce->m = twi_divisor(view->rows.size);
    describe_epilogue(instance, folded, view, &reduce->epilogue);
}

static void describe_pipeline(const twi_wgmma_schedule *schedule, twk_wgmma_args *args) {
    args->stages = twi_divisor(schedule->stages);
    args->stage_bytes = (twk_u32)schedule->stage_bytes;
    args->load = (twk_u32)schedule->load;
    args->staging_buffers = (twk_u32)schedule->staging_buffers;
    args->multicast_blocks = (twk_u32)(schedule->cluster_m * schedule->cluster_n);
    args->reduction_offset = (twk_u32)schedule->reduction_offset;
}

/* Only an input that is dense is fetched whole. */
static void plan_prefetch(const twi_folded *folded, const twi_wgmma_view *view, const twi_target *target, int bytes,
                          twi_wgmma_state *state) {
    const int64_t elements[2] = {twi_elements(folded, TWK_A), twi_elements(folded, TWK_B)};
    if (!twi_wgmma_has_small_inputs(view, target)) return;
    for (int side = TWK_A; side <= TWK_B; side++) {
        const twi_wgmma_input *input = &view->input[side];
        const int64_t span =
            (input->planes - 1) * input->plane_stride + (input->lines - 1) * input->line_stride + input->line_length;
        if (input->piece_bytes || input->first_plane > 0 || span > elements[side] + elements[side] / 4) continue;
        twk_wgmma_input *args = &state->args.input[side];
        args->prefetch_bytes = (twk_u32)(span * bytes / TWI_TMA_ALIGNMENT * TWI_TMA_ALIGNMENT);
        args->block_prefetch_bytes =
            (twk_u32)twi_round_up(twi_ceil_div(args->prefetch_bytes, state->blocks), TWK_WGMMA_LINE_BYTES);
    }
}

void twi_wgmma_prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                       const twi_choice *choice, void *state) {
    const twk_wgmma_needs *needs = instance->needs;
    twi_wgmma_state *prepared = memset(state, 0, sizeof *prepared);
    twk_wgmma_args *args = &prepared->args;
    twi_wgmma_view view;
    twi_wgmma_schedule schedule;
    if (!twi_wgmma_make_view(folded, needs, &view, NULL) ||
        !twi_wgmma_make_schedule(instance, &view, target, choice->value, &schedule))
        return; /* it has no blocks, which `run` reports */
    prepared->blocks = (uint32_t)(schedule.clusters * schedule.cluster_size);
    prepared->threads = (uint32_t)(1 + needs->consumers) * WARPGROUP_THREADS;
    prepared->shared_bytes = (uint32_t)schedule.shared_bytes;
    prepared->cluster = (uint32_t)schedule.cluster_size;
    prepared->swaps = needs->swaps;
    describe_pipeline(&schedule, args);
    describe_scheduler(instance, folded, &view, &schedule, &args->scheduler);
    for (int side = TWK_A; side <= TWK_B; side++) {
        args->input[side] = describe_input(instance, &view, &schedule, side);
        prepared->input_map[side] =
            schedule.boxes[side].raw_pitch
                ? plan_realigning(&view, &schedule, side, args)
                : describe_input_map(&view.input[side], &args->input[side], needs->element_bytes);
    }
    plan_prefetch(folded, &view, target, needs->element_bytes, prepared);
    if (schedule.splits > 1) {
        describe_partials(folded, &view, &schedule, &args->epilogue);
        describe_reduction(instance, folded, &view, &schedule, &prepared->reduce);
    } else {
        describe_epilogue(instance, folded, &view, &args->epilogue);
    }
    prepared->e_map =
        describe_e_map(&args->epilogue, schedule.splits > 1 ? ACCUMULATOR_BYTES : view.e_bytes, schedule.splits);
}
