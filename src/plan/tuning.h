/* When and for how long to time: the tuning mode and the budget. */
#ifndef TWI_PLAN_TUNING_H
#define TWI_PLAN_TUNING_H

#include "cache/trials.h"

/* twi_read_request, with `options->tuning` settled by the environment: it is never TW_TUNING_DEFAULT.
 * The figures are the calibrated ones, except when frozen or searching. They decide which choices a family offers, and
 * a record must name only those that every machine of the model can find again. */
tw_status twi_read_options(tw_device *device, const tw_plan_options *given, tw_plan_options *options,
                           twi_request *request);

/* Refuses a stand-in device, or a stream that is being captured. */
tw_status twi_check_can_time(const twi_request *request, const tw_plan_options *options);

/* A search with the options' budget, starting now, for the whole of the progress bar. */
twi_search twi_begin_search(const tw_plan_options *options);

/* Lists a problem's trials with what the cache knows, times them if `may_time`, and remembers the result. The caller
 * frees `search->trials`, even after a failure. */
tw_status twi_search_problem(const twi_request *request, const tw_problem *problem, bool may_time, twi_search *search);

/* Unless it `retries_disturbed`, it leaves problems whose timing was disturbed earlier in this process. */
tw_status twi_tune_problems(const twi_request *request, const tw_plan_options *options,
                            const tw_problem *const *problems, size_t count, bool retries_disturbed);

#endif
