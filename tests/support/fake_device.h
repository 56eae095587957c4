/* A device with a clock of its own and instances that do as a test tells them, so that tuning is deterministic. They
 * take the f32 transpose FAKE_PROBLEM, at any length. */
#ifndef TESTS_FAKE_DEVICE_H
#define TESTS_FAKE_DEVICE_H

#include <unistd.h>

#include "cache/cache.h"
#include "registry/registry.h"
#include "support/support.h"

#define FAKE_PROBLEM "transpose a->a a=1000"

typedef struct fake_kernel {
    const char *name;
    double estimate, seconds;
    enum { RIGHT, WRONG, DOES_NOT_LAUNCH, WRITES_PAST_E } conduct;
    uint64_t version; /* part of its identity */
    bool is_of_second_family;
    size_t workspace_bytes;
    double noise[4]; /* added to its runs in turn, as shares of `seconds` */
    int runs;
} fake_kernel;

typedef struct fake_state {
    fake_kernel *kernel;
    int64_t length;
} fake_state;

static struct {
    double clock;
    bool capturing, sleeps;
    twi_backend backend;
    twi_arch arch;
    tw_instance instances[256];
    twi_arch_table table;
    tw_device device;
} fake;

static bool fake_supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                          twi_reason *why) {
    (void)instance, (void)folded, (void)target, (void)why;
    return true;
}

static int fake_choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target, size_t limit,
                        twi_choice *choices) {
    (void)folded, (void)target;
    choices[0].seconds = ((const fake_kernel *)instance->needs)->estimate;
    choices[0].workspace_bytes = ((const fake_kernel *)instance->needs)->workspace_bytes;
    return choices[0].workspace_bytes <= limit;
}

static void fake_prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                         const twi_choice *choice, void *state) {
    (void)target, (void)choice;
    *(fake_state *)state = (fake_state){(fake_kernel *)instance->needs, folded->group[TWI_G].size};
}

static tw_status fake_run(const void *state, const twi_call *call) {
    const fake_state *s = state;
    if (s->kernel->conduct == DOES_NOT_LAUNCH) return twi_fail(TW_ERROR_DRIVER, "too many resources");
    float *e = memcpy(call->tensor[TWK_E], call->tensor[TWK_A], (size_t)s->length * sizeof(float));
    if (s->kernel->conduct == WRONG) e[s->length - 1] = 100;
    if (s->kernel->conduct == WRITES_PAST_E) e[s->length] = 0;
    if (fake.sleeps) usleep((useconds_t)(1e6 * s->kernel->seconds));
    fake.clock += s->kernel->seconds * (1 + s->kernel->noise[s->kernel->runs % 4]);
    s->kernel->runs++;
    return TW_OK;
}

static tw_status fake_event_create(void **event) {
    return (*event = malloc(sizeof(double))) ? TW_OK : twi_fail_memory();
}

static tw_status fake_event_record(void *event, void *stream) {
    (void)stream;
    *(double *)event = fake.clock;
    return TW_OK;
}

static tw_status fake_event_elapsed(void *start, void *stop, double *seconds) {
    *seconds = *(double *)stop - *(double *)start;
    return TW_OK;
}

static bool fake_is_capturing(void *stream) { return fake.capturing && stream; }

/* Starts a process, as it were, whose build has these instances: nothing is in memory, and nothing has run. */
static tw_device *fake_restart(fake_kernel *kernels, size_t count) {
    static const twi_family family = {.supports = fake_supports,
                                      .choices = fake_choices,
                                      .state_bytes = sizeof(fake_state),
                                      .prepare = fake_prepare,
                                      .run = fake_run};
    static twi_family second_family;
    second_family = family;
    fake.arch = (twi_arch){.name = "fake", .backend = TWI_CPU};
    fake.backend = twi_cpu_backend;
    fake.backend.event_create = fake_event_create;
    fake.backend.event_record = fake_event_record;
    fake.backend.event_elapsed = fake_event_elapsed;
    fake.backend.event_destroy = free;
    fake.backend.is_capturing = fake_is_capturing;
    for (size_t i = 0; i < count; i++) {
        kernels[i].runs = 0;
        fake.instances[i] =
            (tw_instance){.name = kernels[i].name,
                          .arch = &fake.arch,
                          .family = kernels[i].is_of_second_family ? &second_family : &family,
                          .needs = &kernels[i],
                          .identity = twi_hash(kernels[i].name, strlen(kernels[i].name)) + kernels[i].version,
                          .op = TW_TRANSPOSE,
                          .dtypes = 1U << TW_F32,
                          .general = true};
    }
    fake.table = (twi_arch_table){&fake.arch, fake.instances, count, false};
    fake.device = (tw_device){.id = "fake",
                              .backend = &fake.backend,
                              .target = {.model = "Fake", .units = 304, .memory_bytes = 1 << 30},
                              .table_count = 1,
                              .tables = {&fake.table},
                              .references = 1};
    twi_cache_forget();
    return &fake.device;
}

static const char *fake_pick_with(const char *text, tw_plan_options options) {
    tw_problem *problem = parsed(text);
    tw_plan *plan;
    options.struct_size = sizeof options;
    assert_ok(tw_plan_create(&fake.device, problem, &options, &plan));
    const char *name = tw_instance_name(tw_plan_instance(plan));
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    return name;
}

/* The name of the instance that a plan with these options picks. */
#define fake_pick(text, ...) fake_pick_with(text, (tw_plan_options){.struct_size = 0, __VA_ARGS__})
#define fake_tune(...) fake_pick(FAKE_PROBLEM, .tuning = TW_TUNING_ON, __VA_ARGS__)

static inline int fake_runs(void) {
    int runs = 0;
    for (size_t i = 0; i < fake.table.count; i++) runs += ((const fake_kernel *)fake.instances[i].needs)->runs;
    return runs;
}

#endif
