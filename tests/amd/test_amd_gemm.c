/* What the shipped gfx942 contraction instances take and refuse, and what the cost model makes of them. */
#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/tilewright.h>

#include "base/arith.h"
#include "device/device.h"

#define OK(call) ck_assert_msg((call) == TW_OK, "%s", tw_last_error())

#define MK_NK "contraction_gfx942_mfma_f16_mk_nk_64x64x32_i16x16x16_w2x2_s2"
#define MK_KN "contraction_gfx942_mfma_f16_mk_kn_64x64x32_i16x16x16_w2x2_s2"
#define KM_KN "contraction_gfx942_mfma_f16_km_kn_64x64x32_i16x16x16_w2x2_s2"
#define LARGEST "contraction_gfx942_mfma_f16_mk_nk_256x256x32_i16x16x16_w2x2_s2"
#define MATVEC "contraction_gfx942_matvec_f16_1x8x8"

static tw_device *device;

static void open_gfx942(void) { OK(tw_device_open_arch("gfx942", &device)); }
static void close_gfx942(void) { tw_device_close(device); }

static tw_problem *contraction(const char *text) {
    char line[256];
    tw_problem *problem = NULL;
    (void)snprintf(line, sizeof line, "contraction %s", text);
    OK(tw_problem_parse_as(line, TW_F16, &problem));
    return problem;
}

static int matrix_instances_for(const tw_problem *problem) {
    int count = 0;
    for (size_t i = 0; i < tw_instance_count(); i++) {
        const tw_instance *instance = tw_instance_at(i);
        const bool is_mfma = strcmp(tw_instance_parameter(instance, "family"), "mfma") == 0;
        count += is_mfma && tw_instance_supports(instance, device, problem, NULL) == TW_OK;
    }
    return count;
}

static const tw_dtype workload_types[] = {TW_F16, TW_BF16, TW_F32, TW_F64, TW_I8, TW_E4M3FNUZ};

START_TEST(every_gemm_workload_line_has_five_matrix_instances) {
    const char *const files[] = {TW_SOURCE_DIR "/bench/workloads/gemm.txt",
                                 TW_SOURCE_DIR "/bench/workloads/gemm-permute.txt"};
    for (size_t file = 0; file < TWI_COUNT(files); file++) {
        tw_workload *workload = NULL;
        OK(tw_workload_load(files[file], workload_types[_i], &workload));
        ck_assert_uint_gt(tw_workload_count(workload), 20);
        for (size_t line = 0; line < tw_workload_count(workload); line++) {
            const int count = matrix_instances_for(tw_workload_problems(workload)[line]);
            ck_assert_msg(count >= 5, "problem %zu of %s has %d instances", line + 1, files[file], count);
        }
        tw_workload_destroy(workload);
    }
}
END_TEST

/* Two problems on either side of a limit. */
static const struct limit {
    const char *instance, *taken, *refused, *reason;
} limits[] = {
    {MK_NK, "mk,nk->mn m=9 n=9 k=8", "mk,nk->mn m=9 n=9 k=7", "k=7 is less than the 8 elements of one load"},
    {MK_KN, "mk,kn->mn m=9 n=8 k=9", "mk,kn->mn m=9 n=7 k=9", "n=7 is less than the 8 elements of one load"},
    {KM_KN, "km,kn->mn m=9 n=9 k=1", "km,kn->mn m=9 n=9 k=0", "k=0"},
    {MK_KN, "mk,kn->mn m=9 n=9 k=9", "mk,nk->mn m=9 n=9 k=9", "needs an n mode with stride 1 in B"},
    {MK_NK, "mk,nk->nm m=9 n=9 k=9", "km,nk->mn m=9 n=9 k=9", "needs a k mode with stride 1 in both A and B"},
    {KM_KN, "km,kn->mn m=9 n=9 k=9 a.strides=0,1", "km,kn->mn m=9 n=9 k=9 a.strides=-9,1", "A has stride -9 along k"},
    {MK_NK, "mk,nk->mn m=999999 n=9 k=9 a.strides=17000000,1", "mk,nk->mn m=3 n=9 k=9 a.strides=1073741832,1",
     "a tile of A may span 4294967362 bytes"},
    {KM_KN, "km,kn->mn m=99999 n=9 k=999999", "km,kn->mn m=9 n=9 k=99 a.strides=40000000,1", "a tile of A may span"},
    {MK_NK, "bmk,bnk->bmn b=16777215 m=2 n=2 k=8", "bmk,bnk->bmn b=16777216 m=2 n=2 k=8", "more than a grid holds"},
    {LARGEST, "mpk,npk->mn m=9 n=9 p=3 k=9", "pmk,pnk->mn m=9 n=9 p=3 k=9", "k has 2 modes that do not merge"},
    {MK_NK, "pmk,pnk->mn m=9 n=9 p=3 k=9", "mk,nk->mn m=9 n=9 k=9 a.op=relu", "with no element op"},
    {MK_NK, "mk,nk->mn m=9 n=9 k=9 e.dtype=f64 compute=f16", "mk,nk->mn m=9 n=9 k=9 b.dtype=e4m3",
     "must be stored as f16"},
    {MATVEC, "mk,nk->mn m=2 n=9 k=8 a.strides=16,1", "mk,nk->mn m=2 n=9 k=8 a.strides=9,1", "A's rows are not aligned"},
    {MATVEC, "mk,nk->nm m=2 n=9 k=8 a.strides=16,1", "mk,nk->nm m=2 n=9 k=8 a.strides=9,1", "A's rows are not aligned"},
};

