#include "support/support.h"

#define TENSOR(count, ...) (&(tw_tensor_desc){.struct_size = sizeof(tw_tensor_desc), .rank = (count), __VA_ARGS__})
#define LENGTHS(...) .lengths = ((const int64_t[]){__VA_ARGS__})
#define STRIDES(...) .strides = ((const int64_t[]){__VA_ARGS__})
#define MODES(...) .modes = ((const int32_t[]){__VA_ARGS__})
#define DESC(...) (&(tw_problem_desc){.struct_size = sizeof(tw_problem_desc), __VA_ARGS__})

static tw_problem *problem;

START_TEST(labels_are_any_integers) {
    assert_ok(tw_problem_create(DESC(.a = TENSOR(2, MODES(-7, 1000), LENGTHS(4, 6), .dtype = TW_F16),
                                     .b = TENSOR(2, MODES(1000, 0), LENGTHS(6, 5)),
                                     .e = TENSOR(2, MODES(0, -7), LENGTHS(5, 4))),
                                &problem));
    ck_assert_str_eq(formatted(problem), "contraction bc,ca->ab b=4 a=5 c=6 dtype=f16");
}
END_TEST

START_TEST(einsum_letters_label_a_b_and_e_and_a_d_broadcasts) {
    assert_ok(tw_problem_create_einsum(
        "mk, nk -> mn",
        DESC(.a = TENSOR(2, LENGTHS(4, 6)), .b = TENSOR(2, LENGTHS(5, 6)),
             .d = {TENSOR(1, LENGTHS(5)), TENSOR(2, LENGTHS(4, 1)), TENSOR(0, .flags = TW_TENSOR_IS_E)},
             .e = TENSOR(2, LENGTHS(4, 5)), .element_op = "add_multiply_add"),
        &problem));
    ck_assert_str_eq(
        formatted(problem),
        "contraction mk,nk->mn m=4 n=5 k=6 dtype=f32 d0=n d1=m d2=mn d2.alias=e epilogue=add_multiply_add");
}
END_TEST

START_TEST(one_input_is_reduced_only_where_the_caller_says_so) {
    const tw_tensor_desc *matrix = TENSOR(2, LENGTHS(4, 6)), *row = TENSOR(1, LENGTHS(6)), *e = TENSOR(1, LENGTHS(4));
    assert_fails(tw_problem_create_einsum("mk,k->m", DESC(.a = matrix, .e = e), &problem), TW_ERROR_PROBLEM,
                 "tensor B is null");
    assert_fails(tw_problem_create_einsum("mk->m", DESC(.a = matrix, .b = row, .e = e), &problem), TW_ERROR_PROBLEM,
                 "B is given, but the spec names one input; write it like mk,kn->mn");
    assert_fails(tw_problem_create_gmnk(0, 1, 0, 1, DESC(.a = matrix, .e = e), &problem), TW_ERROR_PROBLEM,
                 "this contraction lacks tensor B");
    assert_ok(
        tw_problem_create_einsum("mk->m", DESC(.op = TW_REDUCE, .a = matrix, .e = e, .element_op = "min"), &problem));
    ck_assert_str_eq(formatted(problem), "reduce mk->m m=4 k=6 dtype=f32 op=min");
}
END_TEST

START_TEST(the_grouped_form_orders_modes_g_m_n_k) {
    const tw_problem_desc *desc = DESC(.a = TENSOR(4, LENGTHS(2, 3, 4, 6)), .b = TENSOR(3, LENGTHS(2, 5, 6)),
                                       .d = {TENSOR(4, LENGTHS(2, 3, 4, 5), STRIDES(0, 0, 0, 1))},
                                       .e = TENSOR(4, LENGTHS(2, 3, 4, 5)), .element_op = "add");
    assert_ok(tw_problem_create_gmnk(1, 2, 1, 1, desc, &problem));
    ck_assert_str_eq(
        formatted(problem),
        "contraction abce,ade->abcd a=2 b=3 c=4 d=5 e=6 dtype=f32 d0=abcd d0.strides=0,0,0,1 epilogue=add");
    assert_fails(tw_problem_create_gmnk(1, 1, 2, 1, desc, &problem), TW_ERROR_PROBLEM,
                 "A has 4 modes, but 3 are named for it");
}
END_TEST

START_TEST(gemm_permute_takes_orders_and_strides) {
    tw_gemm_permute_desc gemm = {
        .struct_size = sizeof gemm, .g0 = 2, .g1 = 3, .m = 4, .n = 5, .k = 6, .a_dtype = TW_BF16};
    assert_ok(tw_problem_create_gemm_permute(&gemm, &problem));
    ck_assert_str_eq(formatted(problem), "contraction bhmk,bhkn->bhmn b=2 h=3 m=4 n=5 k=6 dtype=bf16");

    gemm.a_order = gemm.b_order = TW_COLUMN_MAJOR;
    gemm.a_leading_stride = 8;
    gemm.b_batch_stride = &(int64_t){0};
    gemm.stride_g0 = 60, gemm.stride_g1 = 5, gemm.stride_m = 15, gemm.stride_n = 1;
    assert_ok(tw_problem_create_gemm_permute(&gemm, &problem));
    ck_assert_str_eq(formatted(problem), "contraction bhkm,bhnk->bhmn b=2 h=3 m=4 n=5 k=6 dtype=bf16 "
                                         "a.strides=144,48,8,1 b.strides=0,0,6,1 e.strides=60,5,15,1");
    gemm.a_leading_stride = 3;
    assert_fails(tw_problem_create_gemm_permute(&gemm, &problem), TW_ERROR_PROBLEM,
                 "A's leading stride, 3, is less than the 4 elements that it steps over");
}
END_TEST

