/* A linear layer, relu(x W^T + bias), inside a CUDA program that has its own memory and stream. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

enum { TOKENS = 64, OUTPUTS = 96, INPUTS = 128, EXIT_NO_GPU = 77 };

static float x[TOKENS][INPUTS], weights[OUTPUTS][INPUTS], bias[OUTPUTS], y[TOKENS][OUTPUTS];

static void require(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "%s\n", tw_last_error());
    exit(status == TW_ERROR_NO_DEVICE ? EXIT_NO_GPU : EXIT_FAILURE);
}

static void require_cuda(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

static void *upload(const void *host, size_t bytes, cudaStream_t stream) {
    void *memory = NULL;
    require_cuda(cudaMalloc(&memory, bytes));
    require_cuda(cudaMemcpyAsync(memory, host, bytes, cudaMemcpyHostToDevice, stream));
    return memory;
}

/* These make y[t][o] = max(t - o, 0). */
static void fill_inputs(void) {
    for (int t = 0; t < TOKENS; t++)
        for (int i = 0; i < INPUTS; i++) x[t][i] = (float)t;
    for (int o = 0; o < OUTPUTS; o++) {
        weights[o][o] = 1;
        bias[o] = (float)-o;
    }
}

int main(void) {
    tw_device *gpu = NULL;
    tw_problem *problem = NULL;
    tw_plan *plan = NULL;
    require(tw_device_open("cuda:0", &gpu));
    require(tw_problem_parse("contraction ti,oi->to t=64 o=96 i=128 d0=o epilogue=add_relu", &problem));
    require(tw_plan_create(gpu, problem, NULL, &plan));

    cudaStream_t stream = NULL;
    require_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    fill_inputs();
    void *a = upload(x, sizeof x, stream), *b = upload(weights, sizeof weights, stream);
    void *d = upload(bias, sizeof bias, stream);
    tw_run_args args = {.struct_size = sizeof args, .a = a, .b = b, .d = {d}, .stream = stream};
    args.workspace_size = tw_plan_workspace_size(plan);
    require_cuda(cudaMalloc(&args.workspace, args.workspace_size));
    require_cuda(cudaMalloc(&args.e, sizeof y));

    require(tw_plan_run(plan, &args)); /* only queues the work, after the uploads */
    require_cuda(cudaMemcpyAsync(y, args.e, sizeof y, cudaMemcpyDeviceToHost, stream));
    require_cuda(cudaStreamSynchronize(stream));

    int wrong = 0;
    for (int t = 0; t < TOKENS; t++)
        for (int o = 0; o < OUTPUTS; o++) wrong += y[t][o] != (float)(t > o ? t - o : 0);
    printf("%s: %d wrong elements\n", tw_instance_name(tw_plan_instance(plan)), wrong);

    void *memory[] = {a, b, d, args.e, args.workspace};
    for (int i = 0; i < 5; i++) require_cuda(cudaFree(memory[i]));
    require_cuda(cudaStreamDestroy(stream));
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(gpu);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
