/* Runs every CPU contraction instance in every way that it offers. The caches are said to be tiny, so that small
 * problems cross each kind of block boundary. Values are small integers, so results are compared bit for bit. */
#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "common/ops.h"
#include "registry/registry.h"

static const char *const shapes[] = {
    "mk,kn->mn m=1 n=1 k=1",
    "mk,kn->mn m=13 n=77 k=0",
    "mk,kn->mn m=37 n=131 k=67",
    "mk,nk->mn m=37 n=50 k=401",
    "mk,kn->mn m=53 n=150 k=128",
    "mk,nk->mn m=3 n=70 k=320 b.strides=-321,1",
    "km,kn->mn m=67 n=35 k=70",
    "km,nk->nm m=35 n=67 k=33",
    "mk,kn->mn m=3 n=531 k=41",
    "mk,k->m m=29 k=4133",
    "k,k-> k=9001",
    "m,n->mn m=2100 n=5",
    "bmk,bkn->bmn b=7 m=5 n=9 k=3",
    "bhmk,bhkn->bmnh b=2 h=3 m=7 n=18 k=9",
    "mk,kn->mn m=1100 n=7 k=5",
    "mk,kn->mn m=7 n=2300 k=5",
    "bk,bk->b b=150 k=3",
    "kb,kb->b b=150 k=5",
    "bmk,bnk->mnb b=41 m=3 n=2 k=4",
    "adb,cd->cba a=48 b=35 c=5 d=9",
    "adb,cd->cba a=20 b=32 c=3 d=37",
    "adb,cd->cba a=37 b=19 c=7 d=5",
    "dca,cbd->ba a=19 b=10 c=21 d=32",
    "cged,bafg->fedcba a=24 b=3 c=2 d=5 e=2 f=3 g=7",
    "ij,jk->k i=9 j=20 k=7",
    "mk,kn->mn m=9 n=20 k=11 a.strides=-30,-2 e.strides=-50,-2",
    "mk,kn->mn m=9 n=70 k=11 b.strides=0,1 e.strides=75,1",
    "ab-> a=70 b=301 a.strides=303,1",
    "ak,ak->a a=5 k=1203",
    "abc->b a=7 b=30 c=43",
    "ab,ba->ab a=70 b=131",
    "ab,ba-> a=170 b=150",
    "nc,dc->nd n=1701 c=3 d=3",
    "nab,nb->na n=1301 a=2 b=2",
    "na,nb->nab n=703 a=5 b=3 a.strides=6,1",
    "abn,bcn->acn n=211 a=6 b=5 c=4",
    "na,nb->ab n=3001 a=3 b=2",
    "nd,nd->d n=150 d=203",
    "exyz,uy->exuz e=9 x=5 y=6 z=10 u=7",
    "abcdefghij,bejxyz->axcdyfghiz a=3 b=2 c=2 d=2 e=2 f=2 g=2 h=2 i=2 j=2 x=2 y=2 z=2",
};

static const char *const types[] = {"dtype=f32", "dtype=f64", "dtype=bf16", "dtype=i8 e.dtype=i32", "dtype=c64"};

