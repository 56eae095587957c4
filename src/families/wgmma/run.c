#include "base/arith.h"
#include "cuda/driver.h"
#include "families/wgmma/launch.h"

enum { MULTIPLY_KERNEL, REDUCE_KERNEL };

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

static void bind_output(const twi_call *call, twk_wgmma_output *output) {
    output->ops = call->ops;
    output->e.base = call->tensor[TWK_E];
    for (int i = 0; i < TW_MAX_D; i++) output->d[i].base = call->tensor[TWK_D0 + i];
}

static tw_status multiply(const twi_wgmma_state *state, const twi_call *call) {
    twk_wgmma_args args = state->args;
    for (int side = TWK_A; side <= TWK_B; side++) {
        twk_u8 *pointer = call->tensor[side ^ state->swaps];
        args.input[side].base = pointer;
        const int promotion =
            args.input[side].early_bytes ? TWI_CU_TENSOR_MAP_L2_PROMOTION_NONE : TWI_CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
        TWI_TRY(encode_map(&state->input_map[side], pointer, promotion, &args.input_map[side]));
        if (args.input[side].edge_lines == 0) continue;
        twi_wgmma_map edge = state->input_map[side];
        edge.box[1] = args.input[side].edge_lines;
        TWI_TRY(encode_map(&edge, pointer, promotion, &args.edge_map[side]));
    }
    if (state->reduce.splits) args.output.e.base = call->workspace;
    else bind_output(call, &args.output);
    TWI_TRY(encode_map(&state->e_map, args.output.e.base, TWI_CU_TENSOR_MAP_L2_PROMOTION_NONE, &args.e_map));
    const twi_dispatch dispatch = {.kernel = call->code->kernel[MULTIPLY_KERNEL],
                                   .grid = {state->blocks, 1, 1},
                                   .threads = state->threads,
                                   .shared_bytes = state->shared_bytes,
                                   .cluster = state->cluster,
                                   .overlap = true,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    return call->backend->launch(&dispatch, call->stream);
}

static tw_status reduce(const twi_wgmma_state *state, const twi_call *call) {
    twk_wgmma_reduce_args args = state->reduce;
    args.partials = call->workspace;
    bind_output(call, &args.output);
    const twi_dispatch dispatch = {.kernel = call->code->kernel[REDUCE_KERNEL],
                                   .grid = {(uint32_t)twi_ceil_div(args.split_vectors, TWK_WGMMA_REDUCE_THREADS), 1, 1},
                                   .threads = TWK_WGMMA_REDUCE_THREADS,
                                   .overlap = true,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    return call->backend->launch(&dispatch, call->stream);
}

tw_status twi_wgmma_run(const void *state, const twi_call *call) {
    const twi_wgmma_state *prepared = state;
    if (prepared->blocks == 0) return twi_fail(TW_ERROR_UNSUPPORTED, "this wgmma choice does not suit the problem");
    TWI_TRY(multiply(prepared, call));
    return prepared->reduce.splits ? reduce(prepared, call) : TW_OK;
}
