#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

static const cli_command commands[] = {
    {"devices", "", "Show the devices, and why any of them cannot be used.", "", run_devices},
    {"list", "[TEXT]", "Show the instances in this build, or those with TEXT in their names.", "oatl", run_list},
    {"explain", "PROBLEM", "Rank the instances without timing, and say why the others decline.", "datiAwgTn",
     run_explain},
    {"profile", "PROBLEM | FILE", "Verify and time every candidate, and show them fastest first.", "dtiAwgTnbqH",
     run_profile},
    {"tune", "FILE | PROBLEM", "Tune a workload into the cache, skipping the problems that are finished.", "dtwgTnbrxs",
     run_tune},
    {"calibrate", "", "Measure the device, so that the cost model picks well without tuning.", "d", run_calibrate},
    {"cache", "[show | export FILE | merge PATH... | clear]", "Manage the tuning cache.", "A", run_cache},
    {"mma", "[MxNxK]", "Show the matrix instructions, or pick one for a fragment.", "atBc", run_mma},
    {"selftest", "", "Check every instance of a device against the reference.", "dotiq", run_selftest},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

int usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("tilewright: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return EXIT_USAGE;
}

int library_error(void) {
    fprintf(stderr, "tilewright: %s\n", tw_last_error());
    return EXIT_FAILED;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (memory) return memory;
    fputs("tilewright: out of memory\n", stderr);
    exit(EXIT_FAILED);
}

static void print_overview(FILE *out) {
    fputs("usage: tilewright COMMAND [OPTIONS]\n\n", out);
    for (size_t i = 0; i < COMMAND_COUNT; i++) fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nA PROBLEM is written like \"contraction bhmk,bhkn->bmhn b=2 h=8 m=512 n=64 k=512 dtype=f16\".\n"
          "tilewright COMMAND --help lists a command's options.\n",
          out);
}

static int dispatch(int count, char **words) {
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(words[1], "--help") == 0 || strcmp(words[1], "-h") == 0 || strcmp(words[1], "help") == 0) {
        print_overview(stdout);
        return 0;
    }
    if (strcmp(words[1], "--version") == 0) return printf("tilewright %s\n", tw_version()) < 0;
    for (const cli_command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (strcmp(words[1], command->name) != 0) continue;
        cli_args args = {0};
        int status = parse_arguments(command, count - 1, words + 1, &args);
        if (status < 0) status = command->run(&args);
        free((void *)args.instances);
        return status;
    }
    return usage_error("'%s' is not a command; tilewright --help lists them", words[1]);
}

int main(int count, char **words) {
    const int status = dispatch(count, words);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    perror("tilewright: cannot write the output");
    return EXIT_FAILED;
}
