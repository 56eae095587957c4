#include "rank/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/scratch.h"
#include "rank/grouped.h"
#include "rank/shortlist.h"
#include "registry/sum_order.h"

/* The caller's workspace need not be aligned, so this much more is asked for. */
enum { WORKSPACE_SLACK = TWI_WORKSPACE_ALIGNMENT };

/* A quick ranking takes this many instances from each family, unless that leaves a GPU this long at work, in which
 * time the host can rank them all. Each further step of a route must gain more than its launch costs the host. */
enum { SHORTLISTED = 5 };
static const double long_seconds = 150e-6, step_seconds = 6e-6;

static const double own_choice_credit = 0.75;

/* A CPU's usual instance is some 3% slower than the best, which past this costs more than a ranking does. */
static const double long_cpu_seconds = 60e-6;

/* Gathers every candidate, or keeps only the best. */
typedef struct collector {
    bool keeps_all, out_of_memory;
    twi_candidate best;
    twi_candidate *all;
    size_t count, capacity;
} collector;

/* AMD's tiles are sized to fit their registers, so one that spills has met a compiler that ruins its main loop. */
static bool spills(const tw_instance *instance) {
    return instance->arch->backend == TWI_HIP && !instance->general && instance->resources &&
           instance->resources->spills > 0;
}

static bool is_ahead(const twi_candidate *x, const twi_candidate *y) {
    return spills(x->instance) == spills(y->instance) ? x->seconds < y->seconds : spills(y->instance);
}

static void collect(collector *c, const twi_candidate *candidate) {
    if (!c->best.instance || is_ahead(candidate, &c->best)) c->best = *candidate;
    if (!c->keeps_all || c->out_of_memory) return;
    if (c->count == c->capacity) {
        c->capacity = c->capacity ? 2 * c->capacity : 64;
        twi_candidate *grown = realloc(c->all, c->capacity * sizeof *grown);
        c->out_of_memory = !grown;
        if (!grown) return;
        c->all = grown;
    }
    c->all[c->count++] = *candidate;
}

static size_t room_after(const twi_request *request, size_t scratch_bytes) {
    const size_t taken = scratch_bytes + WORKSPACE_SLACK;
    return request->workspace_limit > taken ? request->workspace_limit - taken : 0;
}

static bool scratch_fits(const twi_request *request, size_t scratch_bytes) {
    return scratch_bytes == 0 || scratch_bytes + WORKSPACE_SLACK <= request->workspace_limit;
}

int twi_step_choices(const twi_request *request, const twi_folded *folded, const tw_instance *instance,
                     size_t scratch_bytes, twi_choice choices[TWI_MAX_CHOICES]) {
    const twi_family *family = instance->family;
    if (twi_runs_each_product(instance, folded)) return twi_grouped_choices(request, folded, instance, choices);
    if (!scratch_fits(request, scratch_bytes)) return 0;
    if (!(family->choices_check_support ? twi_matches(instance, folded, NULL)
                                        : twi_supports(instance, folded, &request->target, NULL)))
        return 0;
    memset(choices, 0, TWI_MAX_CHOICES * sizeof *choices);
    const int count = family->choices(instance, folded, &request->target, room_after(request, scratch_bytes), choices);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (request->nondeterministic || !choices[i].nondeterministic) choices[kept++] = choices[i];
    return kept;
}

bool twi_is_barred(const twi_request *request, const tw_instance *instance, unsigned route, const twi_choice *choice) {
    for (size_t i = 0; i < request->barred_count; i++) {
        const twi_candidate *barred = &request->barred[i];
        if (barred->instance == instance && barred->route == route &&
            memcmp(barred->choice.value, choice->value, sizeof choice->value) == 0)
            return true;
    }
    return false;
}

static bool breaks_order(const twi_request *request, const twi_folded *folded, const tw_instance *instance) {
    if (!folded->batch_invariant) return false;
    const uint64_t kept = request->sum_order ? request->sum_order : twi_invariant_order(request->device, folded);
    return twi_sum_order(request->device, instance, folded) != kept;
}

/* Only a general instance can have the right order of sums at one length and the wrong one at another. */
bool twi_adapt_choice(const twi_request *request, const twi_folded *folded, size_t scratch_bytes,
                      twi_candidate *candidate) {
    if (folded->batch_invariant && !twi_sum_order(request->device, candidate->instance, folded)) return false;
    if (candidate->instance->general && breaks_order(request, folded, candidate->instance)) return false;
    twi_choice choices[TWI_MAX_CHOICES];
    const twi_choice *best = NULL;
    const int count = twi_step_choices(request, folded, candidate->instance, scratch_bytes, choices);
    double least = INFINITY;
    for (int i = 0; i < count; i++) {
        if (twi_is_barred(request, candidate->instance, candidate->route, &choices[i])) continue;
        const bool same = memcmp(choices[i].value, candidate->choice.value, sizeof choices[i].value) == 0;
        const double seconds = choices[i].seconds * (same ? own_choice_credit : 1);
        if (best && seconds >= least) continue;
        best = &choices[i];
        least = seconds;
    }
    if (best) candidate->choice = *best;
    return best;
}

