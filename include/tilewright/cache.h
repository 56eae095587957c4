/* The tuning cache: a folder of small records that any number of processes can share. docs/tuning.md has the format. */
#ifndef TILEWRIGHT_CACHE_H
#define TILEWRIGHT_CACHE_H

#include <tilewright/base.h>

/* One timed candidate. The strings are valid during the callback. */
typedef struct tw_cache_entry {
    size_t struct_size;
    const char *device;  /* its model and count of units */
    const char *problem; /* folded, in the text form */
    const char *options; /* the alignment and workspace limit that it was tuned for */
    const char *instance;
    const char *choice;
    double seconds;
    size_t rank; /* 0 for the winner */
} tw_cache_entry;

/* Return false to stop. */
typedef bool (*tw_cache_visitor)(const tw_cache_entry *entry, void *user_data);

/* The user's cache folder, from TW_CACHE_DIR, XDG_CACHE_HOME or HOME, or null if there is none. The text is valid until
 * this thread's next call. */
TW_API const char *tw_cache_directory(void);

/* Visits the entries of each record in the user's cache and the site's, fastest first. */
TW_API tw_status tw_cache_visit(tw_cache_visitor visitor, void *user_data);

/* Writes all records to one file, and adds the records of such a file, or of another cache folder, to the user's cache.
 * `count`, which may be null, receives the number of records. Having none is an error, and `path` is left as it
 * was. An export replaces its file whole. */
TW_API tw_status tw_cache_export(const char *path, size_t *count);
TW_API tw_status tw_cache_merge(const char *path, size_t *count);

/* Removes the user's records from memory and disk. Other files in the folder, and the site's cache, are left. */
TW_API tw_status tw_cache_clear(size_t *count);

#endif
