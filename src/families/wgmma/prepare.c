#include <string.h>

#include "base/arith.h"
#include "cuda/driver.h"
#include "families/wgmma/launch.h"

enum { SUM_BYTES = 4, WARPGROUP_THREADS = 128, BAND_ROWS = 2048 };

static twk_divisor divisor(int64_t value) { return twk_make_divisor((twk_u32)value); }

static twk_wgmma_modes describe_modes(const twi_wgmma_group *group) {
    twk_wgmma_modes modes = {.count = (twk_u32)twi_max(group->count, 1), .length = {divisor(1)}};
    for (int i = 0; i < group->count; i++) modes.length[i] = divisor(group->mode[i]->length);
    return modes;
}

static int map_type(int element_bytes) {
    if (element_bytes == 1) return TWI_CU_TENSOR_MAP_DATA_TYPE_UINT8;
    return element_bytes == 2 ? TWI_CU_TENSOR_MAP_DATA_TYPE_UINT16 : TWI_CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

/* A band of rows should stay in L2 while the columns stream past it. */
static int64_t band_height(const tw_instance *instance, const twi_wgmma_schedule *schedule) {
    const int64_t height = twi_max(1, BAND_ROWS / (instance->tile[0] * schedule->cluster_m));
    return twi_ceil_div(schedule->jobs_down, twi_ceil_div(schedule->jobs_down, height));
}

static twk_wgmma_walk describe_walk(const tw_instance *instance, const twi_wgmma_view *view,
                                    const twi_wgmma_schedule *schedule) {
    const int64_t height = band_height(instance, schedule);
    const int64_t last_band = (schedule->jobs_down - 1) / height;
    return (twk_wgmma_walk){.cluster_m = divisor(schedule->cluster_m),
                            .cluster_n = divisor(schedule->cluster_n),
                            .cluster_k = divisor(schedule->cluster_k),
                            .clusters = (twk_u32)schedule->clusters,
                            .jobs = (twk_u32)schedule->jobs,
                            .matrix_jobs = divisor(schedule->jobs_down * schedule->jobs_across),
                            .batches = divisor(view->batch.size),
                            .band_jobs = divisor(height * schedule->jobs_across),
                            .band_height = divisor(height),
                            .last_band_height = divisor(schedule->jobs_down - last_band * height),
                            .last_band = (twk_u32)last_band,
                            .jobs_across = (twk_u32)schedule->jobs_across,
                            .steps = (twk_u32)schedule->steps,
                            .slice_steps = (twk_u32)schedule->slice_steps,
                            .inner_steps = divisor(schedule->inner_steps),
                            .depth = describe_modes(&view->depth)};
}

/* Ranks count down a cluster first: the blocks that share B are neighbours, and those that share A are a column apart.
 */
static twk_u32 sharer_bits(const twi_wgmma_schedule *schedule, int side) {
    const int count = schedule->boxes[side].sharers, spacing = side == TWK_A ? schedule->cluster_m : 1;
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
                              .part_lines = (twk_u32)(boxes->lines / boxes->sharers),
                              .sharers = sharer_bits(schedule, side),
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
    for (int i = 0; i < view->batch.count; i++)
        result.batch_planes[i] = view->batch.mode[i]->stride[side] / input->plane_stride;
    for (int i = 0; i < view->depth.count; i++)
        result.depth_planes[i] = view->depth.mode[i]->stride[side] / input->plane_stride;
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

static twk_wgmma_tensor describe_tensor(const twi_folded *folded, const twi_wgmma_view *view, int tensor) {
    const int64_t bytes = (int64_t)tw_dtype_size(folded->dtype[tensor]);
    twk_wgmma_tensor result = {0};
    for (int i = 0; i < view->rows.count; i++) result.row[i] = view->rows.mode[i]->stride[tensor] * bytes;
    for (int i = 0; i < view->columns.count; i++) result.column[i] = view->columns.mode[i]->stride[tensor] * bytes;
    for (int i = 0; i < view->batch.count; i++) result.batch[i] = view->batch.mode[i]->stride[tensor] * bytes;
    return result;
}

static void describe_output(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                            twk_wgmma_output *output) {
    output->m = (twk_u32)view->rows.size;
    output->n = (twk_u32)view->columns.size;
    output->e_kind = (twk_u32)twi_wgmma_e_kind(instance, view);
    output->by_tma = view->stores_by_tma;
    output->shifts = view->shifts_stores;
    output->store_bytes = (twk_u32)view->store_bytes;
    *(view->has_strided_d ? &output->chunk_d_count : &output->tile_d_count) = (twk_u32)folded->d_count;
    output->rows = describe_modes(&view->rows);
    output->columns = describe_modes(&view->columns);
    output->batch = describe_modes(&view->batch);
    output->e = describe_tensor(folded, view, TWK_E);
    for (int i = 0; i < folded->d_count; i++) {
        output->d[i] = describe_tensor(folded, view, TWK_D0 + i);
        output->d_kind[i] = (twk_u32)view->d_kind[i];
    }
}

/* The first kernel of split-K has a plain store, and writes its sums in their own type to the workspace. */
static void describe_partials(const twi_folded *folded, const twi_wgmma_view *view, const twi_wgmma_schedule *schedule,
                              twk_wgmma_output *output) {
    const int64_t pitch = schedule->partial_pitch;
    output->e_kind = (twk_u32)schedule->e_kind;
    output->m = (twk_u32)view->rows.size;
    output->n = (twk_u32)pitch;
    output->by_tma = true;
    output->store_bytes = TWI_TMA_ALIGNMENT;
    output->rows = (twk_wgmma_modes){.count = 1, .length = {divisor(output->m)}};
    output->columns = (twk_wgmma_modes){.count = 1, .length = {divisor(output->n)}};
    output->batch = describe_modes(&view->batch);
    output->e.column[0] = SUM_BYTES;
    output->e.row[0] = pitch * SUM_BYTES;
    output->split_stride = output->e.row[0] * view->rows.size;
    for (int i = 0; i < view->batch.count; i++) {
        output->e.batch[i] = output->split_stride;
        output->split_stride *= view->batch.mode[i]->length;
    }
    output->ops.dtype[TWK_E] = folded->compute == TW_I8 ? TWK_I32 : TWK_F32;
    output->ops.f32.alpha[0] = 1;
}

static int64_t outer_reach(const twk_wgmma_modes *modes, const twk_i64 *strides, twk_u32 first) {
    int64_t bytes = 0;
    for (twk_u32 i = first; i < modes->count; i++) bytes += (modes->length[i].value - 1) * strides[i];
    return bytes;
}

static twi_wgmma_map describe_e_map(const twk_wgmma_output *output, int bytes, int splits) {
    if (!output->by_tma) return (twi_wgmma_map){0};
    const twk_wgmma_tensor *e = &output->e;
    const int64_t reach = outer_reach(&output->rows, e->row, 1) + outer_reach(&output->columns, e->column, 1) +
                          outer_reach(&output->batch, e->batch, 0) + (splits - 1) * output->split_stride;
    return (twi_wgmma_map){.type = map_type(bytes),
                           .box = {(uint32_t)(TWK_WGMMA_LINE_BYTES / bytes), TWK_WGMMA_WARP_ROWS, 1},
                           .size = {output->columns.length[0].value, output->rows.length[0].value,
                                    (uint64_t)reach / TWI_TMA_ALIGNMENT + 1},
                           .stride_bytes = {(uint64_t)twi_max(e->row[0], TWI_TMA_ALIGNMENT), TWI_TMA_ALIGNMENT}};
}

static void describe_reduction(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                               const twi_wgmma_schedule *schedule, twk_wgmma_reduce_args *reduce) {
    reduce->splits = (twk_u32)schedule->splits;
    reduce->pitch = divisor(schedule->partial_pitch * SUM_BYTES / TWI_TMA_ALIGNMENT);
    reduce->split_vectors = (twk_u32)(view->batch.size * view->rows.size) * reduce->pitch.value;
    reduce->m = divisor(view->rows.size);
    describe_output(instance, folded, view, &reduce->output);
}

static void describe_pipeline(const twi_wgmma_schedule *schedule, twk_wgmma_args *args) {
    args->stages = divisor(schedule->stages);
    args->stage_bytes = (twk_u32)schedule->stage_bytes;
    args->loading = (twk_u32)schedule->loading;
    args->strips = (twk_u32)schedule->strips;
    args->releasers = (twk_u32)(schedule->cluster_m * schedule->cluster_n);
    args->inbox_offset = (twk_u32)schedule->inbox_offset;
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
        args->early_bytes = (twk_u32)(span * bytes / TWI_TMA_ALIGNMENT * TWI_TMA_ALIGNMENT);
        args->early_share = (twk_u32)twi_round_up(twi_ceil_div(args->early_bytes, state->blocks), TWK_WGMMA_LINE_BYTES);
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
    prepared->threads = (uint32_t)(1 + needs->warpgroups * needs->teams) * WARPGROUP_THREADS;
    prepared->shared_bytes = (uint32_t)schedule.shared_bytes;
    prepared->cluster = (uint32_t)schedule.cluster_size;
    prepared->swaps = needs->swaps;
    describe_pipeline(&schedule, args);
    args->walk = describe_walk(instance, &view, &schedule);
    for (int side = TWK_A; side <= TWK_B; side++) {
        args->input[side] = describe_input(instance, &view, &schedule, side);
        prepared->input_map[side] =
            schedule.boxes[side].raw_pitch
                ? plan_realigning(&view, &schedule, side, args)
                : describe_input_map(&view.input[side], &args->input[side], needs->element_bytes);
    }
    plan_prefetch(folded, &view, target, needs->element_bytes, prepared);
    if (schedule.splits > 1) {
        describe_partials(folded, &view, &schedule, &args->output);
        describe_reduction(instance, folded, &view, &schedule, &prepared->reduce);
    } else {
        describe_output(instance, folded, &view, &args->output);
    }
    prepared->e_map = describe_e_map(&args->output, schedule.splits > 1 ? SUM_BYTES : view.e_bytes, schedule.splits);
}