static const char *const variations[] = {
    "mk,kn->mn m=21 n=70 k=401 d0=mn d0.alias=e epilogue=bilinear",
    "mk,nk->mn m=21 n=70 k=401 dtype=f16 d0=n d1=m epilogue=add_add",
    "mk,kn->mn m=35 n=600 k=9 dtype=bf16 e.dtype=f32 d0=nm d0.dtype=f64 epilogue=add_relu",
    "mk,kn->mn m=35 n=70 k=1100 dtype=bf16",
    "km,nk->mn m=35 n=70 k=1100 dtype=bf16 e.dtype=f32",
    "mk,kn->mn m=2 n=70 k=45 dtype=f16",
    "mk,nk->mn m=2 n=70 k=45 dtype=f16",
    "mk,kn->mn m=35 n=70 k=2100 dtype=i8",
    "mk,kn->mn m=19 n=33 k=70 dtype=i8 e.dtype=bf16 d0=m d0.dtype=f32 d1= d1.dtype=f32 epilogue=multiply_multiply",
    "mk,kn->mn m=19 n=33 k=70 dtype=i8 e.dtype=i32 d0=n epilogue=add a.op=square",
    "mk,nk->mn m=19 n=33 k=70 dtype=i32",
    "km,kn->mn m=19 n=33 k=21 a.op=abs b.op=relu",
    "mk,kn->mn m=19 n=33 k=21 a.dtype=f64 b.dtype=f32 compute=bf16 e.dtype=f32 a.op=square",
    "mk,nk->mn m=19 n=33 k=21 a.dtype=e4m3 b.dtype=e5m2fnuz e.dtype=e5m2",
    "mk,nk->mn m=19 n=33 k=21 a.dtype=f32 b.dtype=f64 e.dtype=f32",
    "mk,kn->mn m=9 n=7 k=140 dtype=c128 a.conj=1 b.dtype=f32 d0=n d0.conj=1 epilogue=add",
    "adb,cd->cba a=32 b=20 c=5 d=9 d0=ab d1=c epilogue=add_add",
    "kb,kb->b b=150 k=5 dtype=f16 a.op=abs d0=b epilogue=add",
    "mk,kn->mn m=5 n=20 k=0 d0=n epilogue=add",
    "mk,kn->mn m=35 n=70 k=21 dtype=e4m3",
    "mk,kn->mn m=9 n=37 k=21 dtype=c128 b.conj=1 d0=mn d0.alias=e epilogue=bilinear",
    "nab,nb->na n=301 a=3 b=3 dtype=c128",
    "ab,ab->ab a=50 b=301 dtype=bf16 d0=ba d1=a epilogue=add_add",
    "ab,b->ab a=50 b=301 d0=ab d0.alias=e epilogue=bilinear",
    "ab->a a=50 b=301 dtype=i8 e.dtype=f64 a.op=square",
};

typedef struct trial {
    char text[256];
    twi_folded folded;
    twi_call call;
    char *memory[TWK_TENSORS];
    size_t e_bytes;
    char *e_before, *e_expected;
    twk_c128 one;
} trial;

static void fill(char *memory, size_t count, int dtype, unsigned *seed) {
    for (size_t i = 0; i < count; i++)
        twk_store_c128(memory, (twk_i64)i, dtype, twk_make_c128(rand_r(seed) % 7 - 3, rand_r(seed) % 5 - 2));
}

static void make_tensors(trial *t, const tw_problem *problem) {
    unsigned seed = 1;
    for (int tensor = TWK_E; tensor >= 0; tensor--) {
        tw_tensor_info info = {.struct_size = sizeof info};
        if (tw_problem_get_tensor(problem, tensor, &info) != TW_OK || info.span_bytes == 0) continue;
        const int folded_id = tensor <= TWK_B && t->folded.swapped ? TWK_A + TWK_B - tensor : tensor;
        if (tensor != TWK_E && (info.flags & TW_TENSOR_IS_E)) {
            t->call.tensor[folded_id] = t->call.tensor[TWK_E];
            continue;
        }
        t->memory[tensor] = malloc(info.span_bytes);
        fill(t->memory[tensor], info.span_bytes / tw_dtype_size(info.dtype), info.dtype, &seed);
        t->call.tensor[folded_id] = t->memory[tensor] + info.origin_bytes;
        if (tensor == TWK_E) t->e_bytes = info.span_bytes;
    }
    if (!t->folded.times_one) return;
    const int one = t->folded.swapped ? TWK_A : TWK_B;
    twk_store_f64(&t->one, 0, t->folded.dtype[one], 1);
    t->call.tensor[one] = &t->one;
}

static void make_ops(const twi_folded *folded, twk_ops *ops) {
    *ops = (twk_ops){.a_op = folded->a_op,
                     .b_op = folded->b_op,
                     .activation = folded->activation,
                     .compute = folded->compute,
                     .math = folded->math,
                     .conjugate = folded->conjugate,
                     .f32 = {.alpha = {folded->scaled ? 2 : 1}, .beta = {-3}},
                     .f64 = {.alpha = {folded->scaled ? 2 : 1}, .beta = {-3}}};
    for (int d = 0; d < TW_MAX_D; d++) ops->step[d] = folded->step[d];
    for (int tensor = 0; tensor < TWK_TENSORS; tensor++) ops->dtype[tensor] = folded->dtype[tensor];
}

