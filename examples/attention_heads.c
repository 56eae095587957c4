/* Attention's second product, P * V, written straight into [batch, token, head, dim], on the default device. */
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

enum { BATCH = 2, HEADS = 4, TOKENS = 48, DIM = 32 };

static float weights[BATCH][HEADS][TOKENS][TOKENS], values[BATCH][HEADS][TOKENS][DIM];
static float output[BATCH][TOKENS][HEADS][DIM];

static void require(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "%s\n", tw_last_error());
    exit(EXIT_FAILURE);
}

static void *upload(tw_device *device, const void *host, size_t bytes) {
    void *memory = NULL;
    require(tw_device_alloc(device, bytes, &memory));
    require(tw_device_copy(device, memory, host, bytes, NULL));
    return memory;
}

/* Head h of each token attends only to the token h places later, so the right output is easy to state. */
static void fill_inputs(void) {
    float next = 0;
    for (int b = 0; b < BATCH; b++)
        for (int h = 0; h < HEADS; h++)
            for (int t = 0; t < TOKENS; t++) {
                weights[b][h][t][(t + h) % TOKENS] = 1;
                for (int d = 0; d < DIM; d++) values[b][h][t][d] = next++;
            }
}

static int count_wrong(void) {
    int wrong = 0;
    for (int b = 0; b < BATCH; b++)
        for (int h = 0; h < HEADS; h++)
            for (int t = 0; t < TOKENS; t++)
                for (int d = 0; d < DIM; d++) wrong += output[b][t][h][d] != values[b][h][(t + h) % TOKENS][d];
    return wrong;
}

int main(void) {
    const tw_gemm_permute_desc desc = {
        .struct_size = sizeof desc,
        .g0 = BATCH,
        .g1 = HEADS,
        .m = TOKENS,
        .n = DIM,
        .k = TOKENS,
        .stride_g0 = (int64_t)TOKENS * HEADS * DIM,
        .stride_m = (int64_t)HEADS * DIM,
        .stride_g1 = DIM,
        .stride_n = 1,
    };
    tw_device *device = NULL;
    tw_problem *problem = NULL;
    tw_plan *plan = NULL;
    require(tw_device_open(NULL, &device));
    require(tw_problem_create_gemm_permute(&desc, &problem));
    require(tw_plan_create(device, problem, NULL, &plan));

    fill_inputs();
    void *a = upload(device, weights, sizeof weights), *b = upload(device, values, sizeof values);
    tw_run_args args = {.struct_size = sizeof args, .a = a, .b = b, .workspace_size = tw_plan_workspace_size(plan)};
    require(tw_device_alloc(device, sizeof output, &args.e));
    require(tw_device_alloc(device, args.workspace_size, &args.workspace));
    require(tw_plan_run(plan, &args));
    require(tw_device_copy(device, output, args.e, sizeof output, NULL));

    const int wrong = count_wrong();
    printf("%s: %d wrong elements\n", tw_instance_name(tw_plan_instance(plan)), wrong);

    void *memory[] = {a, b, args.e, args.workspace};
    for (int i = 0; i < 4; i++) tw_device_free(device, memory[i]);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(device);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
