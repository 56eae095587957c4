/* Times runs of a recipe on a testbed. The device must be current. */
#ifndef TWI_TUNE_STOPWATCH_H
#define TWI_TUNE_STOPWATCH_H

#include "launch/recipe.h"
#include "tune/testbed.h"

typedef struct twi_stopwatch {
    const twi_request *request;
    twi_testbed *bed;
    bool was_preempted; /* other work took a core during the last timing */
    void *start, *stop;
    char *ballast; /* on a GPU: memory whose copying keeps it busy while short kernels are queued */
} twi_stopwatch;

/* Free it with twi_stopwatch_release, even after a failure. */
tw_status twi_stopwatch_init(twi_stopwatch *watch, const twi_request *request, twi_testbed *bed);
void twi_stopwatch_release(twi_stopwatch *watch);

/* One run, on the set that is checked. */
tw_status twi_time_first_run(twi_stopwatch *watch, const twi_recipe *recipe, double *seconds);

/* The mean of a batch of runs on rotating sets, long enough for the clock given that one takes about `expected`. */
tw_status twi_time_batch(twi_stopwatch *watch, const twi_recipe *recipe, double expected, double *seconds);

#endif
