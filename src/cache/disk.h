/* The cache's folders: ROOT/v1/KIND/KEY-GxMxNxK-UNIQUE.tuning. No file is locked or changed. A writer merges the files
 * of its key into a new one and only then removes them, so racing writers leave more files, never fewer facts. */
#ifndef TWI_CACHE_DISK_H
#define TWI_CACHE_DISK_H

#include <sys/stat.h>

#include "base/file.h"
#include "cache/record.h"

typedef enum twi_root_id { TWI_USER_ROOT, TWI_SITE_ROOT, TWI_ROOTS } twi_root_id;

/* False if there is no such cache. */
bool twi_cache_root(twi_root_id id, char root[TWI_PATH_BYTES]);

/* Changes when the environment names other folders. It asks the file system nothing. */
uint64_t twi_roots_signature(void);

/* A new cache is private. The folders in one are as open as it is, so that a cache made for sharing stays shared. */
tw_status twi_make_cache_folders(const char *root, const char *path);

typedef struct twi_record_file {
    twi_cache_index index;
    twi_root_id root;
    uint64_t unique;
} twi_record_file;

typedef struct twi_file_list {
    twi_record_file *files;
    size_t count, capacity;
} twi_file_list;

bool twi_add_file(twi_file_list *list, const twi_record_file *file);

/* Adds the record files of one kind, or of all if `kind` is null. A folder that cannot be read has none. */
tw_status twi_list_files(const char *root, twi_root_id id, const uint64_t *kind, twi_file_list *list);

/* Merges a file into `*record`. TW_ERROR_IO if it cannot be read, and TW_ERROR_PROBLEM if it is damaged. */
tw_status twi_read_record_file(const char *root, const twi_record_file *file, twi_record **record);

/* Puts files in the order of their kinds, sizes and keys. */
void twi_sort_files(twi_file_list *list);

/* Whether `file` is one of the listed files, under any name. */
bool twi_is_record_file(const char *root, const twi_file_list *list, const struct stat *file);

/* Stores the record in the user's cache, first merging into it what is there. To store many, list and sort the user's
 * files once, as `present`; otherwise that is null. */
tw_status twi_store_record(twi_record *record, const twi_file_list *present);

/* Removes the record files, and those left unfinished, under `root`. */
tw_status twi_remove_records(const char *root);

#endif
