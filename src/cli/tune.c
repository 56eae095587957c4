#include <stdlib.h>

#include "cli/json.h"
#include "cli/progress.h"
#include "cli/shard.h"
#include "cli/show.h"

typedef struct tuning_run {
    const tw_problem **problems; /* this shard's */
    bool *timed;
    size_t count;
    bool unsaved;
} tuning_run;

static bool show_progress(const tw_progress *progress, void *user_data) {
    tuning_run *run = user_data;
    if (progress->fault && (progress->instance || !run->unsaved)) {
        clear_progress();
        if (progress->instance)
            fprintf(stderr, "tilewright: dropped %s %s: %s\n", tw_instance_name(progress->instance), progress->choice,
                    progress->fault);
        else fprintf(stderr, "tilewright: %s\n", progress->fault);
        run->unsaved |= !progress->instance;
    }
    run->timed[progress->problem_index] |= progress->instance != NULL;
    char label[64];
    snprintf(label, sizeof label, "problem %zu of %zu", progress->problem_index + 1, progress->problem_count);
    draw_progress(progress->fraction, label);
    return !was_interrupted();
}

enum { TUNED, CACHED, UNTUNED, OUTCOMES };
static const char *const outcome_names[OUTCOMES] = {"tuned", "cached", "untuned"};

static int report_problem(const cli_args *args, tw_device *device, const tw_problem *problem, bool timed) {
    tw_plan_options options = args->options;
    options.tuning = TW_TUNING_FROZEN;
    ranked_problem ranked;
    rank_problem(device, problem, &options, false, &ranked);
    const tw_candidate *best = ranked.count > 0 && ranked.candidates[0].measured_seconds > 0 ? ranked.candidates : NULL;
    const int outcome = !best ? UNTUNED : timed ? TUNED : CACHED;
    if (args->json) {
        json_open(NULL, '{');
        json_string("problem", ranked.text);
        json_string("status", outcome_names[outcome]);
        if (best) json_candidate(best);
        json_close('}');
    } else {
        printf("%-7s  %s\n", outcome_names[outcome], ranked.text);
        if (best)
            printf("%17s  %s %s\n", show_seconds(best->measured_seconds).text, tw_instance_name(best->instance),
                   best->choice);
    }
    free_ranked(&ranked);
    return outcome;
}

static void report(const cli_args *args, tw_device *device, const tuning_run *run, const shard *share) {
    size_t counts[OUTCOMES] = {0};
    if (args->json) json_open(NULL, '[');
    for (size_t i = 0; i < run->count; i++) counts[report_problem(args, device, run->problems[i], run->timed[i])]++;
    if (args->json) {
        json_close(']');
        return;
    }
    tw_device_info info = {.struct_size = sizeof info};
    tw_device_get_info(device, &info);
    if (share->count > 1) printf("Shard %zu/%zu: ", share->index, share->count);
    printf("%zu tuned, %zu already in the cache and %zu left on %s.", counts[TUNED], counts[CACHED], counts[UNTUNED],
           info.id);
    if (!run->unsaved && tw_cache_directory()) printf(" The cache is %s.", tw_cache_directory());
    putchar('\n');
}

static int tune(const cli_args *args, const shard *share, tuning_run *run) {
    tw_device *device;
    if (tw_device_open(share->device, &device) != TW_OK) return library_error();
    tw_plan_options options = args->options;
    options.progress = show_progress;
    options.user_data = run;
    catch_interrupts();
    const tw_status tuned = tw_tune(device, run->problems, run->count, &options);
    clear_progress();
    int status = run->unsaved ? EXIT_FAILED : 0;
    if (tuned == TW_ERROR_CANCELLED) {
        fputs("tilewright: interrupted; the same command carries on from here\n", stderr);
        status = EXIT_INTERRUPTED;
    } else if (tuned != TW_OK) {
        status = library_error();
    }
    if (tuned == TW_OK || tuned == TW_ERROR_MEMORY) report(args, device, run, share);
    tw_device_close(device);
    return status;
}

int run_tune(const cli_args *args) {
    problem_list list;
    int status = read_problems(args, &list);
    const shard share = find_shard(args);
    tuning_run run = {.problems = allocate(list.count, sizeof(tw_problem *)),
                      .timed = allocate(list.count, sizeof(bool))};
    for (size_t i = 0; i < list.count; i++)
        if (i % share.count == share.index) run.problems[run.count++] = list.problems[i];
    if (status == 0) status = tune(args, &share, &run);
    free(run.problems);
    free(run.timed);
    free_problems(&list);
    return status;
}
