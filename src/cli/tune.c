#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cli/json.h"
#include "cli/progress.h"
#include "cli/shard.h"
#include "cli/show.h"

typedef struct job {
    const tw_problem *problem;
    tw_plan_options options;
    bool on_cpu; /* as its line says, where no --device is given */
    bool taken, timed, disturbed;
} job;

/* The jobs with the same device and options make one batch, which is one call of tw_tune. */
typedef struct tuning_run {
    job *jobs; /* this shard's */
    size_t count, done;
    job **batch;
    tw_device *devices[2]; /* by `on_cpu`; null until needed */
    bool unsaved;
} tuning_run;

static bool show_progress(const tw_progress *progress, void *user_data) {
    tuning_run *run = user_data;
    job *current = run->batch[progress->problem_index];
    current->timed |= progress->instance != NULL;
    current->disturbed |= progress->disturbed != 0;
    if (progress->fault && !progress->disturbed && (progress->instance || !run->unsaved)) {
        clear_progress();
        if (progress->instance)
            fprintf(stderr, "tilewright: dropped %s %s: %s\n", tw_instance_name(progress->instance), progress->choice,
                    progress->fault);
        else fprintf(stderr, "tilewright: %s\n", progress->fault);
        run->unsaved |= !progress->instance;
    }
    char label[64];
    snprintf(label, sizeof label, "problem %zu of %zu", run->done + progress->problem_index + 1, run->count);
    draw_progress(((double)run->done + progress->fraction * (double)progress->problem_count) / (double)run->count,
                  label);
    return !was_interrupted();
}

enum { TUNED, CACHED, UNTUNED, DISTURBED, OUTCOMES };
static const char *const outcome_names[OUTCOMES] = {"tuned", "cached", "untuned", "disturbed"};

