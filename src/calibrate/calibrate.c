/* tw_calibrate: runs all the probes in turn, again and again, until each has given the same reading twice. */
#include <math.h>
#include <tilewright/calibrate.h>

#include "base/process.h"
#include "cache/figures.h"
#include "calibrate/probe.h"
#include "plan/tuning.h"

enum { MOST_PASSES = 12 };

static const double LIMIT_SECONDS = 45;
static const double AGREEING_RATIO = 1.15;
static const double CLEAR_RATIO = 1.25; /* a time says nothing unless it is this far above its baseline */

/* One probe's readings: the fastest of all, and the two fastest steady ones. */
typedef struct history {
    twi_reading fastest, first, second;
} history;

static double pace(twi_reading reading) { return reading.seconds > 0 ? reading.seconds / reading.work : INFINITY; }

static void remember(history *h, twi_reading reading) {
    if (pace(reading) < pace(h->fastest)) h->fastest = reading;
    if (!reading.steady || pace(reading) >= pace(h->second)) return;
    const bool leads = pace(reading) < pace(h->first);
    h->second = leads ? h->first : reading;
    if (leads) h->first = reading;
}

static bool is_settled(const history *h) {
    return h->fastest.seconds == 0 || (h->second.seconds > 0 && pace(h->second) <= AGREEING_RATIO * pace(h->first));
}

static twi_reading result_of(const history *h) { return is_settled(h) ? h->first : h->fastest; }

/* The time for a unit of work, launch aside; 0 if it was not measured. */
static double net_pace(const history histories[TWI_PROBES], int probe) {
    const twi_reading own = result_of(&histories[probe]);
    const double launch = result_of(&histories[TWI_LAUNCH_SECONDS]).seconds;
    return own.seconds > CLEAR_RATIO * launch ? (own.seconds - launch) / own.work : 0;
}

static double figure_of(const history histories[TWI_PROBES], twi_figure figure) {
    const double own = net_pace(histories, figure), warm = net_pace(histories, TWI_WARM_LOADS);
    if (figure == TWI_LAUNCH_SECONDS) return result_of(&histories[figure]).seconds;
    if (figure == TWI_LATENCY_SECONDS) return own > CLEAR_RATIO * warm ? own - warm : 0;
    return figure == TWI_THREAD_SECONDS || own == 0 ? own : 1 / own;
}

static const char INCREDIBLE[] = "is too far from that of any real device", UNSTEADY[] = "did not hold steady";

static const char *fault_of(const tw_device *device, const history histories[TWI_PROBES], twi_figure figure) {
    const double value = figure_of(histories, figure);
    if (value > 0 && !twi_is_credible(device, figure, value)) return INCREDIBLE;
    const bool has_baseline = figure != TWI_LATENCY_SECONDS || is_settled(&histories[TWI_WARM_LOADS]);
    return is_settled(&histories[figure]) && has_baseline ? NULL : UNSTEADY;
}

/* Settled probes run again too: what disturbs a short run visibly may have slowed every long one alike. */
static tw_status run_passes(const twi_request *request, history histories[TWI_PROBES]) {
    TWI_ENTER(request->device);
    const double start = twi_now_seconds();
    for (int passes = 1; passes <= MOST_PASSES; passes++) {
        for (int probe = 0; probe < TWI_PROBES; probe++) {
            if (request->target.figures[probe == TWI_WARM_LOADS ? TWI_LATENCY_SECONDS : probe] == 0) continue;
            twi_reading reading;
            TWI_TRY(twi_run_probe(request, probe, &reading));
            remember(&histories[probe], reading);
        }
        bool unsteady = false, hopeless = (twi_now_seconds() - start) * (passes + 1) / passes > LIMIT_SECONDS;
        for (twi_figure f = 0; f < TWI_FIGURES; f++) {
            unsteady |= fault_of(request->device, histories, f) == UNSTEADY;
            hopeless |= fault_of(request->device, histories, f) == INCREDIBLE;
        }
        if (!unsteady || hopeless) break;
    }
    return TW_OK;
}

tw_status tw_calibrate(tw_device *device, tw_figure_visitor visitor, void *user_data) {
    tw_plan_options options;
    twi_request request;
    TWI_TRY(twi_read_options(device, &(tw_plan_options){sizeof options, .tuning = TW_TUNING_ON}, &options, &request));
    if (options.tuning == TW_TUNING_FROZEN)
        return twi_fail(TW_ERROR_UNSUPPORTED, "nothing is timed when TW_TUNE is frozen");
    TWI_TRY(twi_check_can_time(&request, &options));
    history histories[TWI_PROBES] = {0};
    TWI_TRY(run_passes(&request, histories));

    double figures[TWI_FIGURES];
    tw_figure faulty = {0};
    for (twi_figure f = 0; f < TWI_FIGURES; f++) {
        figures[f] = figure_of(histories, f);
        const tw_figure figure = {.struct_size = sizeof figure,
                                  .name = twi_figure_names[f],
                                  .value = figures[f] > 0 ? figures[f] : device->target.figures[f],
                                  .shipped = device->target.figures[f],
                                  .measured = figures[f] > 0,
                                  .fault = fault_of(device, histories, f)};
        if (figure.fault && faulty.fault != INCREDIBLE) faulty = figure;
        if (visitor && figure.shipped > 0) visitor(&figure, user_data);
    }
    if (!faulty.fault) return twi_store_figures(device, figures);
    return twi_fail(TW_ERROR_UNSUPPORTED, "%s %s, so nothing was stored; calibrate while nothing else uses %s",
                    faulty.name, faulty.fault, device->id);
}