static void move_to(const twi_folded *folded, twi_group_id group, int64_t *index, int64_t offsets[TWK_TENSORS]) {
    const twi_mode *modes = twi_modes(folded, group);
    for (int i = 0; i < folded->group[group].count; *index /= modes[i++].length)
        for (int tensor = 0; tensor < TWK_TENSORS; tensor++)
            offsets[tensor] += *index % modes[i].length * modes[i].stride[tensor];
}

static twk_c128 input(const trial *t, int tensor, int64_t offset) {
    const twk_ops *ops = &t->call.ops;
    const twk_c128 z = twk_load_c128(t->call.tensor[tensor], offset, ops->dtype[tensor]);
    if (twk_is_complex(ops->compute)) return twk_conjugate_c128(ops, tensor, z);
    return twk_make_c128(tensor == TWK_A ? twk_a_op_f64(ops, z.re) : twk_b_op_f64(ops, z.re), 0);
}

static void acc_directly(const trial *t, int64_t index) {
    const twk_ops *ops = &t->call.ops;
    int64_t at[TWK_TENSORS] = {0};
    for (int group = TWI_G; group <= TWI_N; group++) move_to(&t->folded, group, &index, at);
    twk_c128 sum = {0, 0};
    for (int64_t k = 0; k < t->folded.group[TWI_K].size; k++) {
        int64_t step[TWK_TENSORS] = {at[TWK_A], at[TWK_B]};
        move_to(&t->folded, TWI_K, &(int64_t){k}, step);
        sum = twk_mad_c128(input(t, TWK_A, step[TWK_A]), input(t, TWK_B, step[TWK_B]), sum);
    }
    twk_c128 d[TW_MAX_D] = {{0, 0}};
    for (int i = 0; i < t->folded.d_count; i++)
        d[i] = twk_load_c128(t->call.tensor[TWK_D0 + i], at[TWK_D0 + i], ops->dtype[TWK_D0 + i]);
    twk_c128 z = twk_epilogue_c128(ops, sum, d);
    z.re = twk_activation_f64(ops->activation, z.re);
    twk_store_c128(t->call.tensor[TWK_E], at[TWK_E], ops->dtype[TWK_E], z);
}

static void open_trial(trial *t, const char *shape, const char *type) {
    *t = (trial){0};
    (void)snprintf(t->text, sizeof t->text, "contraction %s %s", shape, type);
    tw_problem *problem = NULL;
    ck_assert_msg(tw_problem_parse(t->text, &problem) == TW_OK, "%s: %s", t->text, tw_last_error());
    twi_fold(problem, 16, &t->folded);
    make_tensors(t, problem);
    make_ops(&t->folded, &t->call.ops);
    tw_problem_destroy(problem);
    const twi_group *group = t->folded.group;
    t->e_before = memcpy(malloc(t->e_bytes), t->memory[TWK_E], t->e_bytes);
    for (int64_t i = 0; i < group[TWI_G].size * group[TWI_M].size * group[TWI_N].size; i++) acc_directly(t, i);
    t->e_expected = memcpy(malloc(t->e_bytes), t->memory[TWK_E], t->e_bytes);
}

static void close_trial(trial *t) {
    for (int tensor = 0; tensor < TWK_TENSORS; tensor++) free(t->memory[tensor]);
    free(t->e_before);
    free(t->e_expected);
}

