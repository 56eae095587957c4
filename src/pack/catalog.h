/* The tables and YAML ops of this process: the library's own, then each pack's. Both lists only grow, and what is in
 * them lasts as long as the process, so reading takes no lock. */
#ifndef TWI_PACK_CATALOG_H
#define TWI_PACK_CATALOG_H

#include "base/error.h"
#include "common/abi/row.h"

enum { TWI_MAX_TABLES = 256, TWI_MAX_YAML_OPS = 1024 };

/* Lists the library's own, and loads the packs of TW_PACKS, until that has once succeeded. A public function calls it
 * before it reads the lists. */
tw_status twi_open_catalog(void);

/* Null past the last. The tables of one arch share one twi_arch. */
const twi_arch_table *twi_table_at(int index);
const twi_yaml_op *twi_yaml_op_at(int index);

/* Null if there is none. An op's name may be in any letter case. */
const twi_arch *twi_arch_named(const char *name);
const struct tw_instance *twi_instance_named(const char *name);
const twi_yaml_op *twi_yaml_op_named(const char *name);
const twi_yaml_op *twi_yaml_op_with_code(int code);

/* For these, the caller holds TWI_PACK_LOCK. */
bool twi_catalog_has_room(int tables, int ops);
void twi_add_table(const twi_arch_table *table);
void twi_add_yaml_op(const twi_yaml_op *op);

#endif
