/* Images from NCHW to NHWC, inside a HIP program that has its own memory and stream. */
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

enum { IMAGES = 2, CHANNELS = 3, PIXELS = 28 * 28, EXIT_NO_GPU = 77 };

static float planar[IMAGES][CHANNELS][PIXELS], interleaved[IMAGES][PIXELS][CHANNELS];

static void require(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "%s\n", tw_last_error());
    exit(status == TW_ERROR_NO_DEVICE ? EXIT_NO_GPU : EXIT_FAILURE);
}

static void require_hip(hipError_t error) {
    if (error == hipSuccess) return;
    fprintf(stderr, "%s\n", hipGetErrorString(error));
    exit(EXIT_FAILURE);
}

static void convert(const tw_plan *plan, hipStream_t stream) {
    void *source = NULL;
    tw_run_args args = {.struct_size = sizeof args, .stream = stream};
    require_hip(hipMalloc(&source, sizeof planar));
    require_hip(hipMalloc(&args.e, sizeof interleaved));
    args.a = source;

    require_hip(hipMemcpyAsync(source, planar, sizeof planar, hipMemcpyHostToDevice, stream));
    require(tw_plan_run(plan, &args)); /* only queues the work, between the two copies */
    require_hip(hipMemcpyAsync(interleaved, args.e, sizeof interleaved, hipMemcpyDeviceToHost, stream));
    require_hip(hipStreamSynchronize(stream));

    require_hip(hipFree(source));
    require_hip(hipFree(args.e));
}

int main(void) {
    tw_device *gpu = NULL;
    tw_problem *problem = NULL;
    tw_plan *plan = NULL;
    hipStream_t stream = NULL;
    require(tw_device_open("hip:0", &gpu));
    require(tw_problem_create_batched_transpose(TW_F32, IMAGES, CHANNELS, PIXELS, &problem));
    require(tw_plan_create(gpu, problem, NULL, &plan));
    require_hip(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));

    float next = 0;
    for (int n = 0; n < IMAGES; n++)
        for (int p = 0; p < PIXELS; p++)
            for (int c = 0; c < CHANNELS; c++) planar[n][c][p] = next++;
    convert(plan, stream);
    int wrong = 0;
    for (int n = 0; n < IMAGES; n++)
        for (int p = 0; p < PIXELS; p++)
            for (int c = 0; c < CHANNELS; c++) wrong += interleaved[n][p][c] != planar[n][c][p];
    printf("%s: %d wrong elements\n", tw_instance_name(tw_plan_instance(plan)), wrong);

    require_hip(hipStreamDestroy(stream));
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(gpu);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
