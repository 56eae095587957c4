/* A search has two stages. Screening takes each candidate that could still win, checks it and times it once. Refinement
 * times the closest few again and again in turn, so that a drifting clock or a noisy neighbour favours none. */
#include "tune/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/process.h"
#include "tune/checker.h"
#include "tune/contention.h"
#include "tune/noise.h"
#include "tune/stopwatch.h"

enum { ALWAYS_TRIED = 4, ROUNDS = 4, EXHAUSTIVE_ROUNDS = 6, SLOW_ROUNDS = 2 };
enum { ATTEMPTS = 4 }; /* at a sample that other work leaves alone */
/* Screening ends when this many candidates in a row have gained nothing. A GPU has more that tie, and is quicker. */
enum { CPU_PATIENCE = 12, GPU_PATIENCE = 32 };

static const int most_finalists[ROUNDS] = {4, 3, 2, 2};

static const double model_margin = 1.15; /* how far behind an optimistic estimate may be, and still be tried */
static const double final_margin = 0.12; /* how far behind a finalist may start; it narrows with each round */
static const double least_gain = 0.01;
static const double warm_up_seconds = 5e-3; /* for the device's clock to rise */
static const double steady_seconds = 2e-3;  /* a first run this long is not spoilt by being the first */
static const double slow_seconds = 50e-3;
static const double heartbeat_seconds = 0.1; /* between calls of the progress callback, in long work */
static const double busy_share = 0.25;     /* of a search, lost to other work, beyond which threads cannot be judged */
static const double screening_share = 0.8; /* of the progress bar */
static const double release_share = 0.5;   /* of the time that making the buffers took, to be kept for freeing them */

typedef struct searcher {
    const twi_request *request;
    const twi_folded *folded;
    twi_search *search;
    twi_testbed *bed;
    twi_checker checker;
    twi_stopwatch watch;
    bool exhaustive, is_warm, is_cancelled;
    double reported_at, fraction; /* of the last call of the progress callback */
    double fill_deadline;         /* while the buffers are being made */
    double deadline;              /* the search's, less the time to free the buffers */
    double screening_overhead;    /* the most that screening took beyond its run: loading, resetting and checking */
} searcher;

static bool is_timed(const twi_trial *trial) { return trial->seconds > 0 && !trial->fault.text[0]; }

static double best_seconds(const twi_search *search) {
    double best = INFINITY;
    for (size_t i = 0; i < search->count; i++)
        if (is_timed(&search->trials[i])) best = fmin(best, search->trials[i].seconds);
    return best;
}

/* The least that any timed candidate took, as a multiple of its estimate. Until one of `family` has been timed, its own
 * model may be right where the others' are not. */
static double optimism(const twi_search *search, const twi_family *family) {
    double least = INFINITY;
    bool is_known = false;
    for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
        if (!is_timed(trial)) continue;
        least = fmin(least, trial->seconds / trial->candidate.seconds);
        is_known |= trial->candidate.instance->family == family;
    }
    return is_known ? least : fmin(least, 1);
}

/* The first candidate needs only to start in time, since nothing is known of how long it takes. */
static bool out_of_time(const searcher *s, double expected) {
    const double now = twi_now_seconds();
    return s->is_warm ? now + expected > s->deadline || now > s->search->share_ends : now > s->deadline;
}

/* `trial` may be null. */
static tw_status report(searcher *s, const twi_trial *trial, double fraction) {
    const twi_search *search = s->search;
    if (!search->options->progress) return TW_OK;
    tw_progress progress = search->progress;
    progress.fraction += search->share * fraction;
    if (trial) {
        progress.instance = trial->candidate.instance;
        progress.choice = trial->choice;
        progress.fault = trial->fault.text[0] ? trial->fault.text : NULL;
        progress.seconds = progress.fault ? 0 : trial->seconds;
    }
    s->is_cancelled = !search->options->progress(&progress, search->options->user_data);
    s->reported_at = twi_now_seconds();
    s->fraction = fraction;
    return s->is_cancelled ? twi_fail_cancelled() : TW_OK;
}

