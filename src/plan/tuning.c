#include "plan/tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/tune.h>

#include "base/arith.h"
#include "base/process.h"
#include "cache/figures.h"
#include "problem/ranges.h"
#include "tune/noise.h"

/* Kept back from a budget, at most, for writing the record. */
static const double closing_seconds = 10e-3, closing_share = 0.2;

tw_status twi_read_options(tw_device *device, const tw_plan_options *given, tw_plan_options *options,
                           twi_request *request) {
    static const char *const modes[] = {
        [TW_TUNING_AUTO] = "auto", [TW_TUNING_ON] = "on", [TW_TUNING_FROZEN] = "frozen"};
    TWI_TRY(twi_read_request(device, given, options, request));
    const char *setting = getenv("TW_TUNE");
    const int mode = setting && *setting ? twi_find_word(setting, modes, TWI_COUNT(modes)) : TW_TUNING_AUTO;
    if (mode < 0) return twi_fail(TW_ERROR_ARGUMENT, "TW_TUNE is '%.40s'; use auto, on or frozen", setting);
    if (options->tuning == TW_TUNING_DEFAULT || (mode == TW_TUNING_FROZEN && options->tuning != TW_TUNING_MODEL))
        options->tuning = (tw_tuning)mode;
    const bool searches = options->tuning == TW_TUNING_ON && !options->choice;
    if (mode != TW_TUNING_FROZEN && options->tuning != TW_TUNING_FROZEN && !searches)
        twi_recall_figures(device, request->target.figures);
    return TW_OK;
}

tw_status twi_check_can_time(const twi_request *request, const tw_plan_options *options) {
    TWI_ENTER(request->device);
    const twi_backend *backend = request->device->backend;
    if (!backend->is_capturing || !backend->is_capturing(options->stream)) return TW_OK;
    return twi_fail(TW_ERROR_UNSUPPORTED, "nothing can be timed while the stream is being captured");
}

twi_search twi_begin_search(const tw_plan_options *options) {
    const double budget = options->budget_seconds;
    const double deadline =
        budget > 0 ? twi_now_seconds() + budget - fmin(closing_seconds, closing_share * budget) : INFINITY;
    return (twi_search){.options = options,
                        .deadline = deadline,
                        .share_ends = deadline,
                        .progress = {.struct_size = sizeof(tw_progress), .problem_count = 1},
                        .share = 1};
}

/* Says why a result is not in the cache for good. Returns whether to carry on. */
static bool report_unsaved(const twi_search *search, const char *why, bool disturbed) {
    tw_progress progress = search->progress;
    progress.fraction += search->share;
    progress.fault = why;
    progress.disturbed = disturbed;
    return !search->options->progress || search->options->progress(&progress, search->options->user_data);
}

static bool needs_timing(const twi_request *request, const twi_search *search, const twi_folded *folded,
                         twi_lookup lookup) {
    if (search->options->flags & TWI_FROM_SCRATCH) return true;
    twi_cache_key key;
    twi_make_key(request, folded, &key);
    return !twi_is_tuned(request, &key, lookup, !search->retries_disturbed);
}

/* A ranking that is timed in full shows each candidate's own time, so its ties are broken only for the cache. */
static tw_status save_result(const twi_request *request, const twi_folded *folded, twi_search *search) {
    twi_search judged = *search;
    if (search->options->flags & (TW_PLAN_EXHAUSTIVE | TW_PLAN_VERIFY)) {
        judged.trials = malloc(search->count * sizeof *judged.trials);
        if (!judged.trials) return twi_fail_memory();
        memcpy(judged.trials, search->trials, search->count * sizeof *judged.trials);
    }
    twi_break_ties(&judged);
    const tw_status status = twi_save_trials(request, folded, &judged);
    if (judged.trials != search->trials) free(judged.trials);
    return status;
}

tw_status twi_search_problem(const twi_request *request, const tw_problem *problem, bool may_time, twi_search *search) {
    twi_folded folded;
    twi_fold(problem, request->alignment, &folded);
    search->build = twi_build_identity(request->device); /* a pack may arrive during the search */
    TWI_TRY(twi_list_trials(request, &folded, search));
    search->finished = may_time && !needs_timing(request, search, &folded, TWI_AFRESH);
    twi_recall_trials(request, &folded, may_time && !search->finished, search);
    if (!may_time || search->finished) return TW_OK;
    const tw_status status = twi_run_search(request, problem, &folded, search);
    twi_reason why, unsaved;
    twi_set_reason(&why, "%s", tw_last_error());
    bool carries_on = true;
    if (save_result(request, &folded, search) != TW_OK) {
        twi_set_reason(&unsaved, "the result was not saved: %s", tw_last_error());
        carries_on = report_unsaved(search, unsaved.text, false);
    }
    if (status != TW_OK) return twi_fail(status, "%s", why.text);
    if (carries_on && search->disturbed)
        carries_on = report_unsaved(search, "other work disturbed the timing, so the result is not final", true);
    return carries_on ? TW_OK : twi_fail_cancelled();
}

