/* The tilewright command. It uses the public API alone. */
#ifndef TW_CLI_CLI_H
#define TW_CLI_CLI_H

#include <stdio.h>
#include <tilewright/tilewright.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };
enum { PROBLEM_TEXT_BYTES = 8192 };

/* What the command line asked for. */
typedef struct cli_args {
    bool json, all, quick, exact;
    const char *device, *arch, *layout, *html;
    tw_op op;
    tw_dtype dtype, b_dtype, accumulator;
    size_t workspace_limit;
    size_t shard_index, shard_count; /* 0 of 0 unless --shard is given */
    tw_plan_options options;
    const char **instances; /* every --instance */
    size_t instance_count;
    char **words; /* the arguments that are not options */
    size_t word_count;
} cli_args;

typedef struct cli_command {
    const char *name, *operands, *summary;
    const char *options; /* the codes of those that it takes */
    int (*run)(const cli_args *args);
} cli_command;

int run_devices(const cli_args *args);
int run_list(const cli_args *args);
int run_explain(const cli_args *args);
int run_profile(const cli_args *args);
int run_tune(const cli_args *args);
int run_calibrate(const cli_args *args);
int run_cache(const cli_args *args);
int run_mma(const cli_args *args);
int run_selftest(const cli_args *args);

/* Each prints one line on stderr and returns the exit status. */
int usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
int library_error(void);

/* Zeroed memory; the command ends if there is none. */
void *allocate(size_t count, size_t size);

/* Returns an exit status, or -1 if the command should run. The caller frees `args->instances`. */
int parse_arguments(const cli_command *command, int count, char **words, cli_args *args);

/* The problems that the operands give: as text, or in a workload file. */
typedef struct problem_list {
    const tw_problem *const *problems;
    size_t count;
    tw_workload *workload;
    tw_problem **parsed;
} problem_list;

/* Returns an exit status. Free the list in either case. */
int read_problems(const cli_args *args, problem_list *list);
void free_problems(problem_list *list);

/* The device of --device, or the stand-in of --arch. */
tw_status open_device(const cli_args *args, tw_device **device, tw_device_info *info);

#endif
