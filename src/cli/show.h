/* What several commands print. */
#ifndef TW_CLI_SHOW_H
#define TW_CLI_SHOW_H

#include "cli/cli.h"

typedef struct short_text {
    char text[24];
} short_text;

/* "12.3 us", "4.00 MiB". */
short_text show_seconds(double seconds);
short_text show_bytes(double bytes);

/* A problem with its ranking. */
typedef struct ranked_problem {
    char *text;
    tw_problem_info info;
    tw_ranking *ranking;
    tw_candidate *candidates; /* unless `all` is set: each instance's best, and every faulty one */
    size_t count;
    int name_width;
} ranked_problem;

/* Free it in either case. */
tw_status rank_problem(tw_device *device, const tw_problem *problem, const tw_plan_options *options, bool all,
                       ranked_problem *ranked);
void free_ranked(ranked_problem *ranked);

void print_heading(const ranked_problem *ranked, const tw_device_info *device);

/* The fields of a candidate, in the JSON object that is open. */
void json_candidate(const tw_candidate *candidate);

/* The fields of a device, likewise. */
void json_device(const tw_device_info *device);

/* Writes the ranking of each problem, and the roofline, as one page. Returns an exit status. */
int write_page(const char *path, const tw_device_info *device, const ranked_problem *problems, size_t count);

#endif