START_TEST(a_problem_past_a_limit_is_declined_with_the_reason) {
    const struct limit *limit = &limits[_i];
    const tw_instance *instance = NULL;
    OK(tw_instance_find(limit->instance, &instance));
    tw_problem *taken = contraction(limit->taken), *refused = contraction(limit->refused);
    OK(tw_instance_supports(instance, device, taken, NULL));
    ck_assert_int_eq(tw_instance_supports(instance, device, refused, NULL), TW_ERROR_UNSUPPORTED);
    ck_assert_msg(strstr(tw_last_error(), limit->reason), "%s", tw_last_error());
    tw_problem_destroy(taken);
    tw_problem_destroy(refused);
}
END_TEST

typedef struct pick {
    long tile_m, tile_n, splits;
    size_t workspace_size;
} pick;

static long splits_of(const tw_candidate *candidate) {
    return strtol(strstr(candidate->choice, "split_k=") + strlen("split_k="), NULL, 10);
}

static pick model_pick(const char *text) {
    const tw_plan_options options = {.struct_size = sizeof options, .tuning = TW_TUNING_MODEL};
    tw_candidate best = {.struct_size = sizeof best};
    tw_problem *problem = contraction(text);
    tw_ranking *ranking = NULL;
    OK(tw_rank(device, problem, &options, &ranking));
    OK(tw_ranking_get(ranking, 0, &best));
    ck_assert_str_eq(tw_instance_parameter(best.instance, "family"), "mfma");

    char *rest = NULL;
    pick found = {.workspace_size = best.workspace_size};
    found.tile_m = strtol(tw_instance_parameter(best.instance, "tile"), &rest, 10);
    found.tile_n = strtol(rest + 1, NULL, 10);
    found.splits = splits_of(&best);
    tw_ranking_destroy(ranking);
    tw_problem_destroy(problem);
    return found;
}

START_TEST(a_large_problem_gets_a_large_tile_and_no_split) {
    const pick found = model_pick("mk,nk->mn m=9700 n=12200 k=6000");
    ck_assert_int_ge(found.tile_m * found.tile_n, 128L * 128);
    ck_assert_int_eq(found.splits, 1);
    ck_assert_uint_eq(found.workspace_size, 0);
}
END_TEST

/* The estimate of the stream-K instance's best choice, over that of its twin's. */
static double streamed_over_tiled(const char *text) {
    const char *const names[] = {LARGEST "_streamk", LARGEST};
    double seconds[2];
    tw_problem *problem = contraction(text);
    for (int i = 0; i < 2; i++) {
        const tw_plan_options options = {
            .struct_size = sizeof options, .instance = names[i], .tuning = TW_TUNING_MODEL};
        tw_candidate best = {.struct_size = sizeof best};
        tw_ranking *ranking = NULL;
        OK(tw_rank(device, problem, &options, &ranking));
        OK(tw_ranking_get(ranking, 0, &best));
        seconds[i] = best.estimated_seconds;
        tw_ranking_destroy(ranking);
    }
    tw_problem_destroy(problem);
    return seconds[0] / seconds[1];
}

