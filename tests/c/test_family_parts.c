/* The host halves of what kernel families share. */
#include "families/common/split_k.h"
#include "families/common/swap.h"
#include "families/common/tile_scheduler.h"
#include "problem/problem.h"
#include "support/support.h"

static twi_folded folded, room;

static void fold_text(const char *text) {
    tw_problem *problem = parsed(text);
    twi_fold(problem, 16, &folded);
    tw_problem_destroy(problem);
}

static const struct {
    int64_t k, wanted, granule, count, length;
} splits[] = {{100, 4, 1, 4, 25}, {100, 4, 16, 4, 32}, {96, 4, 16, 3, 32}, {5, 9, 1, 5, 1}, {5, 0, 16, 1, 16}};

START_TEST(no_slice_of_k_is_empty) {
    const twi_slices slices = twi_split_k(splits[_i].k, splits[_i].wanted, splits[_i].granule);
    ck_assert_int_eq(slices.count, splits[_i].count);
    ck_assert_int_eq(slices.length, splits[_i].length);
}
END_TEST

START_TEST(a_workspace_too_large_to_count_fits_no_limit) {
    ck_assert_uint_eq(twi_split_k_workspace(1, 7, 1024), 0);
    ck_assert_uint_eq(twi_split_k_workspace(3, 7, 1024), 21504);
    ck_assert_uint_eq(twi_split_k_workspace(4, INT64_C(1) << 31, INT64_C(1) << 31), SIZE_MAX);
}
END_TEST

START_TEST(the_last_band_has_the_rows_that_are_left) {
    const twk_tile_scheduler banded = twi_tile_scheduler(11, 5, 4, 1);
    ck_assert_uint_eq(banded.last_band, 2);
    ck_assert_uint_eq(banded.last_band_rows.value, 3);
    ck_assert_uint_eq(twi_tile_scheduler(3, 5, 4, 1).band_rows.value, 3);
    ck_assert_uint_eq(twi_tile_scheduler(3, 5, 0, 1).band_rows.value, 1);
}
END_TEST

START_TEST(groups_follow_each_other_in_a_table_of_modes) {
    fold_text("contraction mk,nk->mn m=4 n=5 k=6 dtype=f16");
    TWK_MODE_TABLE(2, TWK_B + 1) table = {0};
    twi_mode_list list;
    twi_clear_modes(&list);
    twi_append_group(&list, &folded, TWI_N, NULL);
    twi_write_modes(TWI_MODE_TABLE(&table), &list, NULL);
    const twk_mode_group in_bytes = twi_write_modes(TWI_MODE_TABLE(&table), &list, folded.dtype);
    ck_assert(in_bytes.first == 1 && in_bytes.end == 2 && in_bytes.size == 5);
    ck_assert_int_eq(table.stride[TWK_B][0], 6);
    ck_assert_int_eq(table.stride[TWK_B][1], 12);
}
END_TEST

START_TEST(a_swap_exchanges_the_problem_and_the_call_alike) {
    fold_text("contraction mk,nk->mn m=4 n=5 k=6 a.dtype=f16 b.dtype=f32 e.dtype=f32 a.op=abs");
    ck_assert_ptr_eq(twi_orient(&folded, false, &room), &folded);
    const twi_folded *oriented = twi_orient(&folded, true, &room);
    ck_assert(oriented->group[TWI_M].size == 5 && oriented->dtype[TWK_B] == TW_F16 && oriented->b_op == TWK_ABS);

    char a, b;
    const twi_call call = {.tensor = {&a, &b}, .ops = {.a_op = TWK_ABS, .dtype = {TWK_F16, TWK_F32}, .conjugate = 1}};
    void *tensor[TWK_TENSORS];
    twk_ops ops;
    twi_bind_call(&call, true, tensor, &ops);
    ck_assert(tensor[TWK_A] == &b && tensor[TWK_B] == &a);
    ck_assert(ops.a_op == TWK_IDENTITY && ops.b_op == TWK_ABS && ops.dtype[TWK_B] == TWK_F16 && ops.conjugate == 2);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("family_parts", &tests);
    add_table_test(tests, no_slice_of_k_is_empty, splits);
    tcase_add_test(tests, a_workspace_too_large_to_count_fits_no_limit);
    tcase_add_test(tests, the_last_band_has_the_rows_that_are_left);
    tcase_add_test(tests, groups_follow_each_other_in_a_table_of_modes);
    tcase_add_test(tests, a_swap_exchanges_the_problem_and_the_call_alike);
    return suite;
}
