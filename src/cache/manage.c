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

typedef struct tally {
    size_t records, skipped;
    twi_reason why; /* the first was skipped */
} tally;

static void skip(tally *t, const char *why) {
    if (t->skipped++ == 0) twi_set_reason(&t->why, "%s", why);
}

/* Merges the files of each key under the roots, some of which may be null, and acts on each record. */
static tw_status for_each_record(const char *const roots[TWI_ROOTS], record_action act, void *context, tally *t) {
    twi_file_list list = {0};
    tw_status status = TW_OK;
    for (twi_root_id id = 0; status == TW_OK && id < TWI_ROOTS; id++)
        if (roots[id]) status = twi_list_files(roots[id], id, NULL, &list);
    twi_sort_files(&list);
    twi_record *record = NULL;
    for (size_t i = 0; status == TW_OK && i < list.count; i++) {
        const twi_record_file *file = &list.files[i];
        const tw_status read = twi_read_record_file(roots[file->root], file, &record);
        if (read == TW_ERROR_MEMORY) status = read;
        else if (read != TW_OK) skip(t, read == TW_ERROR_PROBLEM ? "a tuning record is damaged" : tw_last_error());
        if (status != TW_OK || !record || (i + 1 < list.count && file[1].index.key == file->index.key)) continue;
        if (act) status = act(record, context);
        t->records += status == TW_OK;
        twi_record_destroy(record);
        record = NULL;
    }
    twi_record_destroy(record);
    free(list.files);
    return status;
}

static tw_status for_each_known_record(record_action act, void *context, tally *t) {
    char paths[TWI_ROOTS][TWI_PATH_BYTES];
    const char *roots[TWI_ROOTS];
    for (twi_root_id id = 0; id < TWI_ROOTS; id++) roots[id] = twi_cache_root(id, paths[id]) ? paths[id] : NULL;
    return for_each_record(roots, act, context, t);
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

/* Whether the time is of earlier code, and a search has since considered this build's. */
static bool is_outdated(const twi_record *record, const twi_fact *fact) {
    const tw_instance *instance;
    return tw_instance_find(fact->name, &instance) == TW_OK && instance->identity != fact->identity &&
           twi_record_has(record, TWI_SEEN, instance->identity);
}

static tw_status visit_record(twi_record *record, void *context) {
    const visit *v = context;
    char *key = record->key;
    tw_cache_entry entry = {.struct_size = sizeof entry};
    entry.device = take_value(&key);
    entry.problem = take_value(&key);
    entry.options = take_value(&key);
    for (const twi_fact *fact = record->facts; fact < record->facts + record->count && fact->kind == TWI_TIMED;
         fact++) {
        if (is_outdated(record, fact)) continue;
        entry.instance = fact->name;
        entry.choice = fact->choice;
        entry.seconds = 1e-9 * (double)fact->nanoseconds;
        if (!v->visitor(&entry, v->user_data)) return TW_ERROR_CANCELLED;
        entry.rank++;
    }
    return TW_OK;
}

tw_status tw_cache_visit(tw_cache_visitor visitor, void *user_data) {
    if (!visitor) return twi_fail_null("visitor");
    const tw_status status = for_each_known_record(visit_record, &(visit){visitor, user_data}, &(tally){0});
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

static tw_status check_not_a_record(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return TW_OK;
    char root[TWI_PATH_BYTES];
    tw_status status = TW_OK;
    for (twi_root_id id = 0; status == TW_OK && id < TWI_ROOTS; id++) {
        if (!twi_cache_root(id, root)) continue;
        twi_file_list list = {0};
        status = twi_list_files(root, id, NULL, &list);
        if (twi_is_record_file(root, &list, &file))
            status =
                twi_fail(TW_ERROR_ARGUMENT, "%.500s is one of the cache's own records; export to another file", path);
        free(list.files);
    }
    return status;
}

tw_status tw_cache_export(const char *path, size_t *count) {
    tally t = {0};
    twi_text text = {0};
    tw_status status = path ? check_not_a_record(path) : twi_fail_null("path");
    if (status == TW_OK) status = for_each_known_record(append_record, &text, &t);
    if (status == TW_OK && t.records == 0)
        status = twi_fail(TW_ERROR_IO, "the cache has no records, so %.500s was not written", path);
    if (status == TW_OK) status = twi_write_file(path, text.bytes, text.length);
    free(text.bytes);
    if (count) *count = status == TW_OK ? t.records : 0;
    return status;
}

static tw_status store_record(twi_record *record, void *present) {
    TWI_TRY(twi_store_record(record, present));
    twi_cache_refresh(record);
    return TW_OK;
}

static tw_status merge_text(char *text, twi_file_list *present, tally *t) {
    while (*text) {
        twi_record *record;
        tw_status status = twi_record_parse(&text, &record);
        if (status == TW_ERROR_IO || status == TW_ERROR_UNSUPPORTED) {
            skip(t, tw_last_error());
            continue;
        }
        if (status == TW_OK) status = store_record(record, present);
        twi_record_destroy(record);
        TWI_TRY(status);
        t->records++;
    }
    return TW_OK;
}

static tw_status merge_path(const char *path, twi_file_list *present, tally *t) {
    struct stat kind;
    if (stat(path, &kind) == 0 && S_ISDIR(kind.st_mode))
        return for_each_record((const char *[TWI_ROOTS]){path}, store_record, present, t);
    char *text;
    size_t length;
    TWI_TRY(twi_read_text(path, MAX_EXPORT_BYTES, &text, &length));
    twi_tidy_records(text, length);
    const tw_status status = merge_text(text, present, t);
    free(text);
    return status;
}

/* Takes every sound record, and then reports the others. */
tw_status tw_cache_merge(const char *path, size_t *count) {
    tally t = {0};
    twi_file_list present = {0};
    char root[TWI_PATH_BYTES];
    tw_status status = path ? TW_OK : twi_fail_null("path");
    if (status == TW_OK && twi_cache_root(TWI_USER_ROOT, root))
        status = twi_list_files(root, TWI_USER_ROOT, NULL, &present);
    twi_sort_files(&present);
    if (status == TW_OK) status = merge_path(path, &present, &t);
    free(present.files);
    if (count) *count = t.records;
    TWI_TRY(status);
    if (t.skipped > 0)
        return twi_fail(TW_ERROR_IO, "%.500s: %zu merged and %zu skipped, because %s", path, t.records, t.skipped,
                        t.why.text);
    if (t.records > 0) return TW_OK;
    return twi_fail(
        TW_ERROR_IO,
        "%.500s has no tuning records; give an export, or a cache: the folder that holds v" TWI_CACHE_VERSION, path);
}

tw_status tw_cache_clear(size_t *count) {
    char root[TWI_PATH_BYTES];
    tally t = {0};
    tw_status status = TW_OK;
    if (twi_cache_root(TWI_USER_ROOT, root)) {
        status = for_each_record((const char *[TWI_ROOTS]){root}, NULL, NULL, &t);
        if (status == TW_OK) status = twi_remove_records(root);
    }
    twi_cache_forget();
    if (count) *count = status == TW_OK ? t.records : 0;
    return status;
}
