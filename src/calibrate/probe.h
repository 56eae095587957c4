/* A probe is a problem whose time depends on one figure, run by the instance that the shipped figures pick. */
#ifndef TWI_CALIBRATE_PROBE_H
#define TWI_CALIBRATE_PROBE_H

#include "rank/rank.h"

/* Each figure has a probe. One more is the latency's loop without its misses. */
enum { TWI_WARM_LOADS = TWI_FIGURES, TWI_PROBES };

typedef struct twi_reading {
    double seconds; /* of one run; 0 if there is nothing to run */
    double work;    /* its bytes, operations, loads or threads; for a unit's figure, one unit's share */
    bool steady;    /* few of the runs were held up */
} twi_reading;

/* The device must be current. */
tw_status twi_run_probe(const twi_request *request, int id, twi_reading *reading);

#endif
