#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"

static tw_status fail_on(const char *action, const char *path) {
    return twi_fail(TW_ERROR_IO, "cannot %s %.500s: %s", action, path, strerror(errno));
}

static tw_status read_all(int file, const char *path, size_t limit, char **text, size_t *length) {
    for (size_t capacity = 0;;) {
        if (*length == capacity) {
            capacity = capacity ? 4 * capacity : 16384;
            if (capacity > limit) capacity = limit + 1;
            char *grown = realloc(*text, capacity + 1);
            if (!grown) return twi_fail_memory();
            *text = grown;
        }
        const ssize_t got = read(file, *text + *length, capacity - *length);
        if (got < 0 && errno != EINTR) return fail_on("read", path);
        if (got > 0) *length += (size_t)got;
        if (*length > limit) return twi_fail(TW_ERROR_IO, "%.500s is over the limit of %zu bytes", path, limit);
        (*text)[*length] = '\0';
        if (got == 0) return TW_OK;
    }
}

tw_status twi_read_file(const char *path, size_t limit, char **text, size_t *length) {
    *text = NULL;
    *length = 0;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return fail_on("open", path);
    const tw_status status = read_all(file, path, limit, text, length);
    close(file);
    if (status != TW_OK) {
        free(*text);
        *text = NULL;
    }
    return status;
}

static bool write_all(int file, const char *text, size_t length) {
    while (length > 0) {
        const ssize_t written = write(file, text, length);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return false;
        text += written;
        length -= (size_t)written;
    }
    return true;
}

/* Makes a rename durable. Some file systems cannot, and that is no error. */
static void sync_folder_of(char *path) {
    char *slash = strrchr(path, '/');
    if (slash) slash[1] = '\0';
    const int folder = open(slash ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
}

/* A pipe, a device or a link is written through, not replaced. */
static tw_status write_in_place(const char *path, const char *text, size_t length) {
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0) return fail_on("write", path);
    const tw_status status = write_all(file, text, length) ? TW_OK : fail_on("write", path);
    close(file);
    return status;
}

tw_status twi_write_file(const char *path, const char *text, size_t length) {
    struct stat existing;
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) return write_in_place(path, text, length);
    char draft[TWI_PATH_BYTES + 64];
    snprintf(draft, sizeof draft, "%s.%016" PRIx64 TWI_UNFINISHED_SUFFIX, path, twi_unique_number());
    const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) return fail_on("write", path);
    tw_status status = write_all(file, text, length) && fsync(file) == 0 ? TW_OK : fail_on("write", path);
    if (close(file) != 0 && status == TW_OK) status = fail_on("write", path);
    if (status == TW_OK && rename(draft, path) != 0) status = fail_on("write", path);
    if (status == TW_OK) sync_folder_of(draft);
    else unlink(draft);
    return status;
}

tw_status twi_make_folders(const char *path) {
    char partial[TWI_PATH_BYTES];
    snprintf(partial, sizeof partial, "%s", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0777);
        *slash = '/';
    }
    return mkdir(partial, 0777) == 0 || errno == EEXIST ? TW_OK : fail_on("make the folder", path);
}

uint64_t twi_unique_number(void) {
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) == (ssize_t)sizeof number) return number;
    char host[256] = {0};
    gethostname(host, sizeof host - 1);
    const double now = twi_now_seconds();
    return twi_hash(host, sizeof host) ^ twi_hash(&now, sizeof now) ^ (uint64_t)getpid() ^ (uintptr_t)&number;
}
