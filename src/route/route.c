#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "base/scratch.h"
#include "route/builder.h"

static const char *const part_names[] = {"by_parts", "as_map", "sum_first", "as_real", "split_sum",
                                         "widen",    "pack_a", "pack_b",    "stage_e", "as_linear"};

enum { GROUPED_PARTS = TWI_WIDEN | TWI_PACK_A | TWI_PACK_B };
enum { COPIES = TWI_PACK_A | TWI_PACK_B | TWI_STAGE_E }; /* the parts that change no sum */

static bool can_widen(const twi_folded *folded) {
    return twi_is_byte_float(folded->compute) && twi_has_plain_inputs(folded);
}

static bool widen(twi_folded *folded) {
    if (!can_widen(folded)) return false;
    folded->compute = TW_BF16;
    return true;
}

bool twi_build_route(const twi_folded *folded, unsigned parts, twi_route *route) {
    twi_start_route(route, folded);
    if (!parts) return true;
    if (folded->op != TW_CONTRACTION || folded->group[TWI_K].size == 0) return false;
    if (folded->is_linear) return twi_repack_linear(route, parts);
    if (parts & TWI_AS_LINEAR) return parts == TWI_AS_LINEAR && twi_make_linear(route);
    if (folded->grouping && (folded->grouping == TWI_BY_POINTERS || parts & ~GROUPED_PARTS)) return false;
    if (twi_compares(folded) && parts != TWI_AS_MAP) return false;
    if (folded->batch_invariant && parts & ~COPIES) return false;
    if (parts & TWI_BY_PARTS && !twi_go_by_parts(route)) return false;
    if (parts & TWI_AS_MAP) return parts < TWI_SUM_FIRST && twi_make_map(route);
    return (!(parts & TWI_SUM_FIRST) || twi_sum_first(route)) && (!(parts & TWI_AS_REAL) || twi_make_real(route)) &&
           (!(parts & TWI_SPLIT_SUM) || twi_split_sum(route)) &&
           (!(parts & TWI_WIDEN) || widen(&twi_main_step(route)->folded)) &&
           (parts < TWI_PACK_A || (folded->math != TWI_BIGINT && twi_repack(route, parts)));
}

/* On the CPU, each product packs for itself. */
static int add_grouped_routes(const twi_folded *folded, twi_backend_kind backend, unsigned *routes) {
    if (backend == TWI_CPU || folded->grouping == TWI_BY_POINTERS || folded->group[TWI_G].size == 0) return 0;
    const unsigned useful = twi_useful_repacks(folded, backend) & GROUPED_PARTS;
    int count = 0;
    for (unsigned parts = TWI_PACK_A; parts <= useful; parts += TWI_PACK_A)
        if ((parts & useful) == parts) routes[count++] = parts;
    if (can_widen(folded)) routes[count++] = GROUPED_PARTS;
    return count;
}

/* The CPU's instances pack for themselves. */
static int add_linear_routes(const twi_folded *folded, twi_backend_kind backend, unsigned *routes) {
    const unsigned useful = backend == TWI_CPU ? 0 : twi_useful_linear_repacks(folded);
    int count = 0;
    for (unsigned parts = TWI_PACK_A; parts <= useful; parts += TWI_PACK_A)
        if ((parts & useful) == parts) routes[count++] = parts;
    return count;
}

/* With every tensor copied, a GPU's instances of the right order are sure to take it. */
static int add_invariant_routes(const twi_folded *folded, twi_backend_kind backend, unsigned *routes) {
    const unsigned useful = twi_useful_repacks(folded, backend);
    int count = 0;
    for (unsigned parts = TWI_PACK_A; parts <= COPIES; parts += TWI_PACK_A)
        if ((parts & useful) == parts || (backend != TWI_CPU && (parts | TWI_STAGE_E) == COPIES))
            routes[count++] = parts;
    return count;
}

/* Going by parts, summing first, going real and splitting a sum always pay, so the repacks are tried only on top of
 * them. */
int twi_list_routes(const twi_folded *folded, twi_backend_kind backend, unsigned routes[TWI_MAX_ROUTES]) {
    int count = 0;
    routes[count++] = 0;
    if (folded->op != TW_CONTRACTION || folded->group[TWI_K].size == 0) return count;
    if (folded->is_linear) return count + add_linear_routes(folded, backend, routes + count);
    if (backend == TWI_CPU && !twi_compares(folded) && twi_can_be_linear(folded)) routes[count++] = TWI_AS_LINEAR;
    if (folded->batch_invariant && !(folded->grouping && backend == TWI_CPU))
        return count + add_invariant_routes(folded, backend, routes + count);
    if (folded->grouping) return count + add_grouped_routes(folded, backend, routes + count);
    if (twi_can_be_map(folded)) routes[count++] = TWI_AS_MAP;
    if (twi_compares(folded)) return count;
    TWI_SCRATCH(twi_route, route);
    const twi_folded *whole = folded;
    const unsigned by_parts = twi_can_go_by_parts(folded) ? TWI_BY_PARTS : 0;
    if (by_parts) {
        if (!twi_build_route(whole, by_parts, route)) return count;
        routes[count++] = by_parts;
        folded = &twi_main_step(route)->folded;
        if (twi_can_be_map(folded)) routes[count++] = by_parts | TWI_AS_MAP;
    }
    unsigned base = (twi_can_sum_first(folded) ? TWI_SUM_FIRST : 0) | (twi_can_be_real(folded) ? TWI_AS_REAL : 0);
    if (!base && twi_can_split_sum(folded)) base = TWI_SPLIT_SUM;
    base |= by_parts;
    if (base != by_parts) {
        if (!twi_build_route(whole, base, route)) return count;
        routes[count++] = base;
        folded = &twi_main_step(route)->folded;
    }
    if (folded->math == TWI_BIGINT) return count;
    const unsigned useful = twi_useful_repacks(folded, backend);
    for (unsigned parts = TWI_PACK_A; parts <= useful; parts += TWI_PACK_A)
        if ((parts & useful) == parts) routes[count++] = base | parts;
    if (backend == TWI_CPU || !can_widen(folded)) return count;
    routes[count++] = TWI_WIDEN | TWI_PACK_A | TWI_PACK_B;
    if (useful & TWI_STAGE_E) routes[count++] = TWI_WIDEN | TWI_PACK_A | TWI_PACK_B | TWI_STAGE_E;
    return count;
}

void twi_append_route(twi_text *text, unsigned parts) {
    const size_t start = text->length;
    for (size_t i = 0; i < TWI_COUNT(part_names); i++)
        if (parts >> i & 1) twi_append(text, "%s%s", text->length > start ? "+" : "", part_names[i]);
}

bool twi_parse_route(const char *text, unsigned *parts) {
    *parts = 0;
    for (size_t i = 0; i < TWI_COUNT(part_names); i++) {
        const size_t length = strcspn(text, "+");
        if (!twi_is_word(text, length, part_names[i])) continue;
        *parts |= 1U << i;
        text += length + (text[length] == '+');
    }
    return *text == '\0';
}
