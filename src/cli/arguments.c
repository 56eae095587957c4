/* The options, which are defined once for all commands. */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

static const struct known_option {
    char code;
    const char *name, *value, *help;
} known[] = {
    {'d', "device", "ID", "cpu, hip:N or cuda:N; by default the first usable GPU, or else the CPU"},
    {'a', "arch", "ARCH", "an arch such as gfx942, present or not"},
    {'o', "op", "OP", "only contraction, transpose, elementwise or reduce"},
    {'t', "dtype", "TYPE", "the type; for problems, that of those which name none"},
    {'B', "b-dtype", "TYPE", "B's type, if it differs"},
    {'c', "accumulator", "TYPE", "the accumulator's type"},
    {'l', "layout", "LAYOUT", "only mk_nk, mk_kn, km_nk or km_kn"},
    {'i', "instance", "NAME", "only this instance"},
    {'A', "all", NULL, "show every choice, not only the best"},
    {'q', "quick", NULL, "do less: skip the candidates that cannot win, or the checks that reach nothing new"},
    {'w', "workspace", "BYTES", "the limit on workspace, such as 0 or 64M"},
    {'g', "alignment", "BYTES", "the alignment of the tensors' pointers; 16 by default"},
    {'T', "threads", "N", "threads on the CPU"},
    {'n', "nondeterministic", NULL, "allow sums whose order varies from run to run"},
    {'b', "budget", "SECONDS", "the longest to spend on timing"},
    {'r', "again", NULL, "time anew, and replace the times that the cache holds"},
    {'x', "exact", NULL, "tune each problem of a file as it is, and merge none into ranges"},
    {'s', "shard", "I/N", "do only share I of N, counting from 0; Slurm and mpirun set this"},
    {'H', "html", "FILE", "also write a page with the ranking and the roofline"},
    {'j', "json", NULL, "print JSON"},
    {'h', "help", NULL, "show this help"},
};
enum { KNOWN_COUNT = sizeof known / sizeof *known };

static bool takes(const cli_command *command, char code) {
    return code == 'j' || code == 'h' || strchr(command->options, code);
}

static int print_help(const cli_command *command) {
    printf("usage: tilewright %s [OPTIONS] %s\n%s\n\n", command->name, command->operands, command->summary);
    for (const struct known_option *option = known; option < known + KNOWN_COUNT; option++) {
        if (!takes(command, option->code)) continue;
        const int width = printf("  --%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", 24 - width, "", option->help);
    }
    return 0;
}

/* Digits, and then one of the characters in `ends` or the end of the text. */
static bool take_count(const char **text, const char *ends, size_t *value) {
    if (**text < '0' || **text > '9') return false;
    char *end;
    errno = 0;
    *value = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0 && strchr(ends, *end);
}

static bool parse_bytes(const char *text, size_t *bytes) {
    static const char units[] = "KkMmGg";
    if (!take_count(&text, units, bytes)) return false;
    if (!*text) return true;
    const long shift = 10 + 10 * ((strchr(units, *text) - units) / 2);
    if (*bytes > SIZE_MAX >> shift) return false;
    *bytes <<= shift;
    return !text[1] || strcasecmp(text + 1, "b") == 0 || strcasecmp(text + 1, "ib") == 0;
}

static bool parse_seconds(const char *text, double *seconds) {
    char *unit;
    *seconds = strtod(text, &unit);
    if (strcmp(unit, "ms") == 0) *seconds /= 1000;
    else if (*unit && strcmp(unit, "s") != 0) return false;
    return *seconds > 0 && isfinite(*seconds);
}

static bool parse_shard(const char *text, cli_args *args) {
    return take_count(&text, "/", &args->shard_index) && *text++ == '/' && take_count(&text, "", &args->shard_count) &&
           args->shard_index < args->shard_count;
}

static bool parse_threads(const char *text, int32_t *threads) {
    size_t count;
    if (!take_count(&text, "", &count) || count == 0 || count > INT32_MAX) return false;
    *threads = (int32_t)count;
    return true;
}

/* Returns what is wrong with the value, or null. */
static const char *apply(char code, const char *value, cli_args *args) {
    switch (code) {
    case 'd': args->device = value; break;
    case 'a': args->arch = value; break;
    case 'l': args->layout = value; break;
    case 'H': args->html = value; break;
    case 'i': args->options.instance = args->instances[args->instance_count++] = value; break;
    case 'A': args->all = true; break;
    case 'q': args->quick = true; break;
    case 'x': args->exact = true; break;
    case 'j': args->json = true; break;
    case 'n': args->options.flags |= TW_PLAN_NONDETERMINISTIC; break;
    case 'r': args->options.flags |= TW_PLAN_AGAIN; break;
    case 'o': return tw_op_parse(value, &args->op) == TW_OK ? NULL : tw_last_error();
    case 't': return tw_dtype_parse(value, &args->dtype) == TW_OK ? NULL : tw_last_error();
    case 'B': return tw_dtype_parse(value, &args->b_dtype) == TW_OK ? NULL : tw_last_error();
    case 'c': return tw_dtype_parse(value, &args->accumulator) == TW_OK ? NULL : tw_last_error();
    case 'g': return take_count(&value, "", &args->options.alignment) ? NULL : "give a power of two";
    case 'T': return parse_threads(value, &args->options.threads) ? NULL : "give a whole number, 1 or more";
    case 'b':
        return parse_seconds(value, &args->options.budget_seconds) ? NULL : "give a time above 0, such as 30 or 50ms";
    case 's': return parse_shard(value, args) ? NULL : "give I/N, with I from 0 to N - 1";
    default:
        args->options.workspace_limit = &args->workspace_limit;
        return parse_bytes(value, &args->workspace_limit) ? NULL : "give a count of bytes, such as 0, 4096 or 64M";
    }
    return NULL;
}

int parse_arguments(const cli_command *command, int count, char **words, cli_args *args) {
    struct option options[KNOWN_COUNT + 1] = {{0}};
    size_t taken = 0;
    for (const struct known_option *option = known; option < known + KNOWN_COUNT; option++)
        if (takes(command, option->code))
            options[taken++] = (struct option){option->name, option->value != NULL, NULL, option->code};
    args->options.struct_size = sizeof args->options;
    args->instances = allocate((size_t)count, sizeof *args->instances);
    opterr = 0;
    for (int code, index = 0; (code = getopt_long(count, words, ":h", options, &index)) != -1;) {
        if (code == 'h') return print_help(command);
        if (code == ':') return usage_error("%s needs a value", words[optind - 1]);
        if (code == '?')
            return usage_error("%s is not an option of %s; tilewright %s --help lists them", words[optind - 1],
                               command->name, command->name);
        const char *fault = apply((char)code, optarg, args);
        if (fault) return usage_error("--%s %s: %s", options[index].name, optarg, fault);
    }
    args->words = words + optind;
    args->word_count = (size_t)(count - optind);
    if (args->word_count > 0 && !*command->operands)
        return usage_error("%s takes no operand, and was given '%s'", command->name, args->words[0]);
    if (args->instance_count > 1 && *command->operands) return usage_error("%s takes one --instance", command->name);
    if (args->device && args->arch) return usage_error("give --device or --arch, not both");
    return -1;
}
