/* A block-sparse product, as in linear-scaling chemistry. Each atom has a block of its own size, and the blocks of
 * neighbouring atoms i and j get  C[i,j] += H[i,j] * S[j,j],  all in one run. */
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

enum { ATOMS = 6, PAIRS = ATOMS - 1, LARGEST = 13, BLOCK = LARGEST * LARGEST };

static const int32_t orbitals[ATOMS] = {13, 5, 5, 13, 1, 5};
static double h[PAIRS][BLOCK], s[ATOMS][BLOCK], c[PAIRS][BLOCK];

static void require(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "%s\n", tw_last_error());
    exit(EXIT_FAILURE);
}

static tw_problem *describe_blocks(void) {
    const int64_t largest[] = {PAIRS, LARGEST, LARGEST};
    const tw_tensor_desc blocks = {.struct_size = sizeof blocks, .dtype = TW_F64, .rank = 3, .lengths = largest};
    const tw_tensor_desc itself = {.struct_size = sizeof itself, .flags = TW_TENSOR_IS_E};
    const tw_problem_desc desc = {.struct_size = sizeof desc,
                                  .a = &blocks,
                                  .b = &blocks,
                                  .d = {&itself},
                                  .e = &blocks,
                                  .element_op = "add",
                                  .flags = TW_PROBLEM_POINTERS};
    tw_problem *problem = NULL;
    require(tw_problem_create_grouped(&desc, &problem));
    return problem;
}

int main(void) {
    const void *left[PAIRS], *right[PAIRS];
    void *result[PAIRS];
    int32_t sizes[PAIRS][3];
    for (int i = 0; i < PAIRS; i++) {
        const int j = i + 1;
        for (int at = 0; at < BLOCK; at++) h[i][at] = j, s[j][at] = 2, c[i][at] = 1;
        left[i] = h[i], right[i] = s[j], result[i] = c[i];
        sizes[i][0] = orbitals[i], sizes[i][1] = sizes[i][2] = orbitals[j];
    }
    tw_problem *problem = describe_blocks();
    tw_device *cpu = NULL;
    tw_plan *plan = NULL;
    require(tw_device_open("cpu", &cpu));
    require(tw_plan_create(cpu, problem, NULL, &plan));
    const tw_run_args args = {.struct_size = sizeof args, .a = left, .b = right, .e = result, .sizes = sizes[0]};
    require(tw_plan_run(plan, &args));

    int wrong = 0;
    for (int i = 0; i < PAIRS; i++) {
        const int j = i + 1, elements = orbitals[i] * orbitals[j];
        for (int at = 0; at < BLOCK; at++) wrong += c[i][at] != (at < elements ? 1 + 2 * j * orbitals[j] : 1);
    }
    printf("%d products: %d wrong elements\n", PAIRS, wrong);

    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
