#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "cli/exercises.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/show.h"

typedef struct subject {
    const tw_instance *instance;
    uint32_t dtypes; /* a bit for each that it serves */
} subject;

typedef struct tried_values {
    char text[1024];
} tried_values;

typedef struct selftest {
    const cli_args *args;
    tw_device *device;
    tried_values tried; /* of the current instance's choices */
    size_t runs, passed, failed;
} selftest;

static void report_failure(const selftest *test, const tw_instance *instance, const tw_problem *problem,
                           const char *choice, const char *cause) {
    char text[PROBLEM_TEXT_BYTES];
    tw_problem_format(problem, text, sizeof text);
    clear_progress();
    if (test->args->json) {
        json_open(NULL, '{');
        json_string("name", tw_instance_name(instance));
        json_string("problem", text);
        json_string("choice", choice);
        json_string("fault", cause);
        json_close('}');
    } else {
        printf("FAILED %s %s\n  %s\n  %s\n", tw_instance_name(instance), choice, text, cause);
    }
    fflush(stdout);
}

static bool check_choice(selftest *test, const tw_instance *instance, const tw_problem *problem,
                         const tw_plan_options *options) {
    tw_plan *plan;
    tw_status status = tw_plan_create(test->device, problem, options, &plan);
    if (status == TW_OK) status = tw_plan_verify(plan);
    if (status != TW_OK) report_failure(test, instance, problem, plan ? tw_plan_choice(plan) : "", tw_last_error());
    tw_plan_destroy(plan);
    test->runs++;
    return status == TW_OK;
}

/* Notes each `name=value` of a choice, and returns whether any is new. */
static bool note_values(tried_values *tried, const char *choice) {
    bool is_new = false;
    char value[64], word[sizeof value + 2];
    for (int used; sscanf(choice, "%63s%n", value, &used) == 1; choice += used) {
        snprintf(word, sizeof word, " %s ", value);
        if (strstr(tried->text, word)) continue;
        strncat(tried->text, word, sizeof tried->text - strlen(tried->text) - 1);
        is_new = true;
    }
    return is_new;
}

