#include "hip/locate.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"

/* Distributions still ship ROCm 5, which knows no current GPU, so it is a last resort. */
static const char *const current[] = {".so.7", ".so.6", NULL}, *const last_resort[] = {".so.5", ".so", NULL};

static int copy_path_if_runtime(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    const char *file = slash ? slash + 1 : object->dlpi_name;
    if (strncmp(file, TWI_HIP_LIBRARY, strlen(TWI_HIP_LIBRARY)) != 0) return 0;
    (void)snprintf(path, PATH_MAX, "%s", object->dlpi_name);
    return 1;
}

static void try_file(twi_hip_search *search, const char *path, const char *reason) {
    if (search->library) return;
    search->library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    search->reason = reason;
    if (!search->library && !search->broken.text[0] && strchr(path, '/') && access(path, F_OK) == 0)
        twi_set_reason(&search->broken, "%s does not load (%s)", path, dlerror());
}

static int newest_first(const void *a, const void *b) { return strverscmp(*(char *const *)b, *(char *const *)a); }

/* `folders` is a pattern, and `root` is not. */
static void try_under(twi_hip_search *search, const char *root, const char *folders, const char *suffix,
                      const char *reason) {
    if (search->library || !root || !*root) return;
    char pattern[2 * PATH_MAX];
    twi_text text = twi_text_in(pattern, sizeof pattern);
    for (const char *c = root; *c; c++) twi_append(&text, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    twi_append(&text, "%s/" TWI_HIP_LIBRARY "%s", folders, suffix);
    glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
    for (size_t i = 0; i < found.gl_pathc; i++) try_file(search, found.gl_pathv[i], reason);
    globfree(&found);
}

static void try_rocm(twi_hip_search *search, const char *root, const char *const *suffixes, const char *reason) {
    static const char *const folders[] = {"/lib", "/core/lib", "/core-*/lib"};
    for (; *suffixes; suffixes++)
        for (size_t i = 0; i < TWI_COUNT(folders); i++) try_under(search, root, folders[i], *suffixes, reason);
}

static void try_library_path(twi_hip_search *search, const char *suffix) {
    for (const char *list = secure_getenv("LD_LIBRARY_PATH"); list && *list; list += strspn(list, ":")) {
        char folder[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%.*s", (int)strcspn(list, ":"), list);
        try_under(search, folder, "", suffix, "it is on LD_LIBRARY_PATH");
        list += strcspn(list, ":");
    }
}

static void try_installed(twi_hip_search *search, const char *standard_root, const char *const *suffixes) {
    static const char *const environments[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    for (const char *const *suffix = suffixes; *suffix; suffix++) try_library_path(search, *suffix);
    for (size_t i = 0; i < TWI_COUNT(environments); i++) {
        const char *root = secure_getenv(environments[i]), *reason = "it is in the active Python environment";
        for (const char *const *suffix = suffixes; *suffix; suffix++)
            try_under(search, root, "/lib/python3*/site-packages/_rocm_sdk_core/lib", *suffix, reason);
        try_rocm(search, root, suffixes, reason);
    }
    try_rocm(search, standard_root, suffixes, "it is in ROCm's standard folder");
    for (; *suffixes; suffixes++) {
        char name[32];
        (void)snprintf(name, sizeof name, TWI_HIP_LIBRARY "%s", *suffixes);
        try_file(search, name, "it is the system's, and no other was found");
    }
}

twi_hip_search twi_hip_locate(const char *standard_root) {
    twi_hip_search search = {0};
    /* The host program's streams and buffers mean nothing to a second copy of the runtime. */
    char path[PATH_MAX];
    if (dl_iterate_phdr(copy_path_if_runtime, path)) try_file(&search, path, "the program had loaded it");
    try_rocm(&search, secure_getenv("ROCM_PATH"), current, "ROCM_PATH names it");
    try_rocm(&search, secure_getenv("ROCM_PATH"), last_resort, "ROCM_PATH names it");
    try_installed(&search, standard_root, current);
    try_installed(&search, standard_root, last_resort);
    return search;
}
