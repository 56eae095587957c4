/* A pack's file, as docs/packs.md describes it. */
#ifndef TWI_PACK_FILE_H
#define TWI_PACK_FILE_H

#include "base/error.h"

enum { TWI_MAX_PACK_HEADER_BYTES = 8192 };

typedef struct twi_pack_file {
    const char *path;
    char header[TWI_MAX_PACK_HEADER_BYTES + 1]; /* empty until it is known to be whole */
    char *code;                                 /* a shared object */
    size_t code_bytes;
    uint64_t checksum; /* of the code */
} twi_pack_file;

/* Reads the file at `file->path`, if it is whole and was built for this library. The caller frees `file->code`,
 * whatever this returns. */
tw_status twi_read_pack(twi_pack_file *file);

/* Adds to this thread's error the command that rebuilds the pack, with `options` in it. */
tw_status twi_advise_rebuild(tw_status status, const twi_pack_file *file, const char *options);

#endif
