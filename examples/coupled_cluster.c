/* A ring term of the CCSD doubles residual, accumulated in place on the CPU and checked against the reference:
 *   R[i,j,a,b] += 2 * sum over k and c of T[i,k,a,c] * W[k,b,c,j] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

enum { OCCUPIED = 6, VIRTUAL = 19, ELEMENTS = OCCUPIED * OCCUPIED * VIRTUAL * VIRTUAL };

static double amplitudes[ELEMENTS], integrals[ELEMENTS], residual[ELEMENTS], expected[ELEMENTS];

static void require(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "%s\n", tw_last_error());
    exit(EXIT_FAILURE);
}

static tw_problem *describe_ring_term(void) {
    const int64_t oovv[] = {OCCUPIED, OCCUPIED, VIRTUAL, VIRTUAL}, ovvo[] = {OCCUPIED, VIRTUAL, VIRTUAL, OCCUPIED};
    const tw_tensor_desc doubles = {.struct_size = sizeof doubles, .dtype = TW_F64, .rank = 4, .lengths = oovv};
    const tw_tensor_desc ring = {.struct_size = sizeof ring, .dtype = TW_F64, .rank = 4, .lengths = ovvo};
    const tw_tensor_desc itself = {.struct_size = sizeof itself, .flags = TW_TENSOR_IS_E};
    const tw_problem_desc desc = {
        .struct_size = sizeof desc, .a = &doubles, .b = &ring, .d = {&itself}, .e = &doubles, .element_op = "bilinear"};
    tw_problem *problem = NULL;
    require(tw_problem_create_einsum("ikac,kbcj->ijab", &desc, &problem));
    return problem;
}

int main(void) {
    for (int i = 0; i < ELEMENTS; i++) {
        amplitudes[i] = sin(i);
        integrals[i] = cos(3.0 * i);
        residual[i] = expected[i] = 1.0 / (1 + i);
    }
    tw_problem *problem = describe_ring_term();
    tw_device *cpu = NULL;
    tw_plan *plan = NULL;
    require(tw_device_open("cpu", &cpu));
    require(tw_plan_create(cpu, problem, NULL, &plan));

    const tw_scalar two = {.real = 2};
    tw_run_args args = {.struct_size = sizeof args, .a = amplitudes, .b = integrals, .e = residual, .alpha = &two};
    args.workspace_size = tw_plan_workspace_size(plan);
    require(tw_device_alloc(cpu, args.workspace_size, &args.workspace));
    require(tw_plan_run(plan, &args));
    args.e = expected;
    require(tw_reference_run(problem, &args));

    int wrong = 0;
    for (int i = 0; i < ELEMENTS; i++) wrong += !(fabs(residual[i] - expected[i]) < 1e-11);
    printf("%s: %d wrong elements\n", tw_instance_name(tw_plan_instance(plan)), wrong);

    tw_device_free(cpu, args.workspace);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