/* `around` has the route, its scratch as `workspace_bytes`, and the time of all but the step being ranked. Its choice
 * has the most workspace that one of those needs, which the steps use in turn. Returns whether the instance has a way
 * to run. */
static bool rank_instance(const twi_request *request, const twi_folded *folded, const tw_instance *instance,
                          const twi_candidate *around, collector *c) {
    if (breaks_order(request, folded, instance)) return false;
    twi_choice choices[TWI_MAX_CHOICES];
    const int count = twi_step_choices(request, folded, instance, around->workspace_bytes, choices);
    for (int i = 0; i < count; i++) {
        if (twi_is_barred(request, instance, around->route, &choices[i])) continue;
        const size_t own = choices[i].workspace_bytes, helpers = around->choice.workspace_bytes;
        const size_t bytes = around->workspace_bytes + (own > helpers ? own : helpers);
        collect(c, &(twi_candidate){.instance = instance,
                                    .route = around->route,
                                    .choice = choices[i],
                                    .workspace_bytes = bytes ? bytes + WORKSPACE_SLACK : 0,
                                    .seconds = around->seconds + choices[i].seconds});
    }
    return count > 0;
}

static void rank_shortlists(const twi_request *request, const twi_folded *folded, const twi_arch_table *table,
                            const twi_candidate *around, collector *c) {
    twi_shortlist list;
    for (const tw_instance *next = table->instances, *end = next + table->count; next < end;) {
        if (request->family && next->family != request->family) {
            next++;
            continue;
        }
        next = twi_start_shortlist(&list, next, end, folded, &request->target);
        for (int ranked = 0; list.count > 0 && ranked < SHORTLISTED;)
            ranked += rank_instance(request, folded, twi_take_from_shortlist(&list), around, c);
    }
}

static void rank_step(const twi_request *request, const twi_folded *folded, const twi_candidate *around, collector *c) {
    twi_request ordered;
    if (folded->batch_invariant) {
        ordered = *request;
        ordered.sum_order = twi_invariant_order(request->device, folded);
        request = &ordered;
    }
    if (request->instance) {
        rank_instance(request, folded, request->instance, around, c);
        return;
    }
    for (int t = 0; t < request->device->table_count; t++) {
        const twi_arch_table *table = request->device->tables[t];
        if (request->is_quick && !c->keeps_all && !folded->special_operands && folded->op == TW_CONTRACTION) {
            rank_shortlists(request, folded, table, around, c);
            continue;
        }
        for (const tw_instance *instance = table->instances; instance < table->instances + table->count; instance++)
            if (twi_may_serve(instance, folded) && (instance->general || !request->general_only))
                rank_instance(request, folded, instance, around, c);
    }
}

/* Gives each step but the main one the model's pick, and adds their times and workspace to `around`. */
static bool assign_helpers(const twi_request *request, twi_route *route, twi_candidate *around) {
    if (route->step_count == 1) return true;
    twi_request bare = *request;
    bare.instance = NULL;
    bare.family = NULL;
    bare.workspace_limit =
        request->workspace_limit > route->scratch_bytes ? request->workspace_limit - route->scratch_bytes : 0;
    for (int i = 0; i < route->step_count; i++) {
        if (i == route->main) continue;
        collector c = {0};
        rank_step(&bare, &route->steps[i].folded, &(twi_candidate){0}, &c);
        if (!c.best.instance) return false;
        route->steps[i].instance = c.best.instance;
        route->steps[i].choice = c.best.choice;
        around->seconds += c.best.seconds;
        if (c.best.choice.workspace_bytes > around->choice.workspace_bytes) around->choice = c.best.choice;
    }
    return true;
}

/* No GPU family's estimate is less than the time to move its tensors. */
static double least_seconds(const twi_request *request, const twi_step *step) {
    if (request->device->kind == TWI_CPU) return 0;
    const double moving = twi_folded_bytes(&step->folded) / request->target.figures[TWI_MEMORY_BANDWIDTH];
    return request->is_quick ? fmax(moving, twi_least_math_seconds(&step->folded, &request->target)) : moving;
}

