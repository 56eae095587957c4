/* The problems and the device that a command works on. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

static bool starts_problem(const char *word) {
    char first[32];
    tw_op op;
    return sscanf(word, "%31s", first) == 1 && tw_op_parse(first, &op) == TW_OK;
}

/* A problem may be spread over several words, and several may follow each other. */
static int parse_words(const cli_args *args, problem_list *list) {
    list->parsed = allocate(args->word_count, sizeof(tw_problem *));
    list->problems = (const tw_problem *const *)list->parsed;
    for (size_t at = 0; at < args->word_count; list->count++) {
        char text[PROBLEM_TEXT_BYTES + 2];
        size_t length = 0;
        do length += (size_t)snprintf(text + length, sizeof text - length, "%s ", args->words[at++]);
        while (at < args->word_count && length < sizeof text && !starts_problem(args->words[at]));
        if (tw_problem_parse_as(text, args->dtype, &list->parsed[list->count]) != TW_OK) return library_error();
    }
    return 0;
}

int read_problems(const cli_args *args, problem_list *list) {
    *list = (problem_list){0};
    if (args->word_count == 0)
        return usage_error("give a workload file, or a problem such as \"contraction mk,kn->mn m=512 n=512 k=512\"");
    if (args->word_count > 1 || starts_problem(args->words[0]) || strstr(args->words[0], "->"))
        return parse_words(args, list);
    if (tw_workload_load(args->words[0], args->dtype, &list->workload) != TW_OK) return library_error();
    list->problems = tw_workload_problems(list->workload);
    list->count = tw_workload_count(list->workload);
    size_t skipped = 0;
    for (const char *why; (why = tw_workload_skipped(list->workload, skipped)); skipped++)
        fprintf(stderr, "tilewright: skipped %s\n", why);
    if (skipped == 0 || list->count > 0) return 0;
    fprintf(stderr, "tilewright: no line of %s can be run\n", args->words[0]);
    return EXIT_FAILED;
}

void free_problems(problem_list *list) {
    for (size_t i = 0; list->parsed && i < list->count; i++) tw_problem_destroy(list->parsed[i]);
    free(list->parsed);
    tw_workload_destroy(list->workload);
}

tw_status open_device(const cli_args *args, tw_device **device, tw_device_info *info) {
    *info = (tw_device_info){.struct_size = sizeof *info};
    const tw_status status =
        args->arch ? tw_device_open_arch(args->arch, device) : tw_device_open(args->device, device);
    if (status != TW_OK) return status;
    const tw_status described = tw_device_get_info(*device, info);
    if (args->options.threads > 0 && strcmp(info->id, "cpu") == 0) info->units = args->options.threads;
    return described;
}
