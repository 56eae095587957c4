/* A search has two stages. The heats take each candidate that could still win, check it and time it once. The finals
 * time the closest few again and again in turn, so that a drifting clock or a noisy neighbour favours none. */
#include "tune/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/process.h"
#include "tune/checker.h"
#include "tune/contention.h"
#include "tune/noise.h"
#include "tune/stopwatch.h"

enum { ALWAYS_TRIED = 4, FINAL_ROUNDS = 4, EXHAUSTIVE_ROUNDS = 6, SLOW_FINAL_ROUNDS = 2 };
enum { ATTEMPTS = 4 }; /* at a sample that other work leaves alone */
/* The heats end when this many in a row have gained nothing. A GPU's are quicker, and it has more candidates that tie.
 */
enum { CPU_PATIENCE = 12, GPU_PATIENCE = 32 };

static const int most_finalists[FINAL_ROUNDS] = {4, 3, 2, 2};

static const double model_margin = 1.15; /* how far behind an optimistic estimate may be, and still be tried */
static const double final_margin = 0.12; /* how far behind a finalist may start; it narrows with each round */
static const double least_gain = 0.01;
static const double warm_up_seconds = 5e-3; /* for the device's clock to rise */
static const double steady_seconds = 2e-3;  /* a first run this long is not spoilt by being the first */
static const double slow_seconds = 50e-3;
static const double pulse_seconds = 0.1; /* between calls of the progress callback, in long work */
static const double busy_share = 0.25;   /* of a search, lost to other work, beyond which threads cannot be judged */
static const double heats_share = 0.8;   /* of the progress bar */
static const double release_share = 0.5; /* of the time that making the buffers took, to be kept for freeing them */

typedef struct racer {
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
    double heat_overhead;         /* the most that a heat took beyond its run: loading, resetting and checking */
} racer;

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

/* The first heat needs only to start in time, since nothing is known of how long it takes. */
static bool out_of_time(const racer *r, double expected) {
    const double now = twi_now_seconds();
    return r->is_warm ? now + expected > r->deadline || now > r->search->share_ends : now > r->deadline;
}

/* `trial` may be null. */
static tw_status report(racer *r, const twi_trial *trial, double fraction) {
    const twi_search *search = r->search;
    if (!search->options->progress) return TW_OK;
    tw_progress progress = search->progress;
    progress.fraction += search->share * fraction;
    if (trial) {
        progress.instance = trial->candidate.instance;
        progress.choice = trial->choice;
        progress.fault = trial->fault.text[0] ? trial->fault.text : NULL;
        progress.seconds = progress.fault ? 0 : trial->seconds;
    }
    r->is_cancelled = !search->options->progress(&progress, search->options->user_data);
    r->reported_at = twi_now_seconds();
    r->fraction = fraction;
    return r->is_cancelled ? twi_fail_cancelled() : TW_OK;
}

static tw_status pulse(void *context) {
    racer *r = context;
    const double now = twi_now_seconds();
    if (now > r->fill_deadline) return twi_fail(TW_ERROR_CANCELLED, "the time ran out");
    return now < r->reported_at + pulse_seconds ? TW_OK : report(r, NULL, r->fraction);
}

static tw_status make_ready(racer *r, twi_trial *trial) {
    TWI_TRY(twi_testbed_reserve(r->bed, trial->candidate.workspace_bytes));
    return trial->recipe ? TW_OK : twi_recipe_create(r->request, r->folded, &trial->candidate, &trial->recipe);
}

/* Takes the stopwatch's last time. If it was disturbed, it serves only for want of another. */
static void keep_time(racer *r, twi_trial *trial, double seconds) {
    if (!r->watch.was_preempted) {
        twi_add_sample(trial, seconds);
        return;
    }
    r->search->disturbed = true;
    if (trial->seconds > 0 && !(trial->is_rough && seconds < trial->seconds)) return;
    trial->seconds = seconds;
    trial->is_rough = true;
}

