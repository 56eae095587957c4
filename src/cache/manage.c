/* Showing, exporting, merging and clearing the cache. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilewright/cache.h>

#include "cache/cache.h"
#include "cache/disk.h"

enum { MAX_EXPORT_BYTES = 256 << 20 };

typedef tw_status (*record_action)(twi_record *record, void *context);

const char *tw_cache_directory(void) {
    static _Thread_local char root[TWI_PATH_BYTES];
    return twi_cache_root(TWI_USER_ROOT, root) ? root : NULL;
}

static int by_kind_then_size(const void *left, const void *right) {
    const twi_cache_index *x = &((const twi_record_file *)left)->index, *y = &((const twi_record_file *)right)->index;
    if (x->kind != y->kind) return x->kind < y->kind ? -1 : 1;
    for (int group = 0; group < TWI_GROUPS; group++)
        if (x->sizes[group] != y->sizes[group]) return x->sizes[group] < y->sizes[group] ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

/* Merges the files of each key under the roots, some of which may be null, and acts on each record. */
static tw_status for_each_record(const char *const roots[TWI_ROOTS], record_action act, void *context, size_t *count) {
    twi_file_list list = {0};
    tw_status status = TW_OK;
    for (twi_root_id id = 0; status == TW_OK && id < TWI_ROOTS; id++)
        if (roots[id]) status = twi_list_files(roots[id], id, NULL, &list);
    if (list.count > 0) qsort(list.files, list.count, sizeof *list.files, by_kind_then_size);
    twi_record *record = NULL;
    for (size_t i = 0; status == TW_OK && i < list.count; i++) {
        const twi_record_file *file = &list.files[i];
        if (twi_read_record_file(roots[file->root], file, &record) == TW_ERROR_MEMORY) status = TW_ERROR_MEMORY;
        if (status != TW_OK || !record || (i + 1 < list.count && file[1].index.key == file->index.key)) continue;
        if (act) status = act(record, context);
        *count += status == TW_OK;
        twi_record_destroy(record);
        record = NULL;
    }
    twi_record_destroy(record);
    free(list.files);
    return status;
}

static tw_status for_each_known_record(record_action act, void *context, size_t *count) {
    char paths[TWI_ROOTS][TWI_PATH_BYTES];
    const char *roots[TWI_ROOTS];
    for (twi_root_id id = 0; id < TWI_ROOTS; id++) roots[id] = twi_cache_root(id, paths[id]) ? paths[id] : NULL;
    return for_each_record(roots, act, context, count);
}

typedef struct visit {
    tw_cache_visitor visitor;
    void *user_data;
} visit;

/* Cuts the next line of a key off, and returns what follows its first word. */
static const char *take_value(char **key) {
    char *value = *key + strcspn(*key, " ") + 1;
    *key = value + strcspn(value, "\n");
    *(*key)++ = '\0';
    return value;
}

static tw_status visit_record(twi_record *record, void *context) {
    const visit *v = context;
    char *key = record->key;
    tw_cache_entry entry = {.struct_size = sizeof entry};
    entry.device = take_value(&key);
    entry.problem = take_value(&key);
    entry.options = take_value(&key);
    for (; entry.rank < record->count && record->facts[entry.rank].kind == TWI_TIMED; entry.rank++) {
        const twi_fact *fact = &record->facts[entry.rank];
        entry.instance = fact->name;
        entry.choice = fact->choice;
        entry.seconds = 1e-9 * (double)fact->nanoseconds;
        if (!v->visitor(&entry, v->user_data)) return TW_ERROR_CANCELLED;
    }
    return TW_OK;
}

tw_status tw_cache_visit(tw_cache_visitor visitor, void *user_data) {
    if (!visitor) return twi_fail_null("visitor");
    size_t count = 0;
    const tw_status status = for_each_known_record(visit_record, &(visit){visitor, user_data}, &count);
    return status == TW_ERROR_CANCELLED ? TW_OK : status;
}

static tw_status append_record(twi_record *record, void *context) {
    twi_text *text = context;
    if (text->size - text->length < 2 * (size_t)TWI_MAX_RECORD_BYTES) {
        const size_t size = 2 * text->length + 2 * (size_t)TWI_MAX_RECORD_BYTES;
        char *grown = realloc(text->bytes, size);
        if (!grown) return twi_fail_memory();
        text->bytes = grown;
        text->size = size;
    }
    twi_record_format(record, text);
    return text->length < text->size ? TW_OK : twi_fail(TW_ERROR_IO, "a tuning record is too large to export");
}

tw_status tw_cache_export(const char *path, size_t *count) {
    size_t records = 0;
    twi_text text = {0};
    tw_status status = path ? for_each_known_record(append_record, &text, &records) : twi_fail_null("path");
    if (status == TW_OK) status = twi_write_file(path, text.bytes, text.length);
    free(text.bytes);
    if (count) *count = status == TW_OK ? records : 0;
    return status;
}

static tw_status save_record(twi_record *record, void *context) {
    (void)context;
    return twi_cache_save(record);
}

/* Takes every sound record, and then reports the others. */
static tw_status merge_text(const char *path, char *text, size_t *count) {
    size_t skipped = 0;
    twi_reason why;
    while (*text) {
        twi_record *record;
        tw_status status = twi_record_parse(&text, &record);
        if (status == TW_ERROR_IO || status == TW_ERROR_UNSUPPORTED) {
            if (skipped++ == 0) twi_set_reason(&why, "%s", tw_last_error());
            continue;
        }
        if (status == TW_OK) status = twi_cache_save(record);
        twi_record_destroy(record);
        TWI_TRY(status);
        ++*count;
    }
    if (skipped == 0) return TW_OK;
    return twi_fail(TW_ERROR_IO, "%.500s: %zu merged and %zu skipped, because %s", path, *count, skipped, why.text);
}

static tw_status merge_path(const char *path, size_t *count) {
    if (!path) return twi_fail_null("path");
    struct stat kind;
    if (stat(path, &kind) == 0 && S_ISDIR(kind.st_mode))
        return for_each_record((const char *[TWI_ROOTS]){path}, save_record, NULL, count);
    char *text;
    size_t length;
    TWI_TRY(twi_read_file(path, MAX_EXPORT_BYTES, &text, &length));
    twi_tidy_records(text, length);
    const tw_status status = merge_text(path, text, count);
    free(text);
    return status;
}

tw_status tw_cache_merge(const char *path, size_t *count) {
    size_t records = 0;
    const tw_status status = merge_path(path, &records);
    if (count) *count = records;
    return status;
}

tw_status tw_cache_clear(size_t *count) {
    char root[TWI_PATH_BYTES];
    size_t records = 0;
    tw_status status = TW_OK;
    if (twi_cache_root(TWI_USER_ROOT, root)) {
        status = for_each_record((const char *[TWI_ROOTS]){root}, NULL, NULL, &records);
        if (status == TW_OK) status = twi_remove_records(root);
    }
    twi_cache_forget();
    if (count) *count = status == TW_OK ? records : 0;
    return status;
}
