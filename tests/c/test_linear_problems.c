/* Stating problems with scales, a gate or ids, and running them from C. */
#include "support/support.h"

static tw_tensor_desc tensor(tw_dtype dtype, int32_t rank, const int64_t *lengths) {
    return (tw_tensor_desc){.struct_size = sizeof(tw_tensor_desc), .dtype = dtype, .rank = rank, .lengths = lengths};
}

static const char *const texts[] = {
    "mk,nk->mn dtype=bf16 b.dtype=u4 b_scales=nk b_scales.blocks=1,32 b_zeros=nk b_zeros.blocks=1,32",
    "mk,nk->mn dtype=e4m3 e.dtype=bf16 a_scales=mk a_scales.blocks=1,32 b_scales=nk b_scales.blocks=4,32",
    "mk,gnk->mn g=2 offsets=g gate=gpt_oss interleaved=1 d0=gn epilogue=add",
    "msk,gnk->mn g=2 s=3 ids=ms ids.dtype=i64 weights=ms batch_invariant=1",
    "mk,nk->mn gate=add_leaky",
    "mk,nk->mn d0=n d1=mn epilogue=add_silu_multiply",
};

static tw_problem *with_lengths(const char *text, tw_status *status) {
    char whole[256];
    tw_problem *problem;
    snprintf(whole, sizeof whole, "contraction %s m=3 n=8 k=64", text);
    *status = tw_problem_parse(whole, &problem);
    return problem;
}

START_TEST(its_text_keeps_every_setting) {
    tw_status status;
    char first[8192], settings[256];
    tw_problem *problem = with_lengths(texts[_i], &status);
    assert_ok(status);
    snprintf(first, sizeof first, "%s", formatted(problem));
    ck_assert_str_eq(formatted(parsed(first)), first);
    snprintf(settings, sizeof settings, "%s", texts[_i]);
    for (const char *word = strtok(settings, " "); word; word = strtok(NULL, " "))
        ck_assert_msg(strstr(first, word), "%s lacks %s", first, word);
}
END_TEST

static const char *const refusals[][2] = {
    {"mk,nk->mn b.dtype=u4", "B is u4, which only a tensor with scales can be"},
    {"mk,nk->mn b_scales=n", "B is f32, and must be of 4 or 8 bits for scales"},
    {"mk,nk->mn b.dtype=i8 b_scales=n b_zeros=n", "B is i8, and must be u4 or u8 for zero points"},
    {"mk,nk->mn a.dtype=i8 a_scales=m a_scales.blocks=2", "A has blocks along mode m; they may lie along only N and K"},
    {"mk,nk->mn gate=silu a.op=relu", "the inputs of a problem with scales, a gate or ids take no op; alpha scales"},
    {"mk,nk->mn gate=silu dtype=c64", "A is c64, and must be a real float in a problem with scales, a gate or ids"},
    {"mk,nk->mn interleaved=1", "only a gate can be interleaved"},
    {"mk,gnk->mn g=2 ids=m offsets=g", "a contraction has offsets or ids, not both"},
    {"msk,gnk->mn g=2 s=2 ids=ms tail=keep", "a sum over slots writes all of E, and has no tail to keep"},
    {"mk,gnk->mn g=65537 ids=m", "g=65537 is more than 65536, the limit with scales, a gate or ids"},
};

START_TEST(a_bad_one_is_refused) {
    tw_status status;
    ck_assert_ptr_null(with_lengths(refusals[_i][0], &status));
    assert_fails(status, TW_ERROR_PROBLEM, refusals[_i][1]);
}
END_TEST

/* Expert g multiplies by g + 1, as a code of 2 less a zero point of 1, times its scale. */
START_TEST(a_routed_product_adds_its_weighted_slots) {
    const tw_tensor_desc a = tensor(TW_F32, 2, (int64_t[]){2, 1}), b = tensor(TW_U8, 3, (int64_t[]){3, 1, 1});
    const tw_tensor_desc side = tensor(TW_DTYPE_DEFAULT, 3, b.lengths),
                         slots = tensor(TW_DTYPE_DEFAULT, 2, (int64_t[]){2, 2});
    const tw_problem_desc desc = {.struct_size = sizeof desc,
                                  .a = &a,
                                  .b = &b,
                                  .e = &a,
                                  .b_scales = &side,
                                  .b_zeros = &side,
                                  .ids = &slots,
                                  .weights = &slots};
    const float x[] = {1, 2}, scales[] = {1, 2, 3}, weights[] = {0.75F, 0.25F, 0.5F, 0.5F};
    const uint8_t codes[] = {2, 2, 2}, zeros[] = {1, 1, 1};
    const int32_t ids[] = {1, 0, 1, 2};
    float e[2] = {0};
    tw_run_args args = {.struct_size = sizeof args,
                        .a = x,
                        .b = codes,
                        .e = e,
                        .b_scales = scales,
                        .b_zeros = zeros,
                        .ids = ids,
                        .weights = weights};
    tw_problem *problem;
    tw_device *cpu;
    tw_plan *plan;
    assert_ok(tw_problem_create_routed(&desc, &problem));
    assert_ok(tw_device_open("cpu", &cpu));
    assert_ok(tw_plan_create(cpu, problem, NULL, &plan));
    assert_ok(_i ? tw_plan_run(plan, &args) : tw_reference_run(problem, &args));
    ck_assert_float_eq(e[0], 1.75F);
    ck_assert_float_eq(e[1], 5);
    args.b_scales = NULL;
    ck_assert_int_eq(tw_plan_run(plan, &args), TW_ERROR_ARGUMENT);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

/* The last has the codes of the one before, in other blocks. */
START_TEST(each_is_tuned_verified_and_remembered_apart) {
    tw_problem *problems[] = {
        parsed("contraction msk,gnk->mn g=3 m=5 s=2 n=8 k=32 ids=ms weights=ms"),
        parsed("transpose nk->nk n=3 k=64 e.dtype=i8 e_scales=n"),
        parsed("contraction mk,nk->mn m=2 n=8 k=64 gate=silu b.dtype=u4 b_scales=nk b_scales.blocks=1,32"),
        parsed("contraction mk,nk->mn m=2 n=8 k=64 gate=silu b.dtype=u4 b_scales=nk b_scales.blocks=1,16")};
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    const tw_plan_options options = {.struct_size = sizeof options, .threads = 1, .flags = TW_PLAN_VERIFY};
    assert_ok(tw_tune(cpu, (const tw_problem *const *)problems, 3, &options));
    for (int i = 0; i < 4; i++) {
        tw_ranking *ranking;
        tw_candidate best = {.struct_size = sizeof best};
        assert_ok(tw_rank(cpu, problems[i], &options, &ranking));
        assert_ok(tw_ranking_get(ranking, 0, &best));
        if (tw_ranking_count(ranking) > 1) ck_assert_int_eq(best.measured_seconds > 0, i < 3);
        tw_ranking_destroy(ranking);
        tw_problem_destroy(problems[i]);
    }
    tw_device_close(cpu);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("linear problems", &tests);
    tcase_set_timeout(tests, 60);
    add_table_test(tests, its_text_keeps_every_setting, texts);
    add_table_test(tests, a_bad_one_is_refused, refusals);
    tcase_add_loop_test(tests, a_routed_product_adds_its_weighted_slots, 0, 2);
    tcase_add_test(tests, each_is_tuned_verified_and_remembered_apart);
    return suite;
}
