/* Finding the fastest candidate by timing as few as it can. */
#ifndef TWI_TUNE_SEARCH_H
#define TWI_TUNE_SEARCH_H

#include "launch/recipe.h"

enum { TWI_MAX_SAMPLES = 8 };

typedef struct twi_trial {
    twi_candidate candidate;
    char choice[TWI_CHOICE_TEXT_BYTES];
    double seconds;      /* for one run; 0 until it is timed */
    bool is_rough;       /* the time was disturbed: it is shown, but decides nothing */
    int earlier_samples; /* that the cache has */
    twi_reason fault;    /* empty unless it was dropped */
    tw_status failure;   /* that dropped it in this search */

    bool must_try;   /* whatever the cost model thinks of it */
    bool is_settled; /* by an earlier search: it is not timed again */

    twi_recipe *recipe;
    int fresh_count;
    double fresh[TWI_MAX_SAMPLES]; /* this search's samples, rising */
} twi_trial;

typedef struct twi_search {
    twi_trial *trials; /* in the order to try them */
    size_t count;
    uint64_t build;                 /* the identity of the device's instances, from before the trials were listed */
    const tw_plan_options *options; /* its stream, flags and callback */
    double deadline;                /* after which nothing starts, on twi_now_seconds's clock */
    double share_ends;              /* after which only a first run does */
    tw_progress progress;           /* with the problem's index, and the fraction done before this search */
    double share;                   /* of all the work */
    bool retries_disturbed;         /* even a problem whose timing was disturbed earlier in this process */
    bool finished;
    bool disturbed; /* by other work on the device; then it is not finished */
} twi_search;

#define twi_fail_cancelled() twi_fail(TW_ERROR_CANCELLED, "the progress callback stopped the tuning")

/* Every candidate as an untimed trial, in the cost model's order. The caller frees `search->trials`. */
tw_status twi_list_trials(const twi_request *request, const twi_folded *folded, twi_search *search);

/* Running out of time is no error: the search is left unfinished. Whatever it returns, the trials keep their times. */
tw_status twi_run_search(const twi_request *request, const tw_problem *problem, const twi_folded *folded,
                         twi_search *search);

/* The first that is not faulty, in the cost model's order; or null. */
twi_trial *twi_model_pick(const twi_search *search);

/* Sorts them: timed ones by their times, then untimed ones by the model, then faulty ones. */
void twi_sort_trials(twi_search *search);

#endif