/* One pass over the problems, each bucket of a range being a job. */
typedef struct tuning_pass {
    const twi_request *request;
    twi_search outline;
    size_t jobs, jobs_done, unfinished;
    tw_status trouble; /* that cost one problem its timing, and did not stop the others' */
    twi_reason why;
} tuning_pass;

/* Inlined, its key would stay on the stack throughout the timing. */
__attribute__((noinline)) static bool is_job(const tuning_pass *pass, const tw_problem *problem) {
    if (twi_is_empty(problem, TWK_E)) return false;
    twi_folded folded;
    twi_fold(problem, pass->request->alignment, &folded);
    return needs_timing(pass->request, &pass->outline, &folded, TWI_AS_KNOWN);
}

/* Each job has an equal share of the time that is left. */
static tw_status run_job(tuning_pass *pass, const tw_problem *problem) {
    twi_search search = pass->outline;
    const double now = twi_now_seconds();
    search.share_ends = now + (search.deadline - now) / (double)(pass->jobs - pass->jobs_done);
    search.share = 1 / (double)pass->jobs;
    search.progress.fraction = fmax(search.progress.fraction, (double)pass->jobs_done * search.share);
    if (search.progress.fraction >= 1) search.share = 0;
    const tw_status status = now < search.deadline ? twi_search_problem(pass->request, problem, true, &search) : TW_OK;
    free(search.trials);
    pass->jobs_done++;
    pass->unfinished += status == TW_OK && !search.finished && !search.disturbed;
    if (status != TW_ERROR_MEMORY && status != TW_ERROR_UNSUPPORTED) return status;
    if (pass->trouble == TW_OK)
        twi_set_reason(&pass->why, "problem %zu: %s", search.progress.problem_index + 1, tw_last_error());
    if (pass->trouble == TW_OK) pass->trouble = status;
    return TW_OK;
}

static tw_status run_pass(tuning_pass *pass, const tw_problem *const *problems, size_t count, bool only_count) {
    for (size_t i = 0; i < count; i++) {
        pass->outline.progress.problem_index = i;
        twi_lengths lengths = twi_longest(problems[i]);
        do {
            tw_problem scratch;
            const tw_problem *problem = twi_at_lengths(problems[i], &lengths, &scratch);
            if (!is_job(pass, problem)) continue;
            if (only_count || pass->jobs_done == pass->jobs) pass->jobs++;
            if (!only_count) TWI_TRY(run_job(pass, problem));
        } while (twi_next_bucket(problems[i], &lengths));
    }
    return TW_OK;
}

/* Time that the first pass leaves over goes, in a second, to the jobs that their shares cut short. */
tw_status twi_tune_problems(const twi_request *request, const tw_plan_options *options,
                            const tw_problem *const *problems, size_t count, bool retries_disturbed) {
    tuning_pass pass = {.request = request, .outline = twi_begin_search(options)};
    pass.outline.progress.problem_count = count;
    pass.outline.retries_disturbed = retries_disturbed;
    TWI_TRY(run_pass(&pass, problems, count, true));
    if (pass.jobs == 0) return TW_OK;
    TWI_TRY(twi_check_can_time(request, options));
    TWI_TRY(run_pass(&pass, problems, count, false));
    if (pass.unfinished > 0 && !(options->flags & TWI_FROM_SCRATCH)) {
        pass.outline.retries_disturbed = false;
        pass.jobs = pass.unfinished;
        pass.jobs_done = 0;
        pass.outline.progress.fraction = 1;
        TWI_TRY(run_pass(&pass, problems, count, false));
    }
    return pass.trouble == TW_OK ? TW_OK : twi_fail(pass.trouble, "%s", pass.why.text);
}

tw_status tw_tune(tw_device *device, const tw_problem *const *problems, size_t count, const tw_plan_options *options) {
    if (count > 0 && !problems) return twi_fail_null("problems");
    for (size_t i = 0; i < count; i++)
        if (!problems[i]) return twi_fail(TW_ERROR_ARGUMENT, "problem %zu is null", i + 1);
    tw_plan_options ours;
    twi_request request;
    TWI_TRY(twi_read_options(device, options, &ours, &request));
    if (ours.tuning == TW_TUNING_FROZEN || ours.tuning == TW_TUNING_MODEL)
        return twi_fail(TW_ERROR_UNSUPPORTED, "nothing is timed when TW_TUNE, or the options' tuning, is %s",
                        ours.tuning == TW_TUNING_FROZEN ? "frozen" : "the cost model");
    if (request.instance)
        return twi_fail(TW_ERROR_ARGUMENT, "tuning chooses the instance, so the options cannot name one");
    memcpy(request.target.figures, device->target.figures, sizeof request.target.figures); /* it searches */
    const tw_status status = twi_tune_problems(&request, &ours, problems, count, true);
    const tw_progress done = {
        .struct_size = sizeof done, .problem_index = count - 1, .problem_count = count, .fraction = 1};
    if (status == TW_OK && count > 0 && ours.progress) ours.progress(&done, ours.user_data);
    return status;
}