static tw_status heartbeat(void *context) {
    searcher *s = context;
    const double now = twi_now_seconds();
    if (now > s->fill_deadline) return twi_fail(TW_ERROR_CANCELLED, "the time ran out");
    return now < s->reported_at + heartbeat_seconds ? TW_OK : report(s, NULL, s->fraction);
}

static tw_status make_ready(searcher *s, twi_trial *trial) {
    TWI_TRY(twi_testbed_reserve(s->bed, trial->candidate.workspace_bytes));
    return trial->recipe ? TW_OK : twi_recipe_create(s->request, s->folded, &trial->candidate, &trial->recipe);
}

/* Takes the stopwatch's last time. If it was disturbed, it serves only for want of another. */
static void keep_time(searcher *s, twi_trial *trial, double seconds) {
    if (!s->watch.was_preempted) {
        twi_add_sample(trial, seconds);
        return;
    }
    s->search->disturbed = true;
    if (trial->seconds > 0 && !(trial->is_rough && seconds < trial->seconds)) return;
    trial->seconds = seconds;
    trial->is_rough = true;
}

static tw_status take_sample(searcher *s, twi_trial *trial, double expected) {
    for (int attempt = 1;; attempt++) {
        double seconds;
        TWI_TRY(heartbeat(s));
        TWI_TRY(twi_time_batch(&s->watch, trial->recipe, expected, &seconds));
        const bool may_repeat = attempt < ATTEMPTS && seconds < slow_seconds && twi_now_seconds() < s->deadline;
        if (s->watch.was_preempted && may_repeat) continue;
        keep_time(s, trial, seconds);
        return TW_OK;
    }
}

static tw_status screen(searcher *s, twi_trial *trial) {
    const double called = twi_now_seconds();
    TWI_TRY(make_ready(s, trial));
    TWI_TRY(twi_checker_prepare(&s->checker));
    const double started = twi_now_seconds();
    double seconds;
    TWI_TRY(twi_time_first_run(&s->watch, trial->recipe, &seconds));
    TWI_TRY(twi_checker_compare(&s->checker));
    if (s->is_warm) s->screening_overhead = fmax(s->screening_overhead, twi_now_seconds() - called - seconds);
    while (!s->is_warm && twi_now_seconds() < fmin(started + warm_up_seconds, s->deadline))
        TWI_TRY(twi_time_batch(&s->watch, trial->recipe, seconds, &seconds));
    s->is_warm = true;
    if ((seconds < steady_seconds || s->watch.was_preempted) && twi_now_seconds() < s->deadline)
        return take_sample(s, trial, fmin(seconds, best_seconds(s->search)));
    keep_time(s, trial, seconds);
    return TW_OK;
}

static tw_status refine(searcher *s, twi_trial *trial) {
    TWI_TRY(make_ready(s, trial));
    return take_sample(s, trial, trial->seconds);
}

/* A candidate's failure drops it. It ends the search only if the device itself has failed. */
static tw_status conclude(searcher *s, twi_trial *trial, tw_status status, double fraction) {
    if (status == TW_ERROR_CANCELLED) return status;
    if (status != TW_OK) {
        twi_set_reason(&trial->fault, "%s", tw_last_error());
        TWI_TRY(s->bed->device->backend->synchronize(s->bed->stream));
        trial->failure = status;
    }
    return report(s, trial, fraction);
}

/* Each family has its own cost model, so one may be wrong about all its candidates alike. */
static bool leads_its_family(const twi_search *search, size_t index) {
    const twi_family *family = search->trials[index].candidate.instance->family;
    int ahead = 0;
    for (size_t i = 0; i < index && ahead < ALWAYS_TRIED; i++)
        ahead += search->trials[i].candidate.instance->family == family;
    return ahead < ALWAYS_TRIED;
}

