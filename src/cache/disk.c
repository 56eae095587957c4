#include "cache/disk.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"

enum { ROOT_BYTES = TWI_PATH_BYTES - 256, MAX_FILES = 1 << 20 };

static const char *const variables[] = {"TW_CACHE_DIR", "TW_SITE_CACHE_DIR", "XDG_CACHE_HOME", "HOME"};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_own_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

bool twi_cache_root(twi_root_id id, char root[TWI_PATH_BYTES]) {
    twi_text text = twi_text_in(root, ROOT_BYTES);
    if (!twi_append_path(&text, id == TWI_USER_ROOT ? TWI_CACHE_DIR : TWI_SITE_CACHE_DIR) && id == TWI_USER_ROOT) {
        const char *xdg = variable("XDG_CACHE_HOME"), *home = variable("HOME");
        if (xdg && xdg[0] == '/') twi_append(&text, "%s/tilewright", xdg); /* XDG's specification ignores any other */
        else if (home && home[0] == '/' && is_own_folder(home)) twi_append(&text, "%s/.cache/tilewright", home);
    }
    return text.length > 0 && text.length < text.size;
}

uint64_t twi_roots_signature(void) {
    uint64_t signature = 0;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = variable(variables[i]);
        signature = 31 * signature + (value ? twi_hash(value, strlen(value)) : 0);
    }
    return signature;
}

static twi_text kind_path(const char *root, const uint64_t *kind, char path[TWI_PATH_BYTES]) {
    twi_text text = twi_text_in(path, TWI_PATH_BYTES);
    twi_append(&text, "%s/v" TWI_CACHE_VERSION, root);
    if (kind) twi_append(&text, "/%016" PRIx64, *kind);
    return text;
}

static void file_path(const char *root, const twi_record_file *file, char path[TWI_PATH_BYTES]) {
    twi_text text = kind_path(root, &file->index.kind, path);
    twi_append(&text, "/%016" PRIx64, file->index.key);
    for (int group = 0; group < TWI_GROUPS; group++)
        twi_append(&text, "%c%" PRId64, group ? 'x' : '-', file->index.sizes[group]);
    twi_append(&text, "-%016" PRIx64 ".tuning", file->unique);
}

static bool take_field(const char **name, int base, char separator, uint64_t *value) {
    const size_t digits = strspn(*name, base == 16 ? "0123456789abcdef" : "0123456789");
    if ((base == 16 ? digits != 16 : digits == 0 || digits > 18) || (*name)[digits] != separator) return false;
    *value = strtoull(*name, NULL, base);
    *name += digits + (separator != '\0');
    return true;
}

/* Returns what follows the name's first dot, or null if it is not one of ours. */
static const char *parse_name(const char *name, twi_record_file *file) {
    if (!take_field(&name, 16, '-', &file->index.key)) return NULL;
    for (int group = 0; group < TWI_GROUPS; group++) {
        uint64_t size;
        if (!take_field(&name, 10, group == TWI_K ? '-' : 'x', &size)) return NULL;
        file->index.sizes[group] = (int64_t)size;
    }
    return take_field(&name, 16, '.', &file->unique) ? name : NULL;
}

bool twi_add_file(twi_file_list *list, const twi_record_file *file) {
    if (list->count == list->capacity) {
        const size_t capacity = list->capacity ? 2 * list->capacity : 16;
        twi_record_file *grown = capacity <= MAX_FILES ? realloc(list->files, capacity * sizeof *grown) : NULL;
        if (!grown) return false;
        list->files = grown;
        list->capacity = capacity;
    }
    list->files[list->count++] = *file;
    return true;
}

static tw_status list_kind(const char *root, twi_root_id id, uint64_t kind, twi_file_list *list) {
    char path[TWI_PATH_BYTES];
    kind_path(root, &kind, path);
    DIR *folder = opendir(path);
    bool room = true;
    for (const struct dirent *entry; room && folder && (entry = readdir(folder));) {
        twi_record_file file = {.index.kind = kind, .root = id};
        const char *suffix = parse_name(entry->d_name, &file);
        if (suffix && strcmp(suffix, "tuning") == 0) room = twi_add_file(list, &file);
    }
    if (folder) closedir(folder);
    return room ? TW_OK : twi_fail_memory();
}

/* The next entry of ROOT/v1 that is named like a kind. */
static bool next_kind(DIR *folder, uint64_t *kind) {
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (take_field(&name, 16, '\0', kind)) return true;
    }
    return false;
}

tw_status twi_list_files(const char *root, twi_root_id id, const uint64_t *kind, twi_file_list *list) {
    if (kind) return list_kind(root, id, *kind, list);
    char path[TWI_PATH_BYTES];
    kind_path(root, NULL, path);
    DIR *folder = opendir(path);
    tw_status status = TW_OK;
    for (uint64_t found; status == TW_OK && next_kind(folder, &found);) status = list_kind(root, id, found, list);
    if (folder) closedir(folder);
    return status;
}

tw_status twi_read_record_file(const char *root, const twi_record_file *file, twi_record **record) {
    char path[TWI_PATH_BYTES], *text;
    size_t length;
    file_path(root, file, path);
    TWI_TRY(twi_read_file(path, TWI_MAX_RECORD_BYTES, &text, &length));
    twi_tidy_records(text, length);
    char *rest = text;
    twi_record *read;
    tw_status status = twi_record_parse(&rest, &read);
    free(text);
    if (status == TW_ERROR_IO || (status == TW_OK && read->index.key != file->index.key)) status = TW_ERROR_PROBLEM;
    if (status == TW_OK && !*record) {
        *record = read;
        return TW_OK;
    }
    if (status == TW_OK && !twi_record_merge(record, read)) status = twi_fail_memory();
    twi_record_destroy(read);
    return status;
}

