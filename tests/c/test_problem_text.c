#include "support/support.h"

#define GEMM "contraction mk,kn->mn m=4 n=5 k=6"

static const char *const canonical[] = {
    "contraction bhmk,bhkn->bmhn b=8 h=32 m=2048 n=128 k=2048 dtype=bf16",
    "contraction mk,nk->mn m=4096 n=14336 k=4096 dtype=f16 d0=n epilogue=add_gelu",
    "contraction mk,kn->mn m=100 n=60 k=70 dtype=i8 a.strides=128,1 e.dtype=i32",
    "contraction mk,kn->mn m=1..8192 n=5 k=6 dtype=f32 compute=tf32 a.strides=6,1",
    "contraction mk,kn->mn m=4 n=5 k=6 dtype=c64 a.conj=1 b.op=negate d0=mn d0.alias=e epilogue=bilinear",
    ("contraction mk,kn->mn m=4 n=5 k=6 dtype=e4m3 d0=m d0.dtype=f32 d1= d1.dtype=f32 d2=n e.dtype=bf16 "
     "epilogue=multiply_multiply_add"),
    "contraction iijk,kl->jl j=10 l=5 i=3 k=12 dtype=f64 e.strides=-5,-1 epilogue=scale_fast_gelu",
    "contraction ,-> dtype=f32",
    "contraction aA,A->a a=2 A=0 dtype=f32",
    "transpose nchw->nhwc n=32 c=64 h=56 w=56 dtype=f16 a.op=scale e.dtype=f32",
    "elementwise bmn,n->bmn b=8 m=512 n=4096 dtype=f16 a.alias=e op=bilinear",
};

START_TEST(text_survives_a_round_trip) { ck_assert_str_eq(formatted(parsed(canonical[_i])), canonical[_i]); }
END_TEST

static const char *const spellings[] = {
    "\xef\xbb\xbf" GEMM " dtype=f16 d0=n epilogue=add\r\n",
    "CONTRACTION mk,kn->mn k=6 n=5 m=4 DTYPE=Half D0=n Epilogue=ADD",
    "  contraction\tmk, kn -> mn  m = 4 n= 5 k =6 dtype=float16 d0=n epilogue=bias  # a comment",
    GEMM " dtype=f16 a.strides=6, 1 compute=f16 d0=n b.op=identity a.conj=1 epilogue=add",
};

START_TEST(other_spellings_read_alike) {
    ck_assert_str_eq(formatted(parsed(spellings[_i])), GEMM " dtype=f16 d0=n epilogue=add");
}
END_TEST

static const char *const refusals[][2] = {
    {"", "a problem starts with its operation and modes, as in: contraction mk,kn->mn m=4 n=5 k=6"},
    {"gemm mk,kn->mn", "'gemm' is not an operation; use contraction, transpose, elementwise or reduce"},
    {"contraction mk,kn m=4", "'mk,kn' lacks '->' and the output's modes, as in mk,kn->mn"},
    {"transpose a,b->ab a=1 b=2", "'a,b->ab' has the wrong number of inputs; write it like hw->wh"},
    {"contraction m1,1n->mn m=1 n=1", "'1' in A's modes is not a letter"},
    {"contraction mk,kn->mn m=4 n=5", "mode k has no length; add, say, k=64"},
    {GEMM " K=7", "K has a length, but no tensor has that mode"},
    {GEMM " m=4", "m is given twice"},
    {GEMM " f16", "'f16' is not of the form key=value"},
    {"transpose a->a a=1e3", "a=1e3 is not a length: write a whole number from 0 to 2^60, or a range such as 1..64"},
    {"transpose a->a a=9..3", "a=9..3 is not a range of lengths"},
    {"transpose abcdefghi->abcdefghi a=1..2 b=1..2 c=1..2 d=1..2 e=1..2 f=1..2 g=1..2 h=1..2 i=1..2",
     "a problem has at most 8 ranges"},
    {GEMM " a.strides=1", "a.strides has 1 numbers, and A has 2 modes"},
    {GEMM " d0.dtype=f16", "a key starts with 'd0.', but the problem gives no modes for d0"},
    {GEMM " d1=n epilogue=add", "D1 is given without D0"},
    {GEMM " d0=k epilogue=add", "mode k of D0 is not in E"},
    {GEMM " d0=n", "D0 is given, but no epilogue, such as add, uses it"},
    {GEMM " d0=n epilogue=add_add", "the epilogue add_add takes 2 D tensors, and the problem has 1"},
    {GEMM " d0=n d0.alias=e epilogue=add", "D0 is E itself, so it needs E's type, modes and strides"},
    {GEMM " e.strides=4,1", "E overlaps itself: mode m has length 4 and stride 4"},
    {GEMM " e.strides=5,0", "E overlaps itself: mode n has length 5 and stride 0"},
    {GEMM " a.dtype=c64", "A is complex, so E cannot be f32"},
    {GEMM " dtype=c64 epilogue=relu", "activations are not defined on complex numbers"},
    {GEMM " compute=i8", "compute=i8 needs integer inputs, and A is f32"},
    {"contraction mk,kn->mz m=4 n=5 k=6 z=2", "mode z of E is in no input"},
    {"contraction mk,km->mm m=4 k=6", "mode m appears twice in E"},
    {"transpose ab->a a=2 b=3", "mode b of A is not in E"},
    {"transpose ab->ba a=4294967296 b=4294967296", "A's size overflows at mode a: a tensor spans at most 2^60 bytes"},
    {"transpose abcdefghijklmnopqrstuvwxyzABCDEFG->a", "A has more than 32 modes, the limit for a tensor"},
};

