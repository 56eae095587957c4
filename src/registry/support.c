#include <string.h>

#include "base/parallel.h"
#include "base/scratch.h"
#include "fold/grouped.h"
#include "fold/map.h"
#include "problem/problem.h"
#include "registry/registry.h"

twi_target twi_target_of(const tw_device *device, int threads) {
    twi_target target = device->target;
    if (device->kind == TWI_CPU && threads > 0) target.units = threads;
    else if (device->backend == &twi_cpu_backend) target.units = twi_default_threads();
    return target;
}

static bool has_op(const char *compiled, int code, const char *role, twi_reason *why) {
    const twi_yaml_op *wanted = twi_yaml_op_of(code);
    if (!compiled) return !wanted || twi_decline(why, "%s is not compiled into it as its %s", wanted->name, role);
    return (wanted && strcmp(compiled, wanted->name) == 0) || twi_decline(why, "its %s is always %s", role, compiled);
}

/* A GPU's general instance has only the ops that were known when it was built. */
static bool lists_op(const tw_instance *instance, int code, twi_reason *why) {
    if (code < TWK_YAML_OP || !instance->yaml_ops) return true;
    for (const twk_i32 *listed = instance->yaml_ops; *listed; listed++)
        if (*listed == code) return true;
    return twi_decline(why, "it was built without the op %s", twi_yaml_op_of(code)->name);
}

/* To compute with i64 takes the conversions that only a general instance is sure to have. */
static bool computes_with_i64(const twi_folded *folded) {
    for (int t = 0; t < TWK_TENSORS; t++)
        if (folded->dtype[t] == TW_I64) return !twi_map_is_plain(folded);
    return false;
}

bool twi_matches(const tw_instance *instance, const twi_folded *folded, twi_reason *why) {
    if (instance->op != (int)folded->op)
        return twi_decline(why, "its op is %s, not %s", tw_op_name((tw_op)instance->op), tw_op_name(folded->op));
    if (twi_compares(folded) && !instance->family->compares)
        return twi_decline(why, "it sums, and finds no max or min");
    const unsigned unknown = folded->special_operands & ~instance->family->special_operands;
    if (unknown)
        return twi_decline(why, folded->is_linear ? "it takes no scales, gate or ids" : "it is not a grouped instance");
    if (instance->family->is_only_linear && !folded->is_linear)
        return twi_decline(why, "it is for problems with scales, a gate or ids");
    if (!twi_may_serve(instance, folded) && folded->math == TWI_BIGINT)
        return twi_decline(why, "the integers can outgrow i32 and f64, which only a bigint or general instance allows");
    if (!twi_may_serve(instance, folded))
        return twi_decline(why, "its type is %s, not %s", tw_instance_parameter(instance, "dtype"),
                           tw_dtype_name(folded->compute));
    if (instance->general)
        return lists_op(instance, folded->a_op, why) && lists_op(instance, folded->b_op, why) &&
               lists_op(instance, folded->e_op, why);
    if (computes_with_i64(folded) && !instance->family->converts_i64)
        return twi_decline(why, "it does not compute with i64");
    return has_op(instance->a_op, folded->a_op, "a_op", why) && has_op(instance->b_op, folded->b_op, "b_op", why) &&
           has_op(instance->e_op, folded->e_op, folded->op == TW_CONTRACTION ? "epilogue" : "op", why);
}

static bool takes(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    const twi_family *family = instance->family;
    return twi_matches(instance, folded, why) && (!family->supports || family->supports(instance, folded, target, why));
}

bool twi_supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    if (!twi_runs_each_product(instance, folded)) return takes(instance, folded, target, why);
    TWI_SCRATCH(twi_folded, product);
    const twi_sizes typical = twi_typical_sizes(folded);
    twi_fold_product(folded, &typical, product);
    return takes(instance, product, target, why);
}

const tw_instance *twi_find_identity(const tw_device *device, uint64_t identity) {
    for (int t = 0; t < device->table_count; t++)
        for (size_t i = 0; i < device->tables[t]->count; i++)
            if (device->tables[t]->instances[i].identity == identity) return &device->tables[t]->instances[i];
    return NULL;
}
