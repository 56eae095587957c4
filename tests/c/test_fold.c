#include "problem/problem.h"
#include "route/route.h"
#include "support/support.h"

static twi_folded folded;

static void fold_text(const char *text) {
    tw_problem *problem = parsed(text);
    twi_fold(problem, 16, &folded);
    tw_problem_destroy(problem);
}

static const char *const groupings[][2] = {
    {"contraction bhmk,bhkn->bhmn b=2 h=3 m=4 n=5 k=6", "G 6 M 4 N 5 K 6"},
    {"contraction bhmk,bhkn->bmhn b=2 h=3 m=4 n=5 k=6", "G 3 2 M 4 N 5 K 6"},
    {"contraction bmk,kn->bmn b=2 m=4 n=5 k=6", "G M 8 N 5 K 6"},
    {"contraction bmk,bkn->bmn b=2 m=4 n=5 k=6 b.strides=0,5,1", "G M 8 N 5 K 6"},
    {"contraction mk,kn->nm m=4 n=5 k=6", "G M 5 N 4 K 6 swapped"},
    {"contraction mk,kn->mn m=1 n=96 k=64 a.strides=7,1", "G M N 96 K 64"},
    {"contraction ghmk,ghkn->ghmn g=2 h=3 m=1 n=20 k=8 e.strides=144,24,24,1", "G 3 2 M N 20 K 8"},
    {"contraction ipq,jqp->ij i=4 j=6 p=0 q=8", "G M 4 N 6 K 0"},
    {"contraction iijk,kl->jl i=3 j=10 k=12 l=5", "G M 10 N 5 K 12 3"},
    {"transpose nchw->nhwc n=2 c=3 h=4 w=5", "G 3 20 2 M N K"},
    {"elementwise bmn,n->bmn b=2 m=3 n=4", "G 4 6 M N K"},
};

START_TEST(modes_are_dropped_sorted_and_merged) {
    fold_text(groupings[_i][0]);
    char shown[128];
    twi_text text = twi_text_in(shown, sizeof shown);
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        twi_append(&text, "%s%c", id ? " " : "", "GMNK"[id]);
        for (int i = 0; i < folded.group[id].count; i++)
            twi_append(&text, " %" PRId64, twi_modes(&folded, id)[i].length);
    }
    twi_append(&text, "%s", folded.swapped ? " swapped" : "");
    ck_assert_str_eq(shown, groupings[_i][1]);
}
END_TEST

static const char *const gpu_routes[][2] = {
    {"contraction mk,nk->mn m=64 n=64 k=64 dtype=f16", ""},
    {"contraction mk,kn->mn m=64 n=63 k=64 dtype=f16", " pack_b stage_e pack_b+stage_e"},
    {"contraction mk,nk->mn m=64 n=64 k=64 dtype=f16 a.op=relu", " pack_a"},
    {"contraction mk,kn->mn m=64 n=64 k=64 dtype=fp8", " pack_b widen+pack_a+pack_b"},
    {"contraction ij,jk->k i=9 j=20 k=8", " sum_first"},
    {"contraction mk,kn->mn m=64 n=64 k=64 dtype=c64", " as_real"},
};

START_TEST(routes_are_offered_only_where_they_can_help) {
    fold_text(gpu_routes[_i][0]);
    unsigned routes[TWI_MAX_ROUTES];
    const int count = twi_list_routes(&folded, TWI_CUDA, routes);
    char shown[256];
    twi_text text = twi_text_in(shown, sizeof shown);
    for (int i = 1; i < count; i++) {
        twi_append(&text, " ");
        twi_append_route(&text, routes[i]);
    }
    ck_assert_uint_eq(routes[0], 0);
    ck_assert_str_eq(shown, gpu_routes[_i][1]);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("fold", &tests);
    add_table_test(tests, modes_are_dropped_sorted_and_merged, groupings);
    add_table_test(tests, routes_are_offered_only_where_they_can_help, gpu_routes);
    return suite;
}