static tw_status take_sample(racer *r, twi_trial *trial, double expected) {
    for (int attempt = 1;; attempt++) {
        double seconds;
        TWI_TRY(pulse(r));
        TWI_TRY(twi_time_batch(&r->watch, trial->recipe, expected, &seconds));
        const bool may_repeat = attempt < ATTEMPTS && seconds < slow_seconds && twi_now_seconds() < r->deadline;
        if (r->watch.was_preempted && may_repeat) continue;
        keep_time(r, trial, seconds);
        return TW_OK;
    }
}

static tw_status run_heat(racer *r, twi_trial *trial) {
    const double called = twi_now_seconds();
    TWI_TRY(make_ready(r, trial));
    TWI_TRY(twi_checker_prepare(&r->checker));
    const double started = twi_now_seconds();
    double seconds;
    TWI_TRY(twi_time_first_run(&r->watch, trial->recipe, &seconds));
    TWI_TRY(twi_checker_compare(&r->checker));
    if (r->is_warm) r->heat_overhead = fmax(r->heat_overhead, twi_now_seconds() - called - seconds);
    while (!r->is_warm && twi_now_seconds() < fmin(started + warm_up_seconds, r->deadline))
        TWI_TRY(twi_time_batch(&r->watch, trial->recipe, seconds, &seconds));
    r->is_warm = true;
    if ((seconds < steady_seconds || r->watch.was_preempted) && twi_now_seconds() < r->deadline)
        return take_sample(r, trial, fmin(seconds, best_seconds(r->search)));
    keep_time(r, trial, seconds);
    return TW_OK;
}

static tw_status run_final(racer *r, twi_trial *trial) {
    TWI_TRY(make_ready(r, trial));
    return take_sample(r, trial, trial->seconds);
}

/* A candidate's failure drops it. It ends the search only if the device itself has failed. */
static tw_status conclude(racer *r, twi_trial *trial, tw_status status, double fraction) {
    if (status == TW_ERROR_CANCELLED) return status;
    if (status != TW_OK) {
        twi_set_reason(&trial->fault, "%s", tw_last_error());
        TWI_TRY(r->bed->device->backend->synchronize(r->bed->stream));
        trial->failure = status;
    }
    return report(r, trial, fraction);
}

/* Each family has its own cost model, so one may be wrong about all its candidates alike. */
static bool leads_its_family(const twi_search *search, size_t index) {
    const twi_family *family = search->trials[index].candidate.instance->family;
    int ahead = 0;
    for (size_t i = 0; i < index && ahead < ALWAYS_TRIED; i++)
        ahead += search->trials[i].candidate.instance->family == family;
    return ahead < ALWAYS_TRIED;
}

static bool could_win(const racer *r, size_t index, int fruitless) {
    const twi_trial *trial = &r->search->trials[index];
    if (trial->is_settled || trial->seconds > 0 || trial->fault.text[0]) return false;
    if (r->exhaustive || trial->must_try || index < ALWAYS_TRIED) return true;
    const double best = best_seconds(r->search);
    if (isinf(best)) return true;
    const bool is_patient = fruitless < (r->request->device->kind == TWI_CPU ? CPU_PATIENCE : GPU_PATIENCE);
    return (is_patient || leads_its_family(r->search, index)) &&
           trial->candidate.seconds * optimism(r->search, trial->candidate.instance->family) < best * model_margin;
}

static tw_status run_heats(racer *r, bool *finished) {
    twi_search *search = r->search;
    int fruitless = 0;
    for (size_t i = 0; i < search->count; i++) {
        if (!could_win(r, i, fruitless)) continue;
        twi_trial *trial = &search->trials[i];
        const double best = best_seconds(search);
        if (out_of_time(r, r->heat_overhead + (isinf(best) ? 0 : best))) return TW_OK;
        TWI_TRY(conclude(r, trial, run_heat(r, trial), heats_share * (double)(i + 1) / (double)search->count));
        fruitless = best_seconds(search) < best * (1 - least_gain) ? 0 : fruitless + 1;
    }
    *finished = true;
    return TW_OK;
}