static bool could_matter(const collector *c, double least) {
    return c->keeps_all || !c->best.instance || spills(c->best.instance) || least < c->best.seconds;
}

static void rank_route(const twi_request *request, const twi_folded *folded, unsigned parts, collector *c) {
    twi_candidate around = {.route = parts};
    if (!parts) {
        rank_step(request, folded, &around, c);
        return;
    }
    TWI_SCRATCH(twi_route, route);
    if (!twi_build_route(folded, parts, route) || !scratch_fits(request, route->scratch_bytes)) return;
    double least = 0;
    for (int i = 0; i < route->step_count; i++) least += least_seconds(request, &route->steps[i]);
    const double launches = request->is_quick ? (route->step_count - 1) * step_seconds : 0;
    if (!could_matter(c, least + launches) || !assign_helpers(request, route, &around)) return;
    if (!could_matter(c, around.seconds + least_seconds(request, &route->steps[route->main]))) return;
    around.workspace_bytes = route->scratch_bytes;
    rank_step(request, &route->steps[route->main].folded, &around, c);
}

static tw_status refuse_invariance(const twi_request *request) {
    if (request->workspace_limit == SIZE_MAX)
        return twi_fail(TW_ERROR_UNSUPPORTED,
                        "the instances that keep batch_invariant's order on %s cannot take this "
                        "problem; tilewright explain says why",
                        request->device->id);
    return twi_fail(TW_ERROR_UNSUPPORTED,
                    "with these pointers and strides, batch_invariant needs more than %zu bytes of "
                    "workspace",
                    request->workspace_limit);
}

static tw_status explain_refusal(const twi_request *request, const twi_folded *folded) {
    twi_reason why;
    if (request->barred_count &&
        (!request->instance || twi_supports(request->instance, folded, &request->target, NULL)))
        return twi_fail(TW_ERROR_UNSUPPORTED, "the candidates that could run it failed when it was tuned; tilewright "
                                              "profile shows how, and tilewright cache clear forgets that");
    if (!request->instance && folded->batch_invariant && twi_invariant_order(request->device, folded) != UINT64_MAX)
        return refuse_invariance(request);
    if (!request->instance &&
        (folded->a_op >= TWK_YAML_OP || folded->b_op >= TWK_YAML_OP || folded->e_op >= TWK_YAML_OP))
        return twi_fail(TW_ERROR_UNSUPPORTED,
                        "no instance on %s has all of this problem's element ops; build one pack that defines them "
                        "all, with --arch %s",
                        request->device->id, request->target.best_built->name);
    if (!request->instance)
        return twi_fail(TW_ERROR_UNSUPPORTED, "no %s instance in this build takes this %s problem on %s",
                        tw_op_name(folded->op), tw_dtype_name(folded->compute), request->device->id);
    if (!twi_supports(request->instance, folded, &request->target, &why))
        return twi_fail(TW_ERROR_UNSUPPORTED, "%s", why.text);
    if (breaks_order(request, folded, request->instance))
        return twi_fail(TW_ERROR_UNSUPPORTED, "it does not add in the order that batch_invariant keeps on this device");
    return twi_fail(TW_ERROR_UNSUPPORTED, "it has no way to run within %zu bytes of workspace",
                    request->workspace_limit);
}

static tw_status rank_routes(const twi_request *request, const twi_folded *folded, collector *c) {
    unsigned routes[TWI_MAX_ROUTES] = {0};
    const bool only_direct = request->general_only && !request->workspace_limit; /* it must serve every length */
    const int count = only_direct ? 1 : twi_list_routes(folded, request->device->kind, routes);
    for (int i = 0; i < count; i++) rank_route(request, folded, routes[i], c);
    if (c->out_of_memory) return twi_fail_memory();
    return c->best.instance ? TW_OK : explain_refusal(request, folded);
}

tw_status twi_rank_best(const twi_request *request, const twi_folded *folded, twi_candidate *best) {
    collector c = {0};
    tw_status status = rank_routes(request, folded, &c);
    if (request->is_quick && (status != TW_OK || c.best.seconds > long_seconds)) {
        twi_request thorough = *request;
        thorough.is_quick = false;
        status = rank_routes(&thorough, folded, &c);
    }
    *best = c.best;
    return status;
}

bool twi_rank_direct(const twi_request *request, const twi_folded *folded, twi_candidate *best) {
    collector c = {0};
    rank_route(request, folded, 0, &c);
    *best = c.best;
    return best->instance;
}

