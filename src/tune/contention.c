#include "tune/contention.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parallel.h"

/* Even an idle core takes a while to wake, and the scheduler counts that as waiting. */
static const double wake_seconds = 50e-6;

/* The file has three numbers: the time running, the time waiting to run, and the time slices. */
static void add_thread(int folder, const char *thread, twi_contention *total) {
    char text[NAME_MAX + 16], *at = text;
    snprintf(text, sizeof text, "%s/schedstat", thread);
    const int file = openat(folder, text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    const ssize_t length = pread(file, text, sizeof text - 1, 0);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    (void)strtoll(at, &at, 10);
    total->waited_nanoseconds += strtoll(at, &at, 10);
    total->time_slices += strtoll(at, &at, 10);
}

twi_contention twi_read_contention(const twi_request *request) {
    twi_contention total = {0};
    if (request->device->backend != &twi_cpu_backend) return total;
    if (request->target.units == 1) {
        add_thread(AT_FDCWD, "/proc/thread-self", &total);
        return total;
    }
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return total;
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (entry->d_name[0] != '.') add_thread(dirfd(threads), entry->d_name, &total);
    closedir(threads);
    return total;
}

/* A thread that has ended takes its share out of the totals. */
double twi_seconds_lost(const twi_request *request, twi_contention before) {
    const twi_contention now = twi_read_contention(request);
    const double wakes = fmax(0, (double)(now.time_slices - before.time_slices));
    return fmax(0, 1e-9 * (double)(now.waited_nanoseconds - before.waited_nanoseconds) - wakes * wake_seconds);
}

static void count_threads(void *arrived, int index, int count) {
    if (index == 0) *(int *)arrived = count;
}

bool twi_lacks_threads(const twi_request *request) {
    int arrived = request->target.units;
    if (request->device->backend == &twi_cpu_backend) twi_parallel(arrived, count_threads, &arrived);
    return arrived < request->target.units;
}