START_TEST(bad_text_is_refused_with_its_cause) {
    tw_problem *problem = (tw_problem *)&problem;
    assert_fails(tw_problem_parse(refusals[_i][0], &problem), TW_ERROR_PROBLEM, refusals[_i][1]);
    ck_assert_ptr_null(problem);
}
END_TEST

START_TEST(text_has_a_limit) {
    char text[8194];
    tw_problem *problem;
    snprintf(text, sizeof text, "%-8192s", GEMM);
    ck_assert_str_eq(formatted(parsed(text)), GEMM " dtype=f32");
    snprintf(text, sizeof text, "%-8193s", GEMM);
    assert_fails(tw_problem_parse(text, &problem), TW_ERROR_PROBLEM, "a problem's text has at most 8192 bytes");
}
END_TEST

START_TEST(format_truncates_as_snprintf_does) {
    tw_problem *problem = parsed(GEMM);
    char text[8];
    ck_assert_uint_eq(tw_problem_format(problem, text, sizeof text), strlen(GEMM " dtype=f32"));
    ck_assert_str_eq(text, "contrac");
    tw_problem_destroy(problem);
}
END_TEST

#define BYTES(literal) literal, sizeof(literal) - 1

static const struct {
    const char *bytes;
    size_t length;
} files[] = {
    {BYTES("# heading\n\ntranspose a->a a=2\ntranspose a->a a=3 dtype=i8 # why\n")},
    {BYTES("\xef\xbb\xbftranspose a->a a=2\r\n \r\ntranspose a->a a=3 dtype=i8")},
    {BYTES("transpose a->a a=2\rtranspose a->a a=3 dtype=i8\r\x1a")},
};

static void assert_two_transposes(const char *path) {
    tw_workload *workload;
    assert_ok(tw_workload_load(path, TW_BF16, &workload));
    ck_assert_uint_eq(tw_workload_count(workload), 2);
    const char *const expected[] = {"transpose a->a a=2 dtype=bf16", "transpose a->a a=3 dtype=i8"};
    for (int i = 0; i < 2; i++) {
        char text[64];
        tw_problem_format(tw_workload_problems(workload)[i], text, sizeof text);
        ck_assert_str_eq(text, expected[i]);
    }
    tw_workload_destroy(workload);
}

START_TEST(a_workload_reads_however_it_was_saved) {
    write_text(scratch_path("w.txt"), files[_i].bytes, files[_i].length);
    assert_two_transposes(scratch_path("w.txt"));
}
END_TEST

START_TEST(a_workload_may_be_utf16) {
    char wide[256] = "\xff\xfe";
    for (size_t i = 0; i < files[0].length; i++) wide[2 + 2 * i] = files[0].bytes[i];
    write_text(scratch_path("w.txt"), wide, 2 + 2 * files[0].length);
    assert_two_transposes(scratch_path("w.txt"));
}
END_TEST

START_TEST(a_workload_names_its_bad_line) {
    write_text(scratch_path("w.txt"), BYTES("transpose a->a a=2\r\n\r\ntranspose a->a\r\n"));
    tw_workload *workload;
    ck_assert_int_eq(tw_workload_load(scratch_path("w.txt"), TW_F32, &workload), TW_ERROR_PROBLEM);
    ck_assert_str_eq(strstr(tw_last_error(), "w.txt"), "w.txt:3: mode a has no length; add, say, a=64");
    ck_assert_int_eq(tw_workload_load(scratch_path("none.txt"), TW_F32, &workload), TW_ERROR_IO);
    assert_fails(tw_workload_load("/dev/zero", TW_F32, &workload), TW_ERROR_IO,
                 "/dev/zero is over the limit of 16777216 bytes");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("problem text", &tests);
    add_table_test(tests, text_survives_a_round_trip, canonical);
    add_table_test(tests, other_spellings_read_alike, spellings);
    add_table_test(tests, bad_text_is_refused_with_its_cause, refusals);
    tcase_add_test(tests, text_has_a_limit);
    tcase_add_test(tests, format_truncates_as_snprintf_does);
    add_table_test(tests, a_workload_reads_however_it_was_saved, files);
    tcase_add_test(tests, a_workload_may_be_utf16);
    tcase_add_test(tests, a_workload_names_its_bad_line);
    return suite;
}
