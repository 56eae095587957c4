/* The boxes of transposes and elementwise problems, the GPU families' refusals, and every way of running on the CPU. */
#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/tilewright.h>

#include "base/arith.h"
#include "common/convert.h"
#include "device/device.h"
#include "families/common/map_grid.h"

extern const twi_family twi_turn_map_family, twi_staged_map_family, twi_flat_map_family;

#define OK(call) ck_assert_msg((call) == TW_OK, "%s", tw_last_error())

static twi_folded fold(const char *text, size_t alignment) {
    tw_problem *problem = NULL;
    twi_folded folded;
    OK(tw_problem_parse(text, &problem));
    twi_fold(problem, alignment, &folded);
    tw_problem_destroy(problem);
    return folded;
}

/* The extents are in E's order, fastest first. */
static const struct {
    const char *problem;
    int64_t extents[4];
} boxes[] = {
    {"transpose ab->ba a=1000 b=1000", {64, 64}},
    {"transpose ab->ba a=96 b=96", {48, 48}},
    {"transpose nchw->nhwc n=9 c=3 h=224 w=224", {3, 1360, 1}},
    {"transpose abcd->dcba a=8 b=8 c=8 d=8", {8, 8, 8, 8}},
    {"transpose abc->bac a=100 b=100 c=16", {16, 17, 15}},
    {"elementwise mn,n->mn m=999 n=100", {100, 40}},
    {"elementwise mn,nm->mn m=1000 n=1000", {64, 64}},
    {"transpose ab->ba a=4 b=9999 a.strides=1073741824,1", {2, 2000}},
};

START_TEST(a_box_has_long_runs_on_both_sides_and_fits_32_bits) {
    const twi_folded folded = fold(boxes[_i].problem, 16);
    twi_box box;
    twi_box_start(&box, &folded);
    twi_box_grow(&box, 4096, 64);
    for (int i = 0; i < 4; i++) ck_assert_int_eq(i < box.count ? box.modes[i].extent : 0, boxes[_i].extents[i]);
}
END_TEST

static const twk_gpu_map_needs plain_b16 = {.types = {.plain_bytes = 2}, .threads = 256, .vector = 8};
static const twk_gpu_map_needs f32_to_f16 = {
    .types = {.dtype = {TWK_F32, TWK_F32, TWK_F16}, .math = TWK_F32}, .threads = 256, .vector = 4};

/* A null reason means that the problem is taken. */
static const struct {
    const twi_family *family;
    const twk_gpu_map_needs *needs;
    size_t alignment;
    const char *problem, *reason;
} refusals[] = {
    {&twi_turn_map_family, &plain_b16, 16, "transpose ab->ba a=72 b=40 dtype=f16", NULL},
    {&twi_turn_map_family, &plain_b16, 16, "transpose ab->ba a=72 b=36 dtype=f16",
     "A's fastest mode has length 36, which is not a multiple of 8"},
    {&twi_turn_map_family, &plain_b16, 16, "transpose ab->ba a=72 b=40 dtype=f16 e.strides=76,1",
     "E has a stride of 76, which is not a multiple of 8"},
    {&twi_turn_map_family, &plain_b16, 8, "transpose ab->ba a=72 b=40 dtype=f16",
     "the pointers are aligned to 8 bytes; this instance needs 16"},
    {&twi_staged_map_family, &plain_b16, 2, "transpose ab->ba a=71 b=37 dtype=f16", NULL},
    {&twi_staged_map_family, &plain_b16, 16, "transpose ab->ba a=71 b=37 dtype=f16 a.strides=80,2",
     "A's fastest mode has stride 2; this instance needs 1"},
    {&twi_staged_map_family, &plain_b16, 16, "transpose ab->ba a=71 b=37 dtype=f16 a.op=scale",
     "this instance only moves bits, with no op or conversion"},
    {&twi_staged_map_family, &f32_to_f16, 16, "transpose ab->ba a=71 b=37 e.dtype=f16", NULL},
    {&twi_staged_map_family, &f32_to_f16, 16, "transpose ab->ba a=71 b=37 e.dtype=bf16",
     "E is bf16; this instance needs f16"},
    {&twi_flat_map_family, &plain_b16, 16, "transpose a->a a=2146435072 dtype=f16", NULL},
    {&twi_flat_map_family, &plain_b16, 16, "transpose a->a a=2146435074 dtype=f16",
     "A spans 2146435074 elements; this instance takes 2146435072"},
};

START_TEST(a_gpu_instance_says_in_numbers_why_it_declines) {
    const twi_folded folded = fold(refusals[_i].problem, refusals[_i].alignment);
    const tw_instance instance = {.needs = refusals[_i].needs, .tile = {64, 64, 1}};
    twi_reason why = {""};
    ck_assert_int_eq(refusals[_i].family->supports(&instance, &folded, &(twi_target){0}, &why), !refusals[_i].reason);
    ck_assert_str_eq(why.text, refusals[_i].reason ? refusals[_i].reason : "");
}
END_TEST

