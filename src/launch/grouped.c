#include "launch/grouped.h"

#include <stdatomic.h>
#include <string.h>

#include "base/arith.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "families/common/swap.h"
#include "rank/grouped.h"

enum {
    KEPT_STATES = 9,
    MOVE_WEIGHT = 16,            /* bringing an element to a core takes about as long as this many products */
    WORK_FOR_A_THREAD = 1 << 17, /* with less, it does not pay for its start */
    TAKES_FOR_A_THREAD = 64
};

/* A product that is far from the typical size gets an instance of its own, if it takes long enough to repay ranking. */
static const double far_ratio = 2, worth_ranking_seconds = 200e-6;

_Static_assert(sizeof(twi_grouped_state) <= TWI_MAX_STATE_BYTES, "the state must fit");

typedef struct job {
    const twi_grouped_state *state;
    const twi_call *call;
    int teams;
    double shared_work; /* a product with more is shared by all the threads */
    atomic_int_fast64_t next;
    atomic_bool has_failed;
} job;

typedef struct prepared_product {
    twi_sizes sizes;
    const twi_family *family;
    bool swapped;
    _Alignas(TWI_SCRATCH_ALIGNMENT) char state[TWI_MAX_STATE_BYTES];
} prepared_product;

/* One thread, or all of them together. It keeps what it has prepared, since sizes often recur. */
typedef struct team {
    twi_request request;
    char *workspace;
    twi_folded folded;
    int prepared_count;
    prepared_product prepared[KEPT_STATES];
} team;

void twi_prepare_groups(const twi_request *request, const twi_step *step, twi_grouped_state *state) {
    *state = (twi_grouped_state){*request, step->instance, step->choice, step->folded};
    state->request.workspace_limit = step->choice.workspace_bytes + TWI_WORKSPACE_ALIGNMENT;
}

static int64_t end_of(const job *j, int64_t group) {
    const int32_t *offsets = j->call->tensor[TWK_OFFSETS];
    return group < 0 ? 0 : offsets[group * twi_grouped_stride(&j->state->folded, TWI_G, TWK_OFFSETS)];
}

static twi_sizes sizes_of(const job *j, int64_t group) {
    const twi_folded *folded = &j->state->folded;
    if (folded->grouping == TWI_BY_POINTERS) {
        const int32_t *given = j->call->sizes + 3 * group;
        return (twi_sizes){{1, given[0], given[1], given[2]}};
    }
    twi_sizes sizes = twi_largest_sizes(folded);
    sizes.of[folded->ragged] = end_of(j, group) - end_of(j, group - 1);
    return sizes;
}

/* 0 if it has no element of E. */
static double work_of(const twi_sizes *sizes) {
    const double m = (double)sizes->of[TWI_M], n = (double)sizes->of[TWI_N], k = (double)sizes->of[TWI_K];
    return m * n == 0 ? 0 : m * n * k + MOVE_WEIGHT * (m * n + m * k + k * n);
}

static void *pointer_of(const job *j, int64_t group, int tensor) {
    const twi_folded *folded = &j->state->folded;
    void *whole = j->call->tensor[tensor];
    if (!whole || tensor > TWK_E) return NULL;
    if (folded->grouping == TWI_BY_POINTERS) return ((void **)whole)[group];
    const int64_t offset = group * twi_grouped_stride(folded, TWI_G, tensor) +
                           end_of(j, group - 1) * twi_grouped_stride(folded, folded->ragged, tensor);
    return (char *)whole + offset * (int64_t)tw_dtype_size(folded->dtype[tensor]);
}

static bool is_far_from_typical(const twi_folded *folded, const twi_sizes *sizes) {
    const twi_sizes typical = twi_typical_sizes(folded);
    bool is_far = false;
    for (twi_group_id id = TWI_M; id <= TWI_K; id++)
        is_far |= (double)twi_max(sizes->of[id], typical.of[id]) >=
                  far_ratio * (double)twi_min(sizes->of[id], typical.of[id]);
    return is_far;
}

static bool prepare_product(const twi_grouped_state *state, team *own, prepared_product *product) {
    twi_fold_product(&state->folded, &product->sizes, &own->folded);
    twi_candidate pick = {.instance = state->instance, .choice = state->choice};
    const bool suits = twi_adapt_choice(&own->request, &own->folded, 0, &pick);
    const bool may_gain = !state->request.instance && pick.choice.seconds > worth_ranking_seconds &&
                          is_far_from_typical(&state->folded, &product->sizes);
    if ((!suits || may_gain) && !twi_rank_direct(&own->request, &own->folded, &pick)) return false;
    product->family = pick.instance->family;
    product->swapped = own->folded.swapped;
    product->family->prepare(pick.instance, &own->folded, &own->request.target, &pick.choice, product->state);
    return true;
}