/* The slowest time that stays in this round. */
static double cut_off(const racer *r, int round) {
    const twi_search *search = r->search;
    const double best = best_seconds(search);
    if (r->exhaustive) return INFINITY;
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
static tw_status run_finals(racer *r) {
    twi_search *search = r->search;
    const int usual_rounds = r->exhaustive ? EXHAUSTIVE_ROUNDS : FINAL_ROUNDS;
    const int rounds = best_seconds(search) < slow_seconds ? usual_rounds : SLOW_FINAL_ROUNDS;
    for (int round = 1; round <= rounds; round++) {
        const double limit = cut_off(r, round);
        const twi_trial *pick = twi_model_pick(search);
        const bool has_enough = round > (rounds == SLOW_FINAL_ROUNDS ? 1 : 2);
        if (has_enough && limit == best_seconds(search) && is_decided(search, pick)) break;
        for (twi_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
            const bool stays = trial == pick || (round == 1 && trial == search->trials); /* the first ran cold */
            const bool is_clear = trial->seconds > slow_seconds && trial->seconds > 2 * best_seconds(search) &&
                                  (trial != pick || round > 1);
            if (!is_timed(trial) || trial->is_settled || is_clear || (trial->seconds > limit && !stays)) continue;
            if (out_of_time(r, trial->seconds)) return TW_OK;
            TWI_TRY(conclude(r, trial, run_final(r, trial), heats_share + (1 - heats_share) * round / rounds));
        }
    }
    search->finished = true;
    return TW_OK;
}

static tw_status race(racer *r, const tw_problem *problem) {
    const tw_plan_options *options = r->search->options;
    const double started = twi_now_seconds(), left = r->search->deadline - started;
    r->reported_at = started;
    r->fill_deadline = started + left / (1 + release_share);
    const tw_status status =
        twi_testbed_create(r->request, problem, options->stream, true, (twi_pulse){pulse, r}, &r->bed);
    if (status != TW_OK) return status == TW_ERROR_CANCELLED && !r->is_cancelled ? TW_OK : status;
    r->fill_deadline = INFINITY;
    r->deadline = r->search->deadline - release_share * (twi_now_seconds() - started);
    TWI_TRY(twi_checker_init(&r->checker, r->bed, options->flags & TW_PLAN_VERIFY ? TWI_FULL_CHECK : TWI_SPOT_CHECK));
    TWI_TRY(twi_stopwatch_init(&r->watch, r->request, r->bed));
    bool heats_finished = false;
    TWI_TRY(run_heats(r, &heats_finished));
    return heats_finished ? run_finals(r) : TW_OK;
}

/* On a busy machine, even the samples that seemed undisturbed are the lucky ones. */
static void judge_samples(const racer *r, double started, twi_contention before) {
    twi_search *search = r->search;
    const bool was_busy = r->request->target.units > 1 &&
                          twi_seconds_lost(r->request, before) > busy_share * (twi_now_seconds() - started);
    const bool distrusts_all = was_busy || twi_is_unsteady(search) || twi_lacks_threads(r->request);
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
    racer r = {.request = request,
               .folded = folded,
               .search = search,
               .exhaustive = search->options->flags & TW_PLAN_EXHAUSTIVE};
    TWI_ENTER(request->device);
    const double started = twi_now_seconds();
    const twi_contention before = twi_read_contention(request);
    const tw_status status = race(&r, problem);
    judge_samples(&r, started, before);
    for (size_t i = 0; i < search->count; i++) {
        free(search->trials[i].recipe);
        search->trials[i].recipe = NULL;
    }
    twi_stopwatch_release(&r.watch);
    twi_checker_release(&r.checker);
    twi_testbed_destroy(r.bed);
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