static const char *const cpu_problems[] = {
    "transpose ab->ba a=531 b=277",
    "transpose abc->bac a=37 b=41 c=19",
    "transpose abc->bac a=5 b=7 c=2200",
    "transpose nch->nhc n=2 c=3 h=9001",
    "transpose nhc->nch n=2 c=3 h=9001",
    "transpose bhw->bwh b=5003 h=2 w=3",
    "transpose abcdef->fbdace a=7 b=5 c=6 d=9 e=4 f=11",
    "transpose ab->ba a=300 b=130 a.strides=-131,1 e.strides=601,2",
    "transpose ab->ba a=300 b=130 a.op=square e.dtype=c128",
    "elementwise mn,m->mn m=301 n=197 op=subtract",
    "elementwise mn,n->mn m=20011 n=3 op=multiply",
    "elementwise ic,jc->ijc i=19 j=70 c=40 op=subtract",
    "elementwise nm,nm->mn m=171 n=300 op=subtract",
    "elementwise nm,mn->mn m=171 n=300 op=add b.alias=e",
};
static const tw_dtype cpu_dtypes[] = {TW_I8, TW_F16, TW_F32, TW_F64, TW_C128};

typedef struct buffer {
    char *memory, *origin;
    size_t bytes;
} buffer;

/* Small integers, one element off the alignment that malloc gives, and with nothing to spare at the end. */
static buffer make_buffer(const tw_problem *problem, tw_tensor_id tensor) {
    tw_tensor_info info = {.struct_size = sizeof info};
    if (tw_problem_get_tensor(problem, tensor, &info) != TW_OK || info.flags & TW_TENSOR_IS_E) return (buffer){0};
    const size_t size = tw_dtype_size(info.dtype);
    buffer made = {.memory = malloc(size + info.span_bytes), .bytes = size + info.span_bytes};
    ck_assert_ptr_nonnull(made.memory);
    made.origin = made.memory + size + info.origin_bytes;
    for (uint32_t i = 0; i < made.bytes / size; i++) {
        const uint32_t hash = (i + 7 * tensor) * 2654435761U >> 8;
        twk_store_c128(made.memory, i, info.dtype, (twk_c128){1 + hash % 11, hash % 5});
    }
    return made;
}

static void check_candidate(tw_device *cpu, const tw_problem *problem, tw_plan_options options,
                            const tw_candidate *candidate, tw_run_args args, const buffer *expected) {
    options.instance = tw_instance_name(candidate->instance);
    options.choice = candidate->choice;
    const buffer e = make_buffer(problem, TW_TENSOR_E);
    args.e = e.origin;
    tw_plan *plan = NULL;
    OK(tw_plan_create(cpu, problem, &options, &plan));
    OK(tw_plan_run(plan, &args));
    ck_assert_msg(e.memory && expected->memory && memcmp(e.memory, expected->memory, e.bytes) == 0, "%s with %s",
                  options.instance, options.choice);
    tw_plan_destroy(plan);
    free(e.memory);
}

/* The caches are said to be tiny, so that small problems are streamed and prefetched. */
START_TEST(every_cpu_candidate_agrees_with_the_reference) {
    tw_device *cpu = NULL;
    tw_problem *problem = NULL;
    tw_ranking *ranking = NULL;
    OK(tw_device_open("cpu", &cpu));
    const twi_target real = cpu->target;
    OK(tw_problem_parse_as(cpu_problems[_i / TWI_COUNT(cpu_dtypes)], cpu_dtypes[_i % TWI_COUNT(cpu_dtypes)], &problem));
    const buffer a = make_buffer(problem, TW_TENSOR_A), b = make_buffer(problem, TW_TENSOR_B);
    const buffer expected = make_buffer(problem, TW_TENSOR_E);
    const tw_run_args args = {.struct_size = sizeof args, .a = a.origin, .b = b.origin, .e = expected.origin};
    OK(tw_reference_run(problem, &args));

    cpu->target.cache_bytes = (int64_t)expected.bytes;
    cpu->target.l2_bytes = 1024;
    const tw_plan_options options = {
        .struct_size = sizeof options, .alignment = 1, .threads = 3, .tuning = TW_TUNING_MODEL};
    OK(tw_rank(cpu, problem, &options, &ranking));
    ck_assert_uint_gt(tw_ranking_count(ranking), 0);
    for (size_t i = 0; i < tw_ranking_count(ranking); i++) {
        tw_candidate candidate = {.struct_size = sizeof candidate};
        OK(tw_ranking_get(ranking, i, &candidate));
        check_candidate(cpu, problem, options, &candidate, args, &expected);
    }
    cpu->target = real;
    free(a.memory), free(b.memory), free(expected.memory);
    tw_ranking_destroy(ranking);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("maps");
    TCase *cases = tcase_create("maps");
    tcase_add_loop_test(cases, a_box_has_long_runs_on_both_sides_and_fits_32_bits, 0, TWI_COUNT(boxes));
    tcase_add_loop_test(cases, a_gpu_instance_says_in_numbers_why_it_declines, 0, TWI_COUNT(refusals));
    tcase_add_loop_test(cases, every_cpu_candidate_agrees_with_the_reference, 0,
                        TWI_COUNT(cpu_problems) * TWI_COUNT(cpu_dtypes));
    suite_add_tcase(suite, cases);
    return suite;
}