START_TEST(a_batched_transpose_swaps_h_and_w) {
    assert_ok(tw_problem_create_batched_transpose(TW_I8, 2, 3, 4, &problem));
    ck_assert_str_eq(formatted(problem), "transpose bhw->bwh b=2 h=3 w=4 dtype=i8");
    assert_fails(tw_problem_create_batched_transpose(TW_I8, 2, -3, 4, &problem), TW_ERROR_PROBLEM,
                 "mode h of E has the negative length -3");
}
END_TEST

START_TEST(elementwise_broadcasts_as_numpy_does) {
    tw_problem_desc desc = *DESC(.op = TW_ELEMENTWISE, .a = TENSOR(3, LENGTHS(2, 1, 4)), .b = TENSOR(2, LENGTHS(3, 1)),
                                 .e = TENSOR(3, LENGTHS(2, 3, 4)));
    assert_ok(tw_problem_create(&desc, &problem));
    ck_assert_str_eq(formatted(problem), "elementwise ac,b->abc a=2 c=4 b=3 dtype=f32 op=add");
    desc.b = TENSOR(2, LENGTHS(3, 2));
    assert_fails(tw_problem_create(&desc, &problem), TW_ERROR_PROBLEM,
                 "mode 2 has length 2 in B but 4 in E, and only 1 is broadcast");
}
END_TEST

START_TEST(mismatched_lengths_name_both_tensors) {
    assert_fails(tw_problem_create_einsum(
                     "mk,kn->mn",
                     DESC(.a = TENSOR(2, LENGTHS(4, 6)), .b = TENSOR(2, LENGTHS(7, 5)), .e = TENSOR(2, LENGTHS(4, 5))),
                     &problem),
                 TW_ERROR_PROBLEM, "mode k has length 7 in B but 6 in A");
}
END_TEST

START_TEST(null_arguments_are_named) {
    assert_fails(tw_problem_create(NULL, &problem), TW_ERROR_ARGUMENT, "desc is null");
    assert_fails(tw_problem_create(DESC(), NULL), TW_ERROR_ARGUMENT, "problem is null");
    assert_fails(tw_problem_create(DESC(), &problem), TW_ERROR_PROBLEM, "this contraction lacks tensor A");
    assert_fails(tw_problem_create(DESC(.a = TENSOR(1, .op = NULL)), &problem), TW_ERROR_ARGUMENT,
                 "A's lengths are null");
    assert_fails(tw_problem_create(&(tw_problem_desc){0}, &problem), TW_ERROR_ARGUMENT,
                 "struct_size is 0; set it to sizeof(tw_problem_desc)");
}
END_TEST

START_TEST(structs_of_other_releases_are_read_by_their_size) {
    struct {
        tw_gemm_permute_desc known;
        int64_t later;
    } desc = {{offsetof(tw_gemm_permute_desc, a_dtype), 1, 1, 4, 5, 6, .a_dtype = TW_I8}, 0};
    assert_ok(tw_problem_create_gemm_permute(&desc.known, &problem));
    ck_assert_str_eq(formatted(problem), "contraction bhmk,bhkn->bhmn b=1 h=1 m=4 n=5 k=6 dtype=f32");
    desc.known.struct_size = sizeof desc;
    assert_ok(tw_problem_create_gemm_permute(&desc.known, &problem));
    tw_problem_destroy(problem);
    desc.later = 1;
    ck_assert_int_eq(tw_problem_create_gemm_permute(&desc.known, &problem), TW_ERROR_UNSUPPORTED);
}
END_TEST

START_TEST(info_counts_work_and_spans) {
    problem = parsed("contraction mk,kn->mn m=1..4 n=5 k=6 dtype=f16 a.strides=-8,1 b.strides=0,1");
    tw_problem_info info = {.struct_size = sizeof info};
    assert_ok(tw_problem_get_info(problem, &info));
    ck_assert_double_eq(info.flops, 240);
    ck_assert_double_eq(info.bytes, 2 * (24 + 5 + 20));
    ck_assert(info.range_mode == 'm' && info.range_shortest == 1 && info.range_longest == 4);
    tw_range ranges[TW_MAX_RANGES];
    assert_ok(tw_problem_set_range(problem, 'k', 2));
    ck_assert_uint_eq(tw_problem_get_ranges(problem, ranges), 2);
    ck_assert(ranges[0].mode == 'k' && ranges[0].shortest == 2 && ranges[0].longest == 6 && ranges[1].mode == 'm');
    tw_tensor_info a = {.struct_size = sizeof a};
    assert_ok(tw_problem_get_tensor(problem, TW_TENSOR_A, &a));
    ck_assert(a.origin_bytes == 48 && a.span_bytes == 60);
    assert_fails(tw_problem_get_tensor(problem, TW_TENSOR_D0, &a), TW_ERROR_NOT_FOUND, "the problem has no tensor D0");
    tw_problem_destroy(problem);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("constructors", &tests);
    tcase_add_test(tests, labels_are_any_integers);
    tcase_add_test(tests, einsum_letters_label_a_b_and_e_and_a_d_broadcasts);
    tcase_add_test(tests, one_input_is_reduced_only_where_the_caller_says_so);
    tcase_add_test(tests, the_grouped_form_orders_modes_g_m_n_k);
    tcase_add_test(tests, gemm_permute_takes_orders_and_strides);
    tcase_add_test(tests, a_batched_transpose_swaps_h_and_w);
    tcase_add_test(tests, elementwise_broadcasts_as_numpy_does);
    tcase_add_test(tests, mismatched_lengths_name_both_tensors);
    tcase_add_test(tests, null_arguments_are_named);
    tcase_add_test(tests, structs_of_other_releases_are_read_by_their_size);
    tcase_add_test(tests, info_counts_work_and_spans);
    return suite;
}