START_TEST(stream_k_wins_only_where_the_last_round_of_tiles_is_partly_empty) {
    ck_assert_double_lt(streamed_over_tiled("mk,nk->mn m=5120 n=4096 k=8192"), 0.75); /* 320 tiles on 304 units */
    ck_assert_double_gt(streamed_over_tiled("mk,nk->mn m=4864 n=4096 k=8192"), 1);    /* 304 */
    ck_assert_double_gt(streamed_over_tiled("mk,nk->mn m=4608 n=4096 k=8192"), 1);    /* 288 */
}
END_TEST

START_TEST(few_rows_get_a_skinny_tile) { ck_assert_int_le(model_pick("mk,nk->mn m=5 n=30000 k=3000").tile_m, 32); }
END_TEST

START_TEST(a_long_sum_is_split_through_workspace) {
    const pick found = model_pick("mk,nk->mn m=64 n=64 k=300000");
    ck_assert_int_ge(found.splits, 16);
    ck_assert_uint_ge(found.workspace_size, (size_t)found.splits * 64 * 64 * sizeof(float));
}
END_TEST

START_TEST(with_no_workspace_no_candidate_splits_a_long_sum) {
    const size_t none = 0;
    const tw_plan_options options = {
        .struct_size = sizeof options, .tuning = TW_TUNING_MODEL, .workspace_limit = &none};
    tw_problem *problem = contraction("mk,nk->mn m=64 n=64 k=300000");
    tw_ranking *ranking = NULL;
    OK(tw_rank(device, problem, &options, &ranking));
    int matrix_candidates = 0;
    for (size_t i = 0; i < tw_ranking_count(ranking); i++) {
        tw_candidate candidate = {.struct_size = sizeof candidate};
        OK(tw_ranking_get(ranking, i, &candidate));
        ck_assert_uint_eq(candidate.workspace_size, 0);
        if (strcmp(tw_instance_parameter(candidate.instance, "family"), "mfma") != 0) continue;
        ck_assert_int_eq(splits_of(&candidate), 1);
        matrix_candidates++;
    }
    ck_assert_int_gt(matrix_candidates, 0);
    tw_ranking_destroy(ranking);
    tw_problem_destroy(problem);
}
END_TEST

static const tw_instance *first_ranked(const tw_problem *problem) {
    const tw_plan_options options = {.struct_size = sizeof options, .tuning = TW_TUNING_MODEL};
    tw_candidate candidate = {.struct_size = sizeof candidate};
    tw_ranking *ranking = NULL;
    OK(tw_rank(device, problem, &options, &ranking));
    OK(tw_ranking_get(ranking, 0, &candidate));
    tw_ranking_destroy(ranking);
    return candidate.instance;
}

START_TEST(an_instance_that_spills_is_not_the_pick) {
    twi_arch_table table = *device->tables[0];
    struct tw_instance *copies = malloc(table.count * sizeof *copies);
    table.instances = memcpy(copies, table.instances, table.count * sizeof *copies);
    device->tables[0] = &table;
    tw_problem *problem = contraction("mk,nk->mn m=12000 n=12000 k=6000");
    const tw_instance *fastest = first_ranked(problem);
    copies[fastest - copies].resources = &(twi_resources){.spills = 1};
    ck_assert_ptr_ne(first_ranked(problem), fastest);
    ck_assert_str_eq(tw_instance_parameter(first_ranked(problem), "family"), "mfma");
    tw_problem_destroy(problem);
    free(copies);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("amd_gemm");
    TCase *tests = tcase_create("gfx942");
    tcase_add_checked_fixture(tests, open_gfx942, close_gfx942);
    tcase_add_loop_test(tests, every_gemm_workload_line_has_five_matrix_instances, 0, TWI_COUNT(workload_types));
    tcase_add_loop_test(tests, a_problem_past_a_limit_is_declined_with_the_reason, 0, TWI_COUNT(limits));
    tcase_add_test(tests, a_large_problem_gets_a_large_tile_and_no_split);
    tcase_add_test(tests, stream_k_wins_only_where_the_last_round_of_tiles_is_partly_empty);
    tcase_add_test(tests, few_rows_get_a_skinny_tile);
    tcase_add_test(tests, a_long_sum_is_split_through_workspace);
    tcase_add_test(tests, with_no_workspace_no_candidate_splits_a_long_sum);
    tcase_add_test(tests, an_instance_that_spills_is_not_the_pick);
    suite_add_tcase(suite, tests);
    return suite;
}
