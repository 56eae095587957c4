#include "base/sized.h"

#include <string.h>

#include "base/error.h"

enum { LARGEST_STRUCT = 4096 };

static tw_status read_size(const void *theirs, const char *type_name, size_t *size) {
    memcpy(size, theirs, sizeof *size);
    if (*size <= sizeof *size || *size > LARGEST_STRUCT || *size % sizeof(int32_t) != 0)
        return twi_fail(TW_ERROR_ARGUMENT, "struct_size is %zu; set it to sizeof(%s)", *size, type_name);
    return TW_OK;
}

tw_status twi_read_sized(void *ours, size_t size, const void *theirs, const char *type_name) {
    size_t given = 0;
    if (theirs) TWI_TRY(read_size(theirs, type_name, &given));
    for (size_t i = size; i < given; i++)
        if (((const char *)theirs)[i] != 0)
            return twi_fail(TW_ERROR_UNSUPPORTED, "this %s sets a field that Tilewright %s does not have", type_name,
                            tw_version());
    if (given < size) memset(ours, 0, size);
    if (given > 0) memcpy(ours, theirs, given < size ? given : size);
    return TW_OK;
}

tw_status twi_write_sized(void *theirs, const void *ours, size_t size, const char *type_name) {
    if (!theirs) return twi_fail(TW_ERROR_ARGUMENT, "the %s to fill is null", type_name);
    size_t room;
    TWI_TRY(read_size(theirs, type_name, &room));
    if (room > size) memset(theirs, 0, room);
    memcpy(theirs, ours, room < size ? room : size);
    memcpy(theirs, &room, sizeof room);
    return TW_OK;
}