static bool could_win(const searcher *s, size_t index, int fruitless) {
    const twi_trial *trial = &s->search->trials[index];
    if (trial->is_settled || trial->seconds > 0 || trial->fault.text[0]) return false;
    if (s->exhaustive || trial->must_try || index < ALWAYS_TRIED) return true;
    const double best = best_seconds(s->search);
    if (isinf(best)) return true;
    const bool is_patient = fruitless < (s->request->device->kind == TWI_CPU ? CPU_PATIENCE : GPU_PATIENCE);
    return (is_patient || leads_its_family(s->search, index)) &&
           trial->candidate.seconds * optimism(s->search, trial->candidate.instance->family) < best * model_margin;
}

static tw_status screen_all(searcher *s, bool *finished) {
    twi_search *search = s->search;
    int fruitless = 0;
    for (size_t i = 0; i < search->count; i++) {
        if (!could_win(s, i, fruitless)) continue;
        twi_trial *trial = &search->trials[i];
        const double best = best_seconds(search);
        if (out_of_time(s, s->screening_overhead + (isinf(best) ? 0 : best))) return TW_OK;
        TWI_TRY(conclude(s, trial, screen(s, trial), screening_share * (double)(i + 1) / (double)search->count));
        fruitless = best_seconds(search) < best * (1 - least_gain) ? 0 : fruitless + 1;
    }
    *finished = true;
    return TW_OK;
}

/* The slowest time that stays in this round. */
static double cut_off(const searcher *s, int round) {
    const twi_search *search = s->search;
    const double best = best_seconds(search);
    if (s->exhaustive) return INFINITY;
    double last = best;
    for (int place = 1; place < most_finalists[round - 1]; place++) {
        double next = INFINITY;
        for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++)
            if (is_timed(trial) && trial->seconds > last) next = fmin(next, trial->seconds);
        if (next > best * (1 + final_margin / round)) break;
        last = next;
    }
    return last;
}

twi_trial *twi_model_pick(const twi_search *search) {
    twi_trial *pick = NULL;
    for (twi_trial *trial = search->trials; trial < search->trials + search->count; trial++)
        if (!trial->fault.text[0] && (!pick || trial->candidate.order < pick->candidate.order)) pick = trial;
    return pick;
}

/* Whether the cost model's pick leads, or is clearly beaten. */
static bool is_decided(const twi_search *search, const twi_trial *pick) {
    if (!pick || pick->seconds <= best_seconds(search)) return true;
    for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++)
        if (is_timed(trial) && twi_clearly_beats(trial, pick)) return true;
    return false;
}

/* The cost model's pick runs in every round, since the winner is judged against it. */
static tw_status refine_all(searcher *s) {
    twi_search *search = s->search;
    const int usual_rounds = s->exhaustive ? EXHAUSTIVE_ROUNDS : ROUNDS;
    const int rounds = best_seconds(search) < slow_seconds ? usual_rounds : SLOW_ROUNDS;
    for (int round = 1; round <= rounds; round++) {
        const double limit = cut_off(s, round);
        const twi_trial *pick = twi_model_pick(search);
        const bool has_enough = round > (rounds == SLOW_ROUNDS ? 1 : 2);
        if (has_enough && limit == best_seconds(search) && is_decided(search, pick)) break;
        for (twi_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
            const bool stays = trial == pick || (round == 1 && trial == search->trials); /* the first ran cold */
            const bool is_clear = trial->seconds > slow_seconds && trial->seconds > 2 * best_seconds(search) &&
                                  (trial != pick || round > 1);
            if (!is_timed(trial) || trial->is_settled || is_clear || (trial->seconds > limit && !stays)) continue;
            if (out_of_time(s, trial->seconds)) return TW_OK;
            TWI_TRY(conclude(s, trial, refine(s, trial), screening_share + (1 - screening_share) * round / rounds));
        }
    }
    search->finished = true;
    return TW_OK;
}