static void check_choice(trial *t, const tw_instance *instance, const twi_target *target, const twi_choice *choice) {
    static _Alignas(64) char state[TWI_MAX_STATE_BYTES];
    instance->family->prepare(instance, &t->folded, target, choice, state);
    t->call.workspace = NULL;
    if (choice->workspace_bytes) {
        ck_assert_int_eq(posix_memalign(&t->call.workspace, 256, choice->workspace_bytes), 0);
        memset(t->call.workspace, 0xff, choice->workspace_bytes);
    }
    memcpy(t->memory[TWK_E], t->e_before, t->e_bytes);
    const bool is_right =
        instance->family->run(state, &t->call) == TW_OK && memcmp(t->memory[TWK_E], t->e_expected, t->e_bytes) == 0;
    const int32_t *value = choice->value;
    if (!is_right)
        ck_abort_msg("%s is wrong on %s, choice %d %d %d %d %d %d, workspace %zu, L2 %" PRId64, t->text, instance->name,
                     value[0], value[1], value[2], value[3], value[4], value[5], choice->workspace_bytes,
                     target->l2_bytes);
    free(t->call.workspace);
}

static int check_instance(trial *t, const tw_instance *instance, twi_target target) {
    static const struct {
        int threads;
        int64_t l2_bytes;
        size_t workspace_limit;
    } machines[] = {{1, 1 << 20, 0}, {1, 1 << 20, SIZE_MAX}, {6, 8192, SIZE_MAX}};
    int runs = 0;
    target.best_built = instance->arch;
    for (size_t i = 0; i < TWI_COUNT(machines); i++) {
        target.units = machines[i].threads;
        target.l2_bytes = target.cache_bytes = machines[i].l2_bytes;
        if (!twi_supports(instance, &t->folded, &target, NULL)) continue;
        twi_choice choices[TWI_MAX_CHOICES] = {0};
        const int count =
            instance->family->choices(instance, &t->folded, &target, machines[i].workspace_limit, choices);
        if (instance->general) ck_assert_int_gt(count, 0);
        for (int j = 0; j < count; j++, runs++) {
            if (choices[j].workspace_bytes > machines[i].workspace_limit) ck_abort_msg("%s is over the limit", t->text);
            check_choice(t, instance, &target, &choices[j]);
        }
    }
    return runs;
}

static bool runs_arch(const twi_target *target, const twi_arch *arch) {
    for (int i = 0; i < TWI_MAX_DEVICE_ARCHES; i++)
        if (strcmp(target->arches[i], arch->name) == 0) return true;
    return false;
}

static void check_problem(const char *shape, const char *type) {
    twi_target target = {0};
    ck_assert_int_eq(twi_cpu_backend.describe(0, &target), TW_OK);
#ifdef TW_SOFT_AMX
    strcpy(target.arches[0], "amx");
#endif
    trial t;
    open_trial(&t, shape, type);
    int runs = 0;
    for (const twi_arch_table *const *table = twi_arch_tables; *table; table++) {
        for (size_t i = 0; runs_arch(&target, (*table)->arch) && i < (*table)->count; i++) {
            const tw_instance *instance = &(*table)->instances[i];
            if (instance->op == TW_CONTRACTION && instance->dtypes >> t.folded.compute & 1)
                runs += check_instance(&t, instance, target);
        }
    }
    ck_assert_int_gt(runs, 0);
    close_trial(&t);
}

START_TEST(every_way_is_right_on_each_shape) {
    for (size_t i = 0; i < TWI_COUNT(types); i++) check_problem(shapes[_i], types[i]);
}
END_TEST

START_TEST(every_way_is_right_with_ops_and_mixed_types) { check_problem(variations[_i], ""); }
END_TEST

Suite *test_suite(void) {
    setenv("CK_FORK", "no", 0); /* a forked child gets one thread */
    Suite *suite = suite_create("cpu_contraction");
#ifdef TW_SOFT_AMX
    if (!__builtin_cpu_supports("avx2")) {
        puts("skipped: the AMX kernels in software are compiled for AVX2, which this processor lacks");
        return suite;
    }
#endif
    TCase *cases = tcase_create("cpu_contraction");
    tcase_add_loop_test(cases, every_way_is_right_on_each_shape, 0, TWI_COUNT(shapes));
    tcase_add_loop_test(cases, every_way_is_right_with_ops_and_mixed_types, 0, TWI_COUNT(variations));
    suite_add_tcase(suite, cases);
    return suite;
}
