#include "pack/catalog.h"

#include <string.h>

#include "base/text.h"

enum { CODE_SLOTS = 2 * TWI_MAX_YAML_OPS };

/* Each list has a null entry at its end. */
static const twi_arch_table *_Atomic tables[TWI_MAX_TABLES + 1];
static const twi_yaml_op *_Atomic ops[TWI_MAX_YAML_OPS + 1];
static int table_count, op_count;

/* Kernels and the reference look an op up for each element, so this is a hash table, with linear probing. */
static const twi_yaml_op *_Atomic ops_by_code[CODE_SLOTS];

const twi_arch_table *twi_table_at(int index) { return tables[index]; }
const twi_yaml_op *twi_yaml_op_at(int index) { return ops[index]; }

const twi_arch *twi_arch_named(const char *name) {
    for (int t = 0; tables[t]; t++)
        if (twi_is_word(name, strlen(name), tables[t]->arch->name)) return tables[t]->arch;
    return NULL;
}

const struct tw_instance *twi_instance_named(const char *name) {
    const twi_arch_table *table;
    for (int t = 0; (table = tables[t]); t++)
        for (size_t i = 0; i < table->count; i++)
            if (strcmp(table->instances[i].name, name) == 0) return &table->instances[i];
    return NULL;
}

const twi_yaml_op *twi_yaml_op_named(const char *name) {
    for (int i = 0; ops[i]; i++)
        if (twi_is_word(name, strlen(name), ops[i]->name)) return ops[i];
    return NULL;
}

const twi_yaml_op *twi_yaml_op_with_code(int code) {
    for (unsigned slot = (unsigned)code;; slot++) {
        const twi_yaml_op *op = ops_by_code[slot % CODE_SLOTS];
        if (!op || op->code == code) return op;
    }
}

bool twi_catalog_has_room(int more_tables, int more_ops) {
    return table_count + more_tables <= TWI_MAX_TABLES && op_count + more_ops <= TWI_MAX_YAML_OPS;
}

void twi_add_table(const twi_arch_table *table) { tables[table_count++] = table; }

/* By code first, since a thread may run the op as soon as it can name it. */
void twi_add_yaml_op(const twi_yaml_op *op) {
    unsigned slot = (unsigned)op->code;
    while (ops_by_code[slot % CODE_SLOTS]) slot++;
    ops_by_code[slot % CODE_SLOTS] = op;
    ops[op_count++] = op;
}

static float call_f32(int code, const float *inputs, const float *scalars) {
    return twi_yaml_op_with_code(code)->f32(inputs, scalars);
}

static double call_f64(int code, const double *inputs, const double *scalars) {
    return twi_yaml_op_with_code(code)->f64(inputs, scalars);
}

const twk_op_calls twk_any_yaml_op = {call_f32, call_f64};
