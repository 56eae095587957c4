#include "base/arith.h"
#include "cuda/driver.h"
#include "families/common/swap.h"
#include "families/wgmma/launch.h"

enum { MAIN_KERNEL, REDUCE_KERNEL };

static tw_status encode_map(const twi_wgmma_map *map, twk_u8 *pointer, int promotion, twk_tensor_map *encoded) {
    static const uint32_t every_element[3] = {1, 1, 1};
    if (map->size[0] == 0) return TW_OK;
    twk_u8 *start = pointer - map->origin_bytes;
    start -= (uintptr_t)start % TWI_TMA_ALIGNMENT;
    const int swizzle = map->is_raw ? TWI_CU_TENSOR_MAP_SWIZZLE_NONE : TWI_CU_TENSOR_MAP_SWIZZLE_128B;
    const int result = twi_cuda.encode_tensor_map(encoded, map->type, 3, start, map->size, map->stride_bytes, map->box,
                                                  every_element, TWI_CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion,
                                                  TWI_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return twi_cuda_check(result, "encode a tensor map");
}

tw_status twi_wgmma_launch(const twi_wgmma_state *state, const twi_call *call, twk_wgmma_args *args, size_t bytes) {
    void **tensor = args->epilogue.tensor;
    twi_bind_call(call, state->swaps, tensor, &args->epilogue.ops);
    if (state->reduce.slices) {
        tensor[TWK_E] = call->workspace;
        args->epilogue.ops = state->args.epilogue.ops;
    }
    for (int side = TWK_A; side <= TWK_B; side++) {
        twk_u8 *pointer = tensor[side];
        args->input[side].base = pointer;
        const int promotion = args->input[side].prefetch_bytes ? TWI_CU_TENSOR_MAP_L2_PROMOTION_NONE
                                                               : TWI_CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
        TWI_TRY(encode_map(&state->input_map[side], pointer, promotion, &args->input_map[side]));
        if (args->input[side].edge_lines == 0) continue;
        twi_wgmma_map edge = state->input_map[side];
        edge.box[1] = args->input[side].edge_lines;
        TWI_TRY(encode_map(&edge, pointer, promotion, &args->edge_map[side]));
    }
    TWI_TRY(encode_map(&state->e_map, tensor[TWK_E], TWI_CU_TENSOR_MAP_L2_PROMOTION_NONE, &args->e_map));
    const twi_dispatch dispatch = {.kernel = call->code->kernel[MAIN_KERNEL],
                                   .grid = {state->blocks, 1, 1},
                                   .threads = state->threads,
                                   .shared_bytes = state->shared_bytes,
                                   .cluster = state->cluster,
                                   .overlap = true,
                                   .arguments = args,
                                   .argument_bytes = bytes};
    return call->backend->launch(&dispatch, call->stream);
}

static tw_status run_reduction(const twi_wgmma_state *state, const twi_call *call) {
    twk_wgmma_reduce_args args = state->reduce;
    args.partials = call->workspace;
    twi_bind_call(call, state->swaps, args.epilogue.tensor, &args.epilogue.ops);
    const twi_dispatch dispatch = {.kernel = call->code->kernel[REDUCE_KERNEL],
                                   .grid = {(uint32_t)twi_ceil_div(args.slice_vectors, TWK_WGMMA_REDUCE_THREADS), 1, 1},
                                   .threads = TWK_WGMMA_REDUCE_THREADS,
                                   .overlap = true,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    return call->backend->launch(&dispatch, call->stream);
}

tw_status twi_wgmma_run(const void *state, const twi_call *call) {
    const twi_wgmma_state *prepared = state;
    if (prepared->blocks == 0) return twi_fail(TW_ERROR_UNSUPPORTED, "this wgmma choice does not suit the problem");
    twk_wgmma_args args = prepared->args;
    TWI_TRY(twi_wgmma_launch(prepared, call, &args, sizeof args));
    return prepared->reduce.slices ? run_reduction(prepared, call) : TW_OK;
}