static tw_status screen_and_refine(searcher *s, const tw_problem *problem) {
    const tw_plan_options *options = s->search->options;
    const double started = twi_now_seconds(), left = s->search->deadline - started;
    s->reported_at = started;
    s->fill_deadline = started + left / (1 + release_share);
    const tw_status status =
        twi_testbed_create(s->request, problem, options->stream, true, (twi_heartbeat){heartbeat, s}, &s->bed);
    if (status != TW_OK) return status == TW_ERROR_CANCELLED && !s->is_cancelled ? TW_OK : status;
    s->fill_deadline = INFINITY;
    s->deadline = s->search->deadline - release_share * (twi_now_seconds() - started);
    TWI_TRY(twi_checker_init(&s->checker, s->bed, options->flags & TW_PLAN_VERIFY ? TWI_FULL_CHECK : TWI_SPOT_CHECK));
    TWI_TRY(twi_stopwatch_init(&s->watch, s->request, s->bed));
    bool all_screened = false;
    TWI_TRY(screen_all(s, &all_screened));
    return all_screened ? refine_all(s) : TW_OK;
}

/* On a busy machine, even the samples that seemed undisturbed are the lucky ones. */
static void judge_samples(const searcher *s, double started, twi_contention before) {
    twi_search *search = s->search;
    const bool was_busy = s->request->target.units > 1 &&
                          twi_seconds_lost(s->request, before) > busy_share * (twi_now_seconds() - started);
    const bool distrusts_all = was_busy || twi_is_unsteady(search) || twi_lacks_threads(s->request);
    for (twi_trial *trial = search->trials; distrusts_all && trial < search->trials + search->count; trial++) {
        trial->is_rough |= trial->fresh_count > 0;
        search->disturbed |= trial->is_rough;
    }
    search->finished &= !search->disturbed;
}

tw_status twi_run_search(const twi_request *request, const tw_problem *problem, const twi_folded *folded,
                         twi_search *search) {
    search->finished = true;
    for (size_t i = 0; i < search->count; i++) search->finished &= search->trials[i].is_settled;
    if (search->finished) return TW_OK;
    searcher s = {.request = request,
                  .folded = folded,
                  .search = search,
                  .exhaustive = search->options->flags & TW_PLAN_EXHAUSTIVE};
    TWI_ENTER(request->device);
    const double started = twi_now_seconds();
    const twi_contention before = twi_read_contention(request);
    const tw_status status = screen_and_refine(&s, problem);
    judge_samples(&s, started, before);
    for (size_t i = 0; i < search->count; i++) {
        free(search->trials[i].recipe);
        search->trials[i].recipe = NULL;
    }
    twi_stopwatch_release(&s.watch);
    twi_checker_release(&s.checker);
    twi_testbed_destroy(s.bed);
    return status;
}

tw_status twi_list_trials(const twi_request *request, const twi_folded *folded, twi_search *search) {
    twi_candidate *candidates;
    size_t count;
    TWI_TRY(twi_rank_all(request, folded, &candidates, &count));
    search->trials = calloc(count, sizeof *search->trials);
    search->count = search->trials ? count : 0;
    for (size_t i = 0; i < search->count; i++) {
        search->trials[i].candidate = candidates[i];
        search->trials[i].candidate.order = (unsigned)i;
        twi_format_choice(&candidates[i], search->trials[i].choice);
    }
    free(candidates);
    return search->trials ? TW_OK : twi_fail_memory();
}

static int by_standing(const void *left, const void *right) {
    const twi_trial *x = left, *y = right;
    const int x_class = x->fault.text[0] ? 2 : !is_timed(x), y_class = y->fault.text[0] ? 2 : !is_timed(y);
    if (x_class != y_class) return x_class - y_class;
    if (x_class == 0 && x->seconds != y->seconds) return x->seconds < y->seconds ? -1 : 1;
    return (x->candidate.order > y->candidate.order) - (x->candidate.order < y->candidate.order);
}

void twi_sort_trials(twi_search *search) { qsort(search->trials, search->count, sizeof *search->trials, by_standing); }
