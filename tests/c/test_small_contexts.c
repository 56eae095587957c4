/* The wgmma family and the CUDA back end, on a driver whose streams belong to contexts of several sizes. */
#include "cuda/driver.h"
#include "families/wgmma/view.h"
#include "registry/family.h"
#include "support/support.h"

extern const twi_family twi_wgmma_family;

/* A stream is its context. `schedules` is the truth, which the driver may not tell. */
typedef struct context {
    unsigned units, coscheduled, schedules;
} context;

static context primary = {132, 8, 8}, *current;
static unsigned launched_cluster, launched_blocks;

static int find_device(int *device, int ordinal) { return *device = ordinal, 0; }
static int current_device(int *device) { return *device = 0, 0; }
static int retain_context(void **found, int device) { return *found = &primary, device; }
static int release_context(int device) { return device; }
static int get_context(void **found) { return *found = current, 0; }
static int set_context(void *wanted) { return current = wanted, 0; }
static int stream_context(void *stream, void **found) { return *found = stream ? stream : current, 0; }

static int context_resource(void *handle, twi_cuda_resource *resource, int type) {
    const context *c = handle;
    *resource = (twi_cuda_resource){.type = type, .count = c->units, .coscheduled = c->coscheduled};
    return 0;
}

static int launch(const twi_cuda_launch_config *config, void *kernel, void **arguments, void **extra) {
    (void)kernel, (void)arguments, (void)extra;
    const bool has_cluster = config->attributes[0].id == TWI_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    const context *c = config->stream;
    launched_cluster = has_cluster ? config->attributes[0].value.cluster[0] : 1;
    launched_blocks = config->grid[0];
    return launched_cluster > c->schedules ? TWI_CUDA_ERROR_INVALID_CLUSTER_SIZE : 0;
}

static int encode(void *map, int type, uint32_t rank, void *start, const uint64_t *size, const uint64_t *stride,
                  const uint32_t *box, const uint32_t *step, int interleave, int swizzle, int promotion, int fill) {
    (void)map, (void)type, (void)rank, (void)start, (void)size, (void)stride, (void)box, (void)step;
    (void)interleave, (void)swizzle, (void)promotion, (void)fill;
    return 0;
}

static void open_device(void) {
    twi_cuda = (twi_cuda_driver){.device = find_device,
                                 .retain_context = retain_context,
                                 .release_context = release_context,
                                 .get_context = get_context,
                                 .set_context = set_context,
                                 .context_device = current_device,
                                 .stream_context = stream_context,
                                 .stream_green_context = stream_context,
                                 .context_resource = context_resource,
                                 .launch = launch,
                                 .encode_tensor_map = encode};
    assert_ok(twi_cuda_backend.open(0));
}

static void close_device(void) { twi_cuda_backend.close(0); }

static const twk_wgmma_needs needs = {.element_bytes = 2,
                                      .half_dtype = TWK_F16,
                                      .row_alignment = 16,
                                      .warpgroups = 1,
                                      .consumers = 1,
                                      .stages = 4,
                                      .resident = 1};
static const tw_instance instance = {.needs = &needs, .tile = {64, 64, 64}};
static const char *const deep = "contraction mk,nk->mn m=64 n=64 k=8192 dtype=f16";

static twi_target target_for(context *stream, int units) {
    static const twi_arch arch = {.clock_hz = 2e9};
    twi_target target = {
        .best_built = &arch, .units = units, .shared_bytes = 227 << 10, .cache_bytes = 50 << 20, .clock_hz = 2e9};
    for (int i = 0; i < TWI_FIGURES; i++) target.figures[i] = 1; /* no test here reads an estimate */
    twi_cuda_backend.narrow(stream, &target);
    return target;
}

static int cluster_of(const twi_choice *choice) { return choice->value[0] * choice->value[1] * choice->value[2]; }

