/* Tunes a program's problems within one budget, then makes their plans. A second run finds them in the cache. */
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

enum { PROBLEMS = 3 };

static const char *const texts[PROBLEMS] = {
    "contraction mk,nk->mn m=64 n=256 k=128 d0=n epilogue=add_gelu",
    "contraction bhmk,bhkn->bmhn b=2 h=4 m=64 n=32 k=64",
    "transpose nchw->nhwc n=2 c=16 h=28 w=28",
};

static void require(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "%s\n", tw_last_error());
    exit(EXIT_FAILURE);
}

static bool show_progress(const tw_progress *progress, void *user_data) {
    (void)user_data;
    printf("\rtuning: %3.0f%%", 100 * progress->fraction);
    fflush(stdout);
    return true;
}

int main(void) {
    tw_device *device = NULL;
    tw_problem *problems[PROBLEMS];
    require(tw_device_open(NULL, &device));
    for (int i = 0; i < PROBLEMS; i++) require(tw_problem_parse(texts[i], &problems[i]));

    const tw_plan_options tuning = {.struct_size = sizeof tuning, .budget_seconds = 0.5, .progress = show_progress};
    require(tw_tune(device, (const tw_problem *const *)problems, PROBLEMS, &tuning));
    printf("\n");

    for (int i = 0; i < PROBLEMS; i++) {
        tw_plan *plan = NULL;
        require(tw_plan_create(device, problems[i], NULL, &plan)); /* times nothing */
        require(tw_plan_verify(plan));
        printf("%s\n    %s %s\n", texts[i], tw_instance_name(tw_plan_instance(plan)), tw_plan_choice(plan));
        tw_plan_destroy(plan);
        tw_problem_destroy(problems[i]);
    }
    tw_device_close(device);
    return EXIT_SUCCESS;
}
