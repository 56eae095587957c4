/* Whole files. */
#ifndef TWI_BASE_FILE_H
#define TWI_BASE_FILE_H

#include <sys/stat.h>
#include <tilewright/base.h>

enum { TWI_PATH_BYTES = 4096 };

/* Reads at most `limit` bytes, adding a terminator. The caller frees `*text`. */
tw_status twi_read_file(const char *path, size_t limit, char **text, size_t *length);

/* The same, giving UTF-8 for a file that starts with UTF-16's byte order mark. */
tw_status twi_read_text(const char *path, size_t limit, char **text, size_t *length);

static inline bool twi_is_same_file(const struct stat *x, const struct stat *y) {
    return x->st_dev == y->st_dev && x->st_ino == y->st_ino;
}

/* The descriptor of standard output or error, if that is where the file is open; or -1. */
int twi_standard_stream(const struct stat *file);

/* Writes beside the file that `path` leads to, syncs and renames, so that a reader or a crash finds the whole file or
 * none of it. A pipe, a device or standard output is written through. */
tw_status twi_write_file(const char *path, const char *text, size_t length);

/* Makes the folder and those above it. */
tw_status twi_make_folders(const char *path, mode_t mode);

/* Differs between processes even where their ids and clocks agree. */
uint64_t twi_unique_number(void);

/* The suffix of a file that twi_write_file has not finished. */
#define TWI_UNFINISHED_SUFFIX ".unfinished"

#endif
