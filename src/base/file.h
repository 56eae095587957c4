/* Whole files. */
#ifndef TWI_BASE_FILE_H
#define TWI_BASE_FILE_H

#include <tilewright/base.h>

enum { TWI_PATH_BYTES = 4096 };

/* Reads at most `limit` bytes, adding a terminator. The caller frees `*text`. */
tw_status twi_read_file(const char *path, size_t limit, char **text, size_t *length);

/* Writes beside `path`, syncs and renames, so that a reader or a crash finds the whole file or none of it. */
tw_status twi_write_file(const char *path, const char *text, size_t length);

/* Makes the folder and those above it. */
tw_status twi_make_folders(const char *path);

/* Differs between processes even where their ids and clocks agree. */
uint64_t twi_unique_number(void);

/* The suffix of a file that twi_write_file has not finished. */
#define TWI_UNFINISHED_SUFFIX ".unfinished"

#endif
