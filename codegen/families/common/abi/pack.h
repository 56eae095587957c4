/* What an instance pack and the library know of each other. Both sides come from the same generator, as the library
 * checks before it opens a pack's code, so nothing here has to stay the same between versions. */
#ifndef TWK_COMMON_ABI_PACK_H
#define TWK_COMMON_ABI_PACK_H

#include "common/abi/row.h"

/* An object that one CPU kernel defines and others use. A list of them ends with a null name. */
typedef struct twi_symbol {
    const char *name;
    const void *address;
    size_t bytes;
} twi_symbol;

/* The one symbol that a pack's code exports, as `tilewright_pack`. Each list ends with a null entry. In its rows, a
 * family is only its folder's name. */
typedef struct twi_pack {
    const twi_arch_table *const *tables;
    const twi_yaml_op *const *ops;
    const twi_symbol *imports; /* blank, for the library to fill with copies of its own or an earlier pack's */
    const twi_symbol *exports;
} twi_pack;

typedef struct twi_named_family {
    const char *name;
    const struct twi_family *family;
} twi_named_family;

/* The library's side. */
extern const char twi_abi[]; /* a hash of the whole generator */
extern const twi_named_family twi_families[];
extern const twi_symbol twi_exports[];

#endif
