/* Opening a pack's code, and joining it to the library's. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tilewright/pack.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "common/abi/pack.h"
#include "pack/catalog.h"
#include "pack/file.h"

enum { MAX_PACKS = 128 };

/* A pack's tables, as the registry has them. Their rows follow in the same allocation. */
typedef struct loaded_pack {
    uint64_t checksum;
    const twi_pack *contents;
    twi_arch_table tables[];
} loaded_pack;

/* Guarded by TWI_PACK_LOCK. */
static const loaded_pack *packs[MAX_PACKS];
static int pack_count;

/* The code runs from a copy in memory, so it is what was checked, whatever becomes of the file. dlopen takes a path
 * that it has seen for the same object, and descriptors are reused, so each pack's path has one more slash. */
static tw_status open_code(const twi_pack_file *file, void **handle) {
    char folder[PATH_MAX], slashes[MAX_PACKS + 2] = "", path[PATH_MAX + MAX_PACKS + 16];
    const int copy = memfd_create("tilewright-pack", MFD_CLOEXEC);
    const bool is_copied = copy >= 0 && write(copy, file->code, file->code_bytes) == (ssize_t)file->code_bytes &&
                           realpath("/proc/self/fd", folder);
    if (is_copied) {
        memset(slashes, '/', (size_t)pack_count + 1);
        snprintf(path, sizeof path, "%s/.%s%d", folder, slashes, copy);
        *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    const char *cause = is_copied ? dlerror() : strerror(errno);
    if (copy >= 0) close(copy);
    if (*handle) return TW_OK;
    twi_set_error("cannot load the code of %.300s: %s", file->path, cause);
    return is_copied ? twi_advise_rebuild(TW_ERROR_UNSUPPORTED, file, "") : TW_ERROR_IO;
}

static const twi_symbol *find_export(const char *name) {
    for (int p = -1; p < pack_count; p++)
        for (const twi_symbol *symbol = p < 0 ? twi_exports : packs[p]->contents->exports; symbol->name; symbol++)
            if (strcmp(symbol->name, name) == 0) return symbol;
    return NULL;
}

static tw_status fill_imports(const twi_pack_file *file, const twi_pack *contents) {
    for (const twi_symbol *import = contents->imports; import->name; import++) {
        const twi_symbol *export = find_export(import->name);
        if (!export) {
            twi_set_error("%.300s is for an arch that this build lacks, and needs its general instances (for %s)",
                          file->path, import->name);
            return twi_advise_rebuild(TW_ERROR_UNSUPPORTED, file, " --standalone");
        }
        memcpy((void *)import->address, export->address, import->bytes);
    }
    return TW_OK;
}

/* Problems and tuning records know an op by its name, so a name cannot come to mean something else. */
static tw_status count_new_ops(const twi_pack_file *file, const twi_pack *contents, int *count) {
    for (const twi_yaml_op *const *op = contents->ops; *op; op++) {
        const twi_yaml_op *namesake = twi_yaml_op_named((*op)->name), *twin = twi_yaml_op_with_code((*op)->code);
        if (namesake != twin)
            return twi_fail(TW_ERROR_UNSUPPORTED,
                            "the element op '%s' of %.500s clashes with the '%s' that this process already has; rename "
                            "it or, if that one came from an earlier build of the pack, load this in a new process",
                            (*op)->name, file->path, (namesake ? namesake : twin)->name);
        *count += !namesake;
    }
    return TW_OK;
}

static const struct twi_family *find_family(const char *name) {
    const twi_named_family *named = twi_families;
    while (named->name && strcmp(named->name, name) != 0) named++;
    return named->family;
}

/* An instance's name spells out its parameters, so one of the same name is the same kernel. */
static twi_arch_table adopt_table(const twi_arch_table *given, struct tw_instance *rows) {
    const twi_arch *known = twi_arch_named(given->arch->name);
    twi_arch_table table = {known ? known : given->arch, rows, 0, given->is_supplement};
    for (size_t i = 0; i < given->count; i++) {
        if (twi_instance_named(given->instances[i].name)) continue;
        struct tw_instance *row = &rows[table.count++];
        *row = given->instances[i];
        row->arch = table.arch;
        row->family = find_family((const char *)row->family);
    }
    return table;
}

static tw_status too_many(const twi_pack_file *file) {
    return twi_fail(TW_ERROR_UNSUPPORTED,
                    "%.500s passes a process's limit of %d packs, %d arches in them all, or %d element ops", file->path,
                    MAX_PACKS, TWI_MAX_TABLES, TWI_MAX_YAML_OPS);
}

static tw_status add_contents(const twi_pack_file *file, const twi_pack *contents) {
    if (!contents) return twi_fail(TW_ERROR_IO, "%.500s holds code, but not a pack's", file->path);
    int table_count = 0, op_count = 0;
    size_t row_count = 0;
    for (; contents->tables[table_count]; table_count++) row_count += contents->tables[table_count]->count;
    TWI_TRY(count_new_ops(file, contents, &op_count));
    if (!twi_catalog_has_room(table_count, op_count)) return too_many(file);
    TWI_TRY(fill_imports(file, contents));
    loaded_pack *pack =
        malloc(sizeof *pack + (size_t)table_count * sizeof(twi_arch_table) + row_count * sizeof(struct tw_instance));
    if (!pack) return twi_fail_memory();
    *pack = (loaded_pack){file->checksum, contents};
    struct tw_instance *rows = (struct tw_instance *)&pack->tables[table_count];
    for (int t = 0; t < table_count; t++) {
        pack->tables[t] = adopt_table(contents->tables[t], rows);
        rows += pack->tables[t].count;
        if (pack->tables[t].count > 0) twi_add_table(&pack->tables[t]);
    }
    /* Last, so that a thread that can name an op also finds the instances that run it. */
    for (const twi_yaml_op *const *op = contents->ops; *op; op++)
        if (!twi_yaml_op_named((*op)->name)) twi_add_yaml_op(*op);
    packs[pack_count++] = pack;
    return TW_OK;
}

static tw_status add_file(const twi_pack_file *file) {
    for (int p = 0; p < pack_count; p++)
        if (packs[p]->checksum == file->checksum) return TW_OK;
    if (pack_count == MAX_PACKS) return too_many(file);
    void *handle = NULL;
    TWI_TRY(open_code(file, &handle));
    const tw_status status = add_contents(file, dlsym(handle, "tilewright_pack"));
    if (status != TW_OK) dlclose(handle);
    return status;
}

static tw_status load(const char *path) {
    twi_pack_file *file = calloc(1, sizeof *file);
    if (!file) return twi_fail_memory();
    file->path = path;
    tw_status status = twi_read_pack(file);
    if (status == TW_OK) status = add_file(file);
    free(file->code);
    free(file);
    return status;
}

static tw_status load_list(const char *list) {
    char *paths = strdup(list), *rest = NULL;
    if (!paths) return twi_fail_memory();
    tw_status status = TW_OK;
    for (char *path = strtok_r(paths, ":", &rest); path && status == TW_OK; path = strtok_r(NULL, ":", &rest))
        status = load(path);
    free(paths);
    return status == TW_OK ? TW_OK : twi_fail(status, "TW_PACKS: %s", tw_last_error());
}

tw_status twi_open_catalog(void) {
    static _Atomic bool is_open;
    if (is_open) return TW_OK;
    TWI_LOCK(TWI_PACK_LOCK);
    if (!twi_table_at(0)) {
        for (int t = 0; twi_arch_tables[t]; t++) twi_add_table(twi_arch_tables[t]);
        for (int i = 0; twi_yaml_ops[i]; i++) twi_add_yaml_op(twi_yaml_ops[i]);
    }
    const char *list = secure_getenv("TW_PACKS");
    if (list && !is_open) TWI_TRY(load_list(list));
    is_open = true;
    return TW_OK;
}

tw_status tw_pack_load(const char *path) {
    if (!path) return twi_fail_null("path");
    TWI_TRY(twi_open_catalog());
    TWI_LOCK(TWI_PACK_LOCK);
    return load(path);
}