static int by_kind_then_size(const void *left, const void *right) {
    const twi_cache_index *x = &((const twi_record_file *)left)->index, *y = &((const twi_record_file *)right)->index;
    if (x->kind != y->kind) return x->kind < y->kind ? -1 : 1;
    for (int group = 0; group < TWI_GROUPS; group++)
        if (x->sizes[group] != y->sizes[group]) return x->sizes[group] < y->sizes[group] ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

void twi_sort_files(twi_file_list *list) {
    if (list->count > 0) qsort(list->files, list->count, sizeof *list->files, by_kind_then_size);
}

bool twi_is_record_file(const char *root, const twi_file_list *list, const struct stat *file) {
    char path[TWI_PATH_BYTES];
    for (size_t i = 0; i < list->count; i++) {
        struct stat record;
        file_path(root, &list->files[i], path);
        if (stat(path, &record) == 0 && twi_is_same_file(&record, file)) return true;
    }
    return false;
}

tw_status twi_make_cache_folders(const char *root, const char *path) {
    struct stat made;
    const bool has_root = twi_make_folders(root, 0700) == TW_OK && stat(root, &made) == 0;
    return twi_make_folders(path, has_root ? made.st_mode & 0777 : 0700);
}

static tw_status write_record(const char *root, const twi_record *record) {
    twi_text text = twi_text_in(NULL, 0);
    twi_record_format(record, &text);
    char *bytes = malloc(text.length + 1);
    if (!bytes) return twi_fail_memory();
    text = twi_text_in(bytes, text.length + 1);
    twi_record_format(record, &text);
    char path[TWI_PATH_BYTES];
    kind_path(root, &record->index.kind, path);
    tw_status status = twi_make_cache_folders(root, path);
    file_path(root, &(twi_record_file){.index = record->index, .unique = twi_unique_number()}, path);
    if (status == TW_OK) status = twi_write_file(path, bytes, text.length);
    free(bytes);
    return status;
}

static tw_status replace_files(const char *root, twi_record *record, const twi_file_list *sorted) {
    const twi_record_file wanted = {.index = record->index};
    const twi_record_file *found =
        sorted->count ? bsearch(&wanted, sorted->files, sorted->count, sizeof wanted, by_kind_then_size) : NULL;
    size_t at = found ? (size_t)(found - sorted->files) : sorted->count;
    while (found && at > 0 && sorted->files[at - 1].index.key == wanted.index.key) at--;
    twi_file_list absorbed = {0};
    for (; at < sorted->count && sorted->files[at].index.key == wanted.index.key; at++) {
        const tw_status read = twi_read_record_file(root, &sorted->files[at], &record);
        if (read == TW_OK || read == TW_ERROR_PROBLEM) twi_add_file(&absorbed, &sorted->files[at]);
    }
    const tw_status status = write_record(root, record);
    char path[TWI_PATH_BYTES];
    for (size_t i = 0; status == TW_OK && i < absorbed.count; i++) {
        file_path(root, &absorbed.files[i], path);
        unlink(path);
    }
    free(absorbed.files);
    return status;
}

tw_status twi_store_record(twi_record *record, const twi_file_list *present) {
    char root[TWI_PATH_BYTES];
    if (!twi_cache_root(TWI_USER_ROOT, root))
        return twi_fail(TW_ERROR_IO, "there is no folder for the tuning cache; set TW_CACHE_DIR");
    twi_file_list list = {0};
    if (!present) twi_list_files(root, TWI_USER_ROOT, &record->index.kind, &list);
    twi_sort_files(&list);
    const tw_status status = replace_files(root, record, present ? present : &list);
    free(list.files);
    return status;
}

/* "tuning", or that of a draft that twi_write_file left. */
static bool is_own_suffix(const char *suffix) {
    uint64_t unique;
    if (strncmp(suffix, "tuning.", 7) != 0) return strcmp(suffix, "tuning") == 0;
    suffix += 7;
    return take_field(&suffix, 16, '.', &unique) && strcmp(suffix - 1, TWI_UNFINISHED_SUFFIX) == 0;
}

static tw_status clear_kind(const char *root, uint64_t kind) {
    char path[TWI_PATH_BYTES];
    kind_path(root, &kind, path);
    DIR *folder = opendir(path);
    if (!folder) return TW_OK;
    tw_status status = TW_OK;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        twi_record_file file;
        const char *suffix = parse_name(entry->d_name, &file);
        if (!suffix || !is_own_suffix(suffix)) continue;
        if (unlinkat(dirfd(folder), entry->d_name, 0) != 0 && errno != ENOENT)
            status = twi_fail(TW_ERROR_IO, "cannot remove %.500s/%s: %s", path, entry->d_name, strerror(errno));
    }
    closedir(folder);
    rmdir(path);
    return status;
}

tw_status twi_remove_records(const char *root) {
    char path[TWI_PATH_BYTES];
    kind_path(root, NULL, path);
    DIR *folder = opendir(path);
    tw_status status = TW_OK;
    for (uint64_t kind; status == TW_OK && next_kind(folder, &kind);) status = clear_kind(root, kind);
    if (folder) closedir(folder);
    return status;
}
