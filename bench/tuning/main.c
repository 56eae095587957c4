#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tuning.h"

static const char usage[] = "usage: bench_tuning DEVICE WORKLOAD [calibrate | picks | ranges | planning | running]...\n"
                            "       bench_tuning DEVICE WORKLOAD restart\n"
                            "restart reads your tuning cache; the others use a temporary one.\n";

static void calibrate(tw_device *device, const tw_workload *workload) {
    (void)workload;
    must(tw_calibrate(device, NULL, NULL));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static const struct measure {
    const char *name;
    void (*run)(tw_device *device, const tw_workload *workload);
} measures[] = {{"calibrate", calibrate},
                {"picks", measure_picks},
                {"ranges", measure_ranges},
                {"planning", measure_planning},
                {"running", measure_running}};

void must(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "bench_tuning: %s\n", tw_last_error());
    exit(1);
}

double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int rising(const void *left, const void *right) {
    const double x = *(const double *)left, y = *(const double *)right;
    return (x > y) - (x < y);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, rising);
    return values[count / 2];
}

void tally_add(tally *t, double value) {
    t->log_sum += log(value);
    t->least = t->count ? fmin(t->least, value) : value;
    t->most = t->count ? fmax(t->most, value) : value;
    t->count++;
}

void tally_print(const char *label, const tally *t) {
    if (t->count == 0) return;
    printf("%-46s %7.3f   from %.2f to %.2f, %d cases\n", label, exp(t->log_sum / t->count), t->least, t->most,
           t->count);
}

static const struct measure *find_measure(const char *name) {
    for (size_t i = 0; i < sizeof measures / sizeof *measures; i++)
        if (strcmp(name, measures[i].name) == 0) return &measures[i];
    return NULL;
}

static void plan_all(tw_device *device, const tw_workload *workload, double started) {
    const size_t count = tw_workload_count(workload);
    for (size_t i = 0; i < count; i++) {
        tw_plan *plan;
        must(tw_plan_create(device, tw_workload_problems(workload)[i], NULL, &plan));
        tw_plan_destroy(plan);
    }
    printf("Opened the device and planned %zu problems in %.1f ms\n", count, 1e3 * (now_seconds() - started));
}

int main(int argc, char **argv) {
    const double started = now_seconds();
    const bool restart = argc == 4 && strcmp(argv[3], "restart") == 0;
    bool valid = argc >= 4;
    for (int i = 3; i < argc && !restart; i++) valid &= find_measure(argv[i]) != NULL;
    char cache[] = "/tmp/tilewright-bench-XXXXXX";
    if (!valid || (!restart && !mkdtemp(cache))) {
        fputs(valid ? "bench_tuning: cannot make a folder in /tmp\n" : usage, stderr);
        return 2;
    }
    tw_device *device;
    tw_workload *workload;
    must(tw_device_open(argv[1], &device));
    must(tw_workload_load(argv[2], TW_F32, &workload));
    if (restart) {
        plan_all(device, workload, started);
    } else {
        setvbuf(stdout, NULL, _IOLBF, 0);
        setenv("TW_CACHE_DIR", cache, 1);
        unsetenv("TW_SITE_CACHE_DIR");
        for (int i = 3; i < argc; i++) find_measure(argv[i])->run(device, workload);
        nftw(cache, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
    tw_workload_destroy(workload);
    tw_device_close(device);
    return 0;
}