bool twi_rank_like(const twi_request *request, const twi_folded *folded, const twi_candidate *usual,
                   twi_candidate *best) {
    twi_request narrow = *request;
    if (request->device->kind == TWI_CPU) narrow.instance = usual->instance;
    else narrow.family = usual->instance->family;
    collector c = {0};
    rank_route(&narrow, folded, usual->route, &c);
    *best = c.best;
    return best->instance && best->seconds <= (narrow.instance ? long_cpu_seconds : long_seconds);
}

/* Ties go as they do in `collect`, where the first stays. */
static int by_estimate(const void *left, const void *right) {
    const twi_candidate *x = left, *y = right;
    if (is_ahead(x, y) != is_ahead(y, x)) return is_ahead(x, y) ? -1 : 1;
    return (x->order > y->order) - (x->order < y->order);
}

tw_status twi_rank_all(const twi_request *request, const twi_folded *folded, twi_candidate **candidates,
                       size_t *count) {
    collector c = {.keeps_all = true};
    const tw_status status = rank_routes(request, folded, &c);
    if (status != TW_OK) {
        free(c.all);
        return status;
    }
    for (size_t i = 0; i < c.count; i++) c.all[i].order = (unsigned)i;
    if (c.all) qsort(c.all, c.count, sizeof *c.all, by_estimate);
    *candidates = c.all;
    *count = c.count;
    return TW_OK;
}

void twi_format_choice(const twi_candidate *candidate, char text[TWI_CHOICE_TEXT_BYTES]) {
    twi_text out = twi_text_in(text, TWI_CHOICE_TEXT_BYTES);
    const char *const *names = candidate->instance->family->choice_names;
    for (int i = 0; i < TWI_CHOICE_VALUES && names[i]; i++)
        twi_append(&out, "%s%s=%d", i ? " " : "", names[i], (int)candidate->choice.value[i]);
    if (!candidate->route) return;
    twi_append(&out, "%sroute=", out.length ? " " : "");
    twi_append_route(&out, candidate->route);
}

bool twi_parse_choice(const char *text, twi_candidate *candidate) {
    const char *const *names = candidate->instance->family->choice_names;
    for (int i = 0; i < TWI_CHOICE_VALUES && names[i]; i++) {
        const size_t length = strlen(names[i]);
        if (strncmp(text, names[i], length) != 0 || text[length] != '=') return false;
        char *end;
        const long value = strtol(text + length + 1, &end, 10);
        if (value != (int32_t)value) return false;
        candidate->choice.value[i] = (int32_t)value;
        text = twi_skip_spaces(end);
    }
    return !*text || (strncmp(text, "route=", 6) == 0 && twi_parse_route(text + 6, &candidate->route));
}

static bool take_choice(const collector *c, const twi_choice *wanted, twi_candidate *candidate) {
    for (size_t i = 0; i < c->count; i++) {
        *candidate = c->all[i];
        if (memcmp(candidate->choice.value, wanted->value, sizeof wanted->value) == 0) return true;
    }
    return false;
}

tw_status twi_find_candidate(const twi_request *request, const twi_folded *folded, const tw_instance *instance,
                             const char *choice, twi_candidate *candidate) {
    twi_request only = *request;
    only.instance = instance;
    twi_candidate wanted = {.instance = instance}, found[TWI_MAX_CHOICES];
    const bool readable = !choice || twi_parse_choice(choice, &wanted);
    collector c = {.keeps_all = true, .all = found, .capacity = TWI_MAX_CHOICES}; /* one route fills it at most */
    if (readable) rank_route(&only, folded, wanted.route, &c);
    if (!choice && c.count == 0) rank_route(&only, folded, TWI_SPLIT_SUM, &c);
    if (readable && !wanted.route && c.count == 0) return explain_refusal(&only, folded);
    *candidate = c.best;
    if (!choice || take_choice(&c, &wanted.choice, candidate)) return TW_OK;
    memcpy(only.target.figures, request->device->target.figures, sizeof only.target.figures); /* as in a search */
    c.count = 0;
    if (readable) rank_route(&only, folded, wanted.route, &c);
    if (take_choice(&c, &wanted.choice, candidate)) return TW_OK;
    return twi_fail(TW_ERROR_UNSUPPORTED, "'%.100s' is not one of its choices for this problem and these options",
                    choice);
}

bool twi_expand_candidate(const twi_request *request, const twi_folded *folded, const twi_candidate *candidate,
                          twi_route *route) {
    twi_request within = *request;
    within.workspace_limit = candidate->workspace_bytes;
    if (!twi_build_route(folded, candidate->route, route) || !assign_helpers(&within, route, &(twi_candidate){0}))
        return false;
    route->steps[route->main].instance = candidate->instance;
    route->steps[route->main].choice = candidate->choice;
    return true;
}