static const prepared_product *find_prepared(const twi_grouped_state *state, team *own, const twi_sizes *sizes) {
    for (int i = 0; i < twi_min(own->prepared_count, KEPT_STATES); i++)
        if (memcmp(&own->prepared[i].sizes, sizes, sizeof *sizes) == 0) return &own->prepared[i];
    prepared_product *product = &own->prepared[own->prepared_count++ % KEPT_STATES];
    product->sizes = *sizes;
    return prepare_product(state, own, product) ? product : NULL;
}

static bool run_product(const job *j, team *own, int64_t group, const twi_sizes *sizes) {
    const prepared_product *product = find_prepared(j->state, own, sizes);
    if (!product) return false;
    twi_call moved = *j->call, call = *j->call;
    for (int t = 0; t < TWK_TENSORS; t++) moved.tensor[t] = pointer_of(j, group, t);
    twi_bind_call(&moved, product->swapped, call.tensor, &call.ops);
    call.workspace = own->workspace;
    return product->family->run(product->state, &call) == TW_OK;
}

/* Team `index` takes the products that no other has: the large ones if it is all the threads, or else the small. */
static void run_team(job *j, int index, int teams, bool takes_large) {
    TWI_SCRATCH(team, own);
    own->request = twi_team_request(&j->state->request, teams);
    own->request.instance = NULL;
    own->workspace = (void *)((uintptr_t)j->call->workspace +
                              (own->request.workspace_limit - TWI_WORKSPACE_ALIGNMENT) * (size_t)index);
    own->prepared_count = 0;
    const int64_t count = j->state->folded.group[TWI_G].size, take = count / teams / TAKES_FOR_A_THREAD + 1;
    for (int64_t first; !j->has_failed && (first = atomic_fetch_add(&j->next, take)) < count;) {
        for (int64_t group = first; group < twi_min(first + take, count); group++) {
            const twi_sizes sizes = sizes_of(j, group);
            const double work = work_of(&sizes);
            if (work == 0 || (work > j->shared_work) != takes_large || run_product(j, own, group, &sizes)) continue;
            j->has_failed = true;
            return;
        }
    }
}

static void run_small_products(void *context, int index, int count) {
    (void)count;
    job *j = context;
    run_team(j, index, j->teams, false);
}

static void zero_tail(const job *j) {
    const twi_folded *folded = &j->state->folded;
    if (folded->grouping != TWI_BY_OFFSETS || folded->ragged == TWI_K || folded->keeps_tail) return;
    const int64_t bytes = (int64_t)tw_dtype_size(folded->dtype[TWK_E]), end = end_of(j, folded->group[TWI_G].size - 1);
    const int64_t row_stride = twi_grouped_stride(folded, TWI_M, TWK_E) * bytes;
    const int64_t column_stride = twi_grouped_stride(folded, TWI_N, TWK_E) * bytes;
    const int64_t first_column = folded->ragged == TWI_N ? end : 0, columns = folded->group[TWI_N].size;
    const int64_t run = column_stride == bytes ? columns - first_column : 1;
    for (int64_t row = folded->ragged == TWI_M ? end : 0; row < folded->group[TWI_M].size; row++)
        for (int64_t column = first_column; column < columns; column += run)
            memset((char *)j->call->tensor[TWK_E] + row * row_stride + column * column_stride, 0,
                   (size_t)(run * bytes));
}

tw_status twi_run_groups(const void *state, const twi_call *call) {
    job j = {.state = state, .call = call};
    double work = 0;
    for (int64_t group = 0; group < j.state->folded.group[TWI_G].size; group++) {
        const twi_sizes sizes = sizes_of(&j, group);
        work += work_of(&sizes);
    }
    j.teams = j.state->request.target.units;
    if (j.teams > 1 && work > (double)j.teams * WORK_FOR_A_THREAD) {
        j.shared_work = work / (j.teams * (TWI_PRODUCTS_FOR_A_THREAD - 0.5));
        twi_parallel(j.teams, run_small_products, &j);
        j.next = 0;
    }
    run_team(&j, 0, 1, true);
    if (j.has_failed) return twi_fail(TW_ERROR_UNSUPPORTED, "no instance in this build takes one of the products");
    zero_tail(&j);
    return TW_OK;
}
