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

typedef struct selftest {
    const cli_args *args;
    tw_device *device;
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

/* Every direct choice or, for --quick, the best. */
static bool check_problem(selftest *test, const tw_instance *instance, const tw_problem *problem) {
    tw_plan_options options = {.struct_size = sizeof options,
                               .instance = tw_instance_name(instance),
                               .tuning = TW_TUNING_MODEL,
                               .flags = TW_PLAN_NONDETERMINISTIC};
    tw_ranking *ranking;
    if (test->args->quick || tw_rank(test->device, problem, &options, &ranking) != TW_OK)
        return check_choice(test, instance, problem, &options);
    bool right = true;
    for (size_t i = 0; right && i < tw_ranking_count(ranking); i++) {
        tw_candidate candidate = {.struct_size = sizeof candidate};
        tw_ranking_get(ranking, i, &candidate);
        options.choice = candidate.choice;
        if (!strstr(candidate.choice, "route=")) right = check_choice(test, instance, problem, &options);
    }
    tw_ranking_destroy(ranking);
    return right;
}

/* An instance of several types gets another for each exercise. */
static tw_dtype next_dtype(uint32_t dtypes, tw_dtype after) {
    do after = (tw_dtype)((after + 1) % 32);
    while (!(dtypes >> after & 1));
    return after;
}

static bool check_instance(selftest *test, const subject *s) {
    bool checked = false;
    tw_dtype dtype = TW_DTYPE_DEFAULT;
    for (size_t index = 0; index < exercise_count(s->instance) && !(checked && test->args->quick); index++) {
        tw_problem *problem = NULL;
        for (int left = __builtin_popcount(s->dtypes); !problem && left > 0; left--) {
            dtype = next_dtype(s->dtypes, dtype);
            problem = make_exercise(s->instance, test->device, dtype, index);
        }
        if (!problem) continue;
        const bool right = check_problem(test, s->instance, problem);
        tw_problem_destroy(problem);
        if (!right) return false;
        checked = true;
    }
    if (!checked)
        report_failure(test, s->instance, NULL, "", "it takes none of the test's problems, so it was not checked");
    return checked;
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
