/* How good the picks of the cost model, the tuner and a ranged plan are, against an exhaustive search. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tuning.h"

enum { LEADERS = 2, RANGE_SAMPLES = 8 };

/* Distinct candidates, to be timed again. */
typedef struct field {
    tw_plan *plans[MAX_RACERS];
    int count;
} field;

static tw_ranking *rank(tw_device *device, const tw_problem *problem, tw_plan_options options, double *seconds) {
    options.struct_size = sizeof options;
    tw_ranking *ranking;
    const double started = now_seconds();
    must(tw_rank(device, problem, &options, &ranking));
    if (seconds) *seconds = now_seconds() - started;
    return ranking;
}

/* Returns the candidate's place in the field. */
static int enter(field *f, tw_device *device, const tw_problem *problem, const tw_ranking *ranking, size_t index) {
    tw_candidate candidate = {.struct_size = sizeof candidate};
    must(tw_ranking_get(ranking, index, &candidate));
    for (int i = 0; i < f->count; i++)
        if (tw_plan_instance(f->plans[i]) == candidate.instance &&
            strcmp(tw_plan_choice(f->plans[i]), candidate.choice) == 0)
            return i;
    const tw_plan_options options = {
        .struct_size = sizeof options, .instance = tw_instance_name(candidate.instance), .choice = candidate.choice};
    must(tw_plan_create(device, problem, &options, &f->plans[f->count]));
    return f->count++;
}

/* Enters the winner and the runner-up of an exhaustive search, and returns how long that took. */
static double enter_leaders(field *f, tw_device *device, const tw_problem *problem) {
    double seconds;
    tw_ranking *all =
        rank(device, problem, (tw_plan_options){.tuning = TW_TUNING_ON, .flags = TW_PLAN_EXHAUSTIVE}, &seconds);
    for (size_t i = 0; i < LEADERS && i < tw_ranking_count(all); i++) enter(f, device, problem, all, i);
    tw_ranking_destroy(all);
    return seconds;
}

static double least(const double *values, int count) {
    double found = INFINITY;
    for (int i = 0; i < count; i++) found = fmin(found, values[i]);
    return found;
}

static tw_problem_info describe(const tw_problem *problem, char text[TEXT_BYTES]) {
    tw_problem_info info = {.struct_size = sizeof info};
    must(tw_problem_get_info(problem, &info));
    tw_problem_format(problem, text, TEXT_BYTES);
    return info;
}

/* The time by which a budget was overrun, in runs of the problem. */
static double overrun(tw_device *device, const tw_problem *problem, double budget, double run_seconds) {
    must(tw_cache_clear(NULL));
    double seconds;
    tw_ranking_destroy(
        rank(device, problem, (tw_plan_options){.tuning = TW_TUNING_ON, .budget_seconds = budget}, &seconds));
    return fmax(0, seconds - budget) / run_seconds;
}

void measure_picks(tw_device *device, const tw_workload *workload) {
    tally model = {0}, tuned = {0};
    double tuning_seconds = 0, exhaustive_seconds = 0, worst_overrun = 0;
    int overruns = 0;
    puts("   best µs  model  tuned  tuning ms  exhaustive ms  overrun  problem");
    for (size_t i = 0; i < tw_workload_count(workload); i++) {
        const tw_problem *problem = tw_workload_problems(workload)[i];
        char text[TEXT_BYTES];
        if (describe(problem, text).range_longest) continue;
        must(tw_cache_clear(NULL));
        field f = {0};
        double quick, times[MAX_RACERS];
        tw_ranking *estimated = rank(device, problem, (tw_plan_options){.tuning = TW_TUNING_MODEL}, NULL);
        tw_ranking *timed = rank(device, problem, (tw_plan_options){.tuning = TW_TUNING_ON}, &quick);
        const int by_model = enter(&f, device, problem, estimated, 0), by_time = enter(&f, device, problem, timed, 0);
        const double full = enter_leaders(&f, device, problem);
        track t;
        track_open(&t, device, problem);
        track_race(&t, f.plans, f.count, NULL, times);
        track_close(&t);
        const double best = least(times, f.count), over = overrun(device, problem, 0.6 * quick, times[by_model]);
        tally_add(&model, best / times[by_model]);
        tally_add(&tuned, best / times[by_time]);
        tuning_seconds += quick;
        exhaustive_seconds += full;
        worst_overrun = fmax(worst_overrun, over);
        overruns += over > 1;
        printf("%10.1f %6.2f %6.2f %10.1f %14.1f %8.1f  %s\n", 1e6 * best, best / times[by_model],
               best / times[by_time], 1e3 * quick, 1e3 * full, over, text);
        while (f.count > 0) tw_plan_destroy(f.plans[--f.count]);
        tw_ranking_destroy(estimated);
        tw_ranking_destroy(timed);
    }
    tally_print("The cost model's pick, of the best", &model);
    tally_print("The tuned pick, of the best", &tuned);
    printf("Tuning took %.2f s, %.3f of the exhaustive search's time\n", tuning_seconds,
           tuning_seconds / exhaustive_seconds);
    printf("A budget was overrun by at most %.1f runs, and by more than one in %d cases\n", worst_overrun, overruns);
}

static tw_problem *at_length(const char *text, int64_t length) {
    const char *dots = strstr(text, ".."), *start = dots;
    while (start[-1] != '=') start--;
    char fixed[TEXT_BYTES];
    snprintf(fixed, sizeof fixed, "%.*s%lld%s", (int)(start - text), text, (long long)length,
             dots + strcspn(dots, " "));
    tw_problem *problem;
    must(tw_problem_parse(fixed, &problem));
    return problem;
}

/* The lengths are spread evenly on a log scale, and odd, which no bucket's but the first is. */
static void measure_range(tw_device *device, const tw_problem *ranged, tally *shares) {
    char text[TEXT_BYTES];
    const tw_problem_info info = describe(ranged, text);
    tw_plan *plan;
    must(tw_plan_create(device, ranged, &(tw_plan_options){sizeof(tw_plan_options), .tuning = TW_TUNING_ON}, &plan));
    for (int sample = 0; sample < RANGE_SAMPLES; sample++) {
        const double low = fmax(2, (double)info.range_shortest), high = (double)info.range_longest;
        const int64_t length = (int64_t)(low * pow(high / low, (sample + 0.7) / RANGE_SAMPLES)) | 1;
        if (length >= info.range_longest) continue;
        tw_problem *problem = at_length(text, length);
        field f = {0};
        enter_leaders(&f, device, problem);
        f.plans[f.count] = plan;
        double times[MAX_RACERS];
        track t;
        track_open(&t, device, problem);
        track_race(&t, f.plans, f.count + 1, &length, times);
        track_close(&t);
        const double best = least(times, f.count + 1);
        tally_add(shares, best / times[f.count]);
        printf("%10.1f %6.2f  at %lld of %s\n", 1e6 * best, best / times[f.count], (long long)length, text);
        while (f.count > 0) tw_plan_destroy(f.plans[--f.count]);
        tw_problem_destroy(problem);
    }
    tw_plan_destroy(plan);
}

void measure_ranges(tw_device *device, const tw_workload *workload) {
    tally shares = {0};
    puts("   best µs ranged");
    for (size_t i = 0; i < tw_workload_count(workload); i++) {
        char text[TEXT_BYTES];
        const tw_problem *problem = tw_workload_problems(workload)[i];
        if (describe(problem, text).range_longest) measure_range(device, problem, &shares);
    }
    tally_print("A ranged plan at untimed lengths, of the best", &shares);
}
