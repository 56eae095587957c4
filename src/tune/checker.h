/* Compares what a run left in a testbed's first E with the reference. */
#ifndef TWI_TUNE_CHECKER_H
#define TWI_TUNE_CHECKER_H

#include "tune/bounds.h"
#include "tune/testbed.h"

/* How much a check may cost. Beyond that, it looks at a sample of E's elements. */
typedef enum twi_effort {
    TWI_SPOT_CHECK, /* a few elements, for tuning */
    TWI_FULL_CHECK, /* for each of many candidates */
    TWI_DEEP_CHECK  /* for one plan */
} twi_effort;

typedef struct twi_checker {
    twi_testbed *bed;
    twi_bounds *samples;
    int64_t sample_count;
    char *copy; /* room for E's whole slot, if the effort allows: then every element and gap is looked at */
    bool checks_guards;
} twi_checker;

/* Free it with twi_checker_release, even after a failure. */
tw_status twi_checker_init(twi_checker *checker, twi_testbed *bed, twi_effort effort);
void twi_checker_release(twi_checker *checker);

/* Before the run, and after it. A difference is TW_ERROR_WRONG_RESULT. */
tw_status twi_checker_prepare(const twi_checker *checker);
tw_status twi_checker_compare(const twi_checker *checker);

#endif