/* Plans the choice with the largest cluster, runs it on `stream`, and returns the size that was planned. */
static int run_largest(const char *text, twi_target target, context *stream) {
    tw_problem *problem = parsed(text);
    twi_folded folded;
    twi_fold(problem, 16, &folded);
    tw_problem_destroy(problem);
    twi_choice choices[TWI_MAX_CHOICES] = {0}, *largest = choices;
    const int count = twi_wgmma_family.choices(&instance, &folded, &target, 0, choices);
    ck_assert_int_gt(count, 0);
    for (int i = 0; i < count; i++)
        if (cluster_of(&choices[i]) > cluster_of(largest)) largest = &choices[i];
    _Alignas(64) char state[TWI_MAX_STATE_BYTES];
    twi_wgmma_family.prepare(&instance, &folded, &target, largest, state);
    const twi_call call = {.tensor = {state, state, [TWK_E] = state},
                           .stream = stream,
                           .backend = &twi_cuda_backend,
                           .code = &(twi_code){0}};
    assert_ok(twi_wgmma_family.run(state, &call));
    return cluster_of(largest);
}

START_TEST(only_clusters_that_the_context_schedules_are_offered) {
    context sixteen = {16, 8, 8}, scattered = {16, 2, 2}, untold = {16, 0, 2};
    ck_assert_int_eq(run_largest(deep, target_for(&primary, 132), &primary), 8);
    ck_assert_uint_eq(launched_cluster, 8);
    ck_assert_int_eq(run_largest(deep, target_for(&sixteen, 132), &sixteen), 8);
    ck_assert_uint_eq(launched_cluster, 8);
    ck_assert_int_eq(run_largest(deep, target_for(&scattered, 132), &scattered), 2);
    ck_assert_int_eq(run_largest(deep, target_for(&untold, 132), &untold), 2);
}
END_TEST

START_TEST(no_cluster_is_larger_than_the_device) {
    const char *ragged = "contraction mk,nk->mn m=512 n=512 k=72 dtype=f16";
    ck_assert_int_eq(run_largest(ragged, target_for(&primary, 4), &primary), 4);
    ck_assert_int_eq(run_largest(ragged, target_for(&primary, 3), &primary), 2);
    ck_assert_int_eq(run_largest(ragged, target_for(&primary, 1), &primary), 1);
}
END_TEST

START_TEST(a_persistent_grid_has_the_size_of_the_context) {
    context small = {8, 2, 2};
    run_largest("contraction mk,nk->mn m=4096 n=4096 k=64 dtype=f16", target_for(&small, 132), &small);
    ck_assert_uint_eq(launched_blocks, 8);
}
END_TEST

START_TEST(a_plan_for_the_whole_gpu_runs_in_a_small_context_without_its_cluster) {
    context that_tells = {16, 2, 8}, that_refuses = {16, 8, 2};
    ck_assert_int_eq(run_largest(deep, target_for(&primary, 132), _i ? &that_tells : &that_refuses), 8);
    ck_assert_uint_eq(launched_cluster, 1);
}
END_TEST

START_TEST(a_green_context_stays_current) {
    context green = {8, 2, 2};
    intptr_t previous;
    current = &green;
    assert_ok(twi_cuda_backend.enter(0, &previous));
    ck_assert_int_eq(target_for(NULL, 132).units, 8);
    twi_cuda_backend.leave(0, previous);
    ck_assert_ptr_eq(current, &green);
    current = NULL;
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("small contexts", &tests);
    tcase_add_checked_fixture(tests, open_device, close_device);
    tcase_add_test(tests, only_clusters_that_the_context_schedules_are_offered);
    tcase_add_test(tests, no_cluster_is_larger_than_the_device);
    tcase_add_test(tests, a_persistent_grid_has_the_size_of_the_context);
    tcase_add_loop_test(tests, a_plan_for_the_whole_gpu_runs_in_a_small_context_without_its_cluster, 0, 2);
    tcase_add_test(tests, a_green_context_stays_current);
    return suite;
}