static int report_problem(const cli_args *args, tw_device *device, const job *j) {
    tw_plan_options options = j->options;
    options.tuning = TW_TUNING_FROZEN;
    ranked_problem ranked;
    rank_problem(device, j->problem, &options, false, &ranked);
    const tw_candidate *best = ranked.count > 0 && ranked.candidates[0].measured_seconds > 0 ? ranked.candidates : NULL;
    const int outcome = j->disturbed ? DISTURBED : !best ? UNTUNED : j->timed ? TUNED : CACHED;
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

static void report(const cli_args *args, const tuning_run *run, const shard *share) {
    size_t counts[OUTCOMES] = {0};
    if (args->json) json_open(NULL, '[');
    for (const job *j = run->jobs; j < run->jobs + run->count; j++)
        counts[report_problem(args, run->devices[j->on_cpu], j)]++;
    if (counts[DISTURBED] > 0)
        fprintf(stderr,
                "tilewright: other work disturbed the timing of %zu of the problems, so their results are not final; "
                "run the same command when the device is idle\n",
                counts[DISTURBED]);
    if (args->json) {
        json_close(']');
        return;
    }
    if (share->count > 1) printf("Shard %zu/%zu: ", share->index, share->count);
    printf("%zu tuned, %zu already in the cache and %zu left", counts[TUNED], counts[CACHED],
           counts[UNTUNED] + counts[DISTURBED]);
    for (int i = 0; i < 2; i++) {
        tw_device_info info = {.struct_size = sizeof info};
        if (run->devices[i] && tw_device_get_info(run->devices[i], &info) == TW_OK)
            printf(" %s %s", i && run->devices[0] ? "and" : "on", info.id);
    }
    putchar('.');
    if (!run->unsaved && tw_cache_directory()) printf(" The cache is %s.", tw_cache_directory());
    putchar('\n');
}

static bool are_alike(const job *x, const job *y) {
    const size_t *x_limit = x->options.workspace_limit, *y_limit = y->options.workspace_limit;
    return x->options.threads == y->options.threads && x->options.alignment == y->options.alignment &&
           (x_limit && y_limit ? *x_limit == *y_limit : x_limit == y_limit);
}

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Tunes `first` and the later jobs like it, in their share of the time that is left. */
static tw_status tune_batch(tuning_run *run, job *first, double deadline) {
    const tw_problem **problems = allocate(run->count, sizeof(tw_problem *));
    size_t count = 0;
    for (job *j = first; j < run->jobs + run->count; j++) {
        if (!are_alike(j, first)) continue;
        j->taken = true;
        run->batch[count] = j;
        problems[count++] = j->problem;
    }
    tw_plan_options options = first->options;
    options.progress = show_progress;
    options.user_data = run;
    if (options.budget_seconds > 0)
        options.budget_seconds =
            fmax(DBL_MIN, (deadline - now_seconds()) * (double)count / (double)(run->count - run->done));
    const tw_status status = tw_tune(run->devices[first->on_cpu], problems, count, &options);
    run->done += count;
    free((void *)problems);
    return status;
}

static int tune(const cli_args *args, const shard *share, tuning_run *run) {
    for (const job *j = run->jobs; j < run->jobs + run->count; j++)
        if (!run->devices[j->on_cpu] &&
            tw_device_open(j->on_cpu ? "cpu" : share->device, &run->devices[j->on_cpu]) != TW_OK)
            return library_error();
    catch_interrupts();
    const double deadline = now_seconds() + args->options.budget_seconds;
    int status = 0;
    for (job *j = run->jobs; j < run->jobs + run->count; j++) {
        const tw_status tuned = j->taken ? TW_OK : tune_batch(run, j, deadline);
        clear_progress();
        if (was_interrupted()) {
            fputs(args->options.flags & TW_PLAN_AGAIN
                      ? "tilewright: interrupted; the times so far are kept\n"
                      : "tilewright: interrupted; the same command carries on from here\n",
                  stderr);
            return interrupted_status();
        }
        if (tuned != TW_OK) status = library_error();
        if (tuned != TW_OK && tuned != TW_ERROR_MEMORY) return status;
    }
    report(args, run, share);
    return run->unsaved ? EXIT_FAILED : status;
}

static int merge_problems(problem_list *list) {
    const size_t before = list->count;
    if (tw_workload_merge(list->workload) != TW_OK) return library_error();
    list->problems = tw_workload_problems(list->workload);
    list->count = tw_workload_count(list->workload);
    if (list->count < before)
        fprintf(
            stderr,
            "tilewright: merging those that differ only in lengths into ranges leaves %zu of the %zu problems; for a "
            "program that runs them one by one under TW_TUNE=frozen, give --exact\n",
            list->count, before);
    return 0;
}

int run_tune(const cli_args *args) {
    problem_list list;
    int status = read_problems(args, &list);
    if (status == 0 && list.workload && !args->exact) status = merge_problems(&list);
    const shard share = find_shard(args);
    tuning_run run = {.jobs = allocate(list.count, sizeof(job)), .batch = allocate(list.count, sizeof(job *))};
    for (size_t i = 0; i < list.count; i++) {
        if (i % share.count != share.index) continue;
        job *j = &run.jobs[run.count++];
        *j = (job){.problem = list.problems[i], .options = args->options};
        if (list.workload) tw_workload_get_options(list.workload, i, &j->options);
        j->on_cpu = !args->device && j->options.threads != args->options.threads;
    }
    if (status == 0 && run.count < list.count && !args->shard_count)
        fprintf(stderr,
                "tilewright: as rank %zu of %zu, this process leaves %zu of the %zu problems to the other ranks; "
                "if none is running, give --shard 0/1\n",
                share.index, share.count, list.count - run.count, list.count);
    if (status == 0) status = tune(args, &share, &run);
    for (int i = 0; i < 2; i++) tw_device_close(run.devices[i]);
    free(run.jobs);
    free((void *)run.batch);
    free_problems(&list);
    return status;
}