static int by_values(const void *left, const void *right) {
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Those with no route, from the smallest values up. */
static size_t list_choices(const tw_ranking *ranking, const char **choices) {
    size_t count = 0;
    for (size_t i = 0; i < tw_ranking_count(ranking); i++) {
        tw_candidate candidate = {.struct_size = sizeof candidate};
        tw_ranking_get(ranking, i, &candidate);
        if (!strstr(candidate.choice, "route=")) choices[count++] = candidate.choice;
    }
    qsort(choices, count, sizeof *choices, by_values);
    return count;
}

static bool check_problem(selftest *test, const tw_instance *instance, const tw_problem *problem, unsigned flags) {
    tw_plan_options options = {.struct_size = sizeof options,
                               .instance = tw_instance_name(instance),
                               .tuning = TW_TUNING_MODEL,
                               .flags = TW_PLAN_NONDETERMINISTIC};
    tw_ranking *ranking;
    if (tw_rank(test->device, problem, &options, &ranking) != TW_OK) {
        report_failure(test, instance, problem, "", tw_last_error());
        return false;
    }
    const char **choices = allocate(tw_ranking_count(ranking), sizeof *choices);
    const size_t count = list_choices(ranking, choices);
    if (flags & EACH_CHOICE) test->tried = (tried_values){0};
    bool right = true;
    for (size_t i = 0; right && i < count; i++) {
        const bool is_new = note_values(&test->tried, choices[i]);
        const bool is_telling = i == 0 ? count == 1 || !(flags & NOT_PLAINEST) : is_new;
        options.choice = choices[i];
        if (is_telling || !test->args->quick) right = check_choice(test, instance, problem, &options);
    }
    free(choices);
    tw_ranking_destroy(ranking);
    return right;
}

static tw_dtype next_dtype(uint32_t dtypes, tw_dtype after) {
    do after = (tw_dtype)((after + 1) % 32);
    while (!(dtypes >> after & 1));
    return after;
}

static bool is_set_for(const selftest *test, const tw_instance *instance, unsigned flags) {
    const char *arch = tw_instance_parameter(instance, "arch");
    const bool is_amd_gemm = strncmp(arch, "gfx", 3) == 0 && tw_instance_parameter(instance, "layout");
    if (flags & NVIDIA) return strncmp(arch, "sm_", 3) == 0;
    return !(test->args->quick && flags & NOT_AMD_GEMM && is_amd_gemm);
}

static bool check_instance(selftest *test, const subject *s) {
    const size_t earlier_runs = test->runs;
    tw_dtype dtype = TW_DTYPE_DEFAULT;
    test->tried = (tried_values){0};
    const exercise *next;
    for (size_t index = 0; (next = exercise_at(s->instance, index)); index++) {
        if (!is_set_for(test, s->instance, next->flags)) continue;
        for (int left = __builtin_popcount(s->dtypes); left > 0; left--) {
            dtype = next_dtype(s->dtypes, dtype);
            tw_problem *problem = fit_exercise(next, s->instance, test->device, dtype);
            if (!problem) continue;
            const bool right = check_problem(test, s->instance, problem, next->flags);
            tw_problem_destroy(problem);
            if (!right) return false;
            if (!(next->flags & EACH_TYPE)) break;
        }
    }
    if (test->runs > earlier_runs) return true;
    report_failure(test, s->instance, NULL, "", "it takes none of the test's problems, so it was not checked");
    return false;
}

/* On the CPU that includes the instances of older instruction sets, which an empty problem reveals. */
static bool runs_here(const tw_instance *instance, const tw_device *device) {
    const char *op = tw_instance_parameter(instance, "op");
    char text[64];
    snprintf(text, sizeof text, "%s m%s->m m=0", op, strcmp(op, "transpose") == 0 ? "" : ",m");
    tw_problem *empty;
    const bool runs =
        tw_problem_parse(text, &empty) == TW_OK && tw_instance_supports(instance, device, empty, NULL) == TW_OK;
    tw_problem_destroy(empty);
    return runs;
}

static bool is_named(const cli_args *args, const tw_instance *instance) {
    for (size_t i = 0; i < args->instance_count; i++)
        if (strcmp(args->instances[i], tw_instance_name(instance)) == 0) return true;
    return args->instance_count == 0;
}

static size_t choose_subjects(const selftest *test, subject *subjects) {
    const size_t total = tw_instance_count();
    const tw_instance **matches = allocate(total, sizeof(tw_instance *));
    for (size_t i = 0; i < total; i++) subjects[i].instance = tw_instance_at(i);
    for (tw_dtype dtype = TW_F64; tw_dtype_name(dtype); dtype++) {
        const tw_instance_filter filter = {.struct_size = sizeof filter, .op = test->args->op, .dtype = dtype};
        size_t count = 0;
        if (!test->args->dtype || test->args->dtype == dtype) tw_instance_list(&filter, matches, total, &count);
        for (size_t i = 0, match = 0; match < count; i++) {
            if (subjects[i].instance != matches[match]) continue;
            subjects[i].dtypes |= 1U << dtype;
            match++;
        }
    }
    free(matches);
    size_t chosen = 0;
    for (size_t i = 0; i < total; i++)
        if (subjects[i].dtypes && is_named(test->args, subjects[i].instance) &&
            runs_here(subjects[i].instance, test->device))
            subjects[chosen++] = subjects[i];
    return chosen;
}

static void begin_report(const cli_args *args, const tw_device_info *device) {
    struct utsname system = {0};
    uname(&system);
    if (!args->json) {
        printf("Tilewright %s on %s %s %s\n%s: %s, %s, %" PRId64 " units\n", tw_version(), system.sysname,
               system.release, system.machine, device->id, device->model, device->arch, device->units);
        fflush(stdout);
        return;
    }
    json_open(NULL, '{');
    json_string("version", tw_version());
    json_string("kernel", system.release);
    json_open("device", '{');
    json_device(device);
    json_close('}');
    json_open("failures", '[');
}

static void end_report(const selftest *test) {
    if (!test->args->json) {
        printf("%zu instances passed and %zu failed, in %zu runs against the reference.\n", test->passed, test->failed,
               test->runs);
        return;
    }
    json_close(']');
    json_integer("passed", (int64_t)test->passed);
    json_integer("failed", (int64_t)test->failed);
    json_integer("runs", (int64_t)test->runs);
    json_close('}');
}

static int check_all(selftest *test, const tw_device_info *info, const subject *subjects, size_t count) {
    for (size_t i = 0; i < test->args->instance_count; i++) {
        const tw_instance *instance;
        if (tw_instance_find(test->args->instances[i], &instance) != TW_OK || !runs_here(instance, test->device))
            return library_error();
        size_t at = 0;
        while (at < count && subjects[at].instance != instance) at++;
        if (at == count) return usage_error("--op or --dtype leaves out %s", test->args->instances[i]);
    }
    if (count == 0) return usage_error("no instance of %s matches the options", info->id);
    begin_report(test->args, info);
    for (size_t i = 0; i < count; i++) {
        draw_progress((double)i / (double)count, tw_instance_name(subjects[i].instance));
        ++*(check_instance(test, &subjects[i]) ? &test->passed : &test->failed);
    }
    draw_progress(1, "");
    clear_progress();
    end_report(test);
    return test->failed ? EXIT_FAILED : 0;
}

int run_selftest(const cli_args *args) {
    selftest test = {.args = args};
    tw_device_info info;
    if (open_device(args, &test.device, &info) != TW_OK) return library_error();
    subject *subjects = allocate(tw_instance_count(), sizeof *subjects);
    const int status = check_all(&test, &info, subjects, choose_subjects(&test, subjects));
    free(subjects);
    tw_device_close(test.device);
    return status;
}
