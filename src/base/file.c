#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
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

static tw_status convert_utf16(const char *path, char *from, size_t left, char *text, size_t *length) {
    const iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return fail_on("convert the UTF-16 of", path);
    char *to = text;
    size_t room = 2 * left;
    const bool whole = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    *to = '\0';
    *length = (size_t)(to - text);
    return whole ? TW_OK : twi_fail(TW_ERROR_IO, "%.500s starts as UTF-16, but is not; save it as UTF-8", path);
}

tw_status twi_read_text(const char *path, size_t limit, char **text, size_t *length) {
    TWI_TRY(twi_read_file(path, limit, text, length));
    char *bytes = *text;
    if (strncmp(bytes, "\xff\xfe", 2) != 0 && strncmp(bytes, "\xfe\xff", 2) != 0) return TW_OK;
    *text = malloc(2 * *length + 1);
    const tw_status status = *text ? convert_utf16(path, bytes, *length, *text, length) : twi_fail_memory();
    free(bytes);
    if (status == TW_OK) return TW_OK;
    free(*text);
    *text = NULL;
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

int twi_standard_stream(const struct stat *file) {
    struct stat stream;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && twi_is_same_file(&stream, file)) return descriptor;
    return -1;
}

static tw_status write_through(int file, const char *path, const char *text, size_t length) {
    if (file < 0) return fail_on("write", path);
    const tw_status status = write_all(file, text, length) ? TW_OK : fail_on("write", path);
    close(file);
    return status;
}

/* `old` is null if there is no file yet. */
static tw_status replace_file(const char *path, const struct stat *old, const char *text, size_t length) {
    if (old && access(path, W_OK) != 0) return fail_on("write", path);
    char draft[TWI_PATH_BYTES + 64];
    snprintf(draft, sizeof draft, "%s.%016" PRIx64 TWI_UNFINISHED_SUFFIX, path, twi_unique_number());
    const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    if (file < 0) return fail_on("write", path);
    if (old) fchmod(file, old->st_mode & 0777);
    tw_status status = write_all(file, text, length) && fsync(file) == 0 ? TW_OK : fail_on("write", path);
    if (close(file) != 0 && status == TW_OK) status = fail_on("write", path);
    if (status == TW_OK && rename(draft, path) != 0) status = fail_on("write", path);
    if (status == TW_OK) sync_folder_of(draft);
    else unlink(draft);
    return status;
}

tw_status twi_write_file(const char *path, const char *text, size_t length) {
    struct stat old;
    if (lstat(path, &old) != 0) return replace_file(path, NULL, text, length);
    const bool exists = stat(path, &old) == 0;
    const int stream = exists ? twi_standard_stream(&old) : -1;
    if (stream >= 0) return write_through(dup(stream), path, text, length);
    char target[PATH_MAX];
    if (exists && S_ISREG(old.st_mode) && realpath(path, target)) return replace_file(target, &old, text, length);
    return write_through(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), path, text, length);
}

tw_status twi_make_folders(const char *path, mode_t mode) {
    if (mkdir(path, mode) == 0 || errno == EEXIST) return TW_OK;
    char partial[TWI_PATH_BYTES];
    snprintf(partial, sizeof partial, "%s", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, mode);
        *slash = '/';
    }
    return mkdir(partial, mode) == 0 || errno == EEXIST ? TW_OK : fail_on("make the folder", path);
}

uint64_t twi_unique_number(void) {
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) == (ssize_t)sizeof number) return number;
    char host[256] = {0};
    gethostname(host, sizeof host - 1);
    const double now = twi_now_seconds();
    return twi_hash(host, sizeof host) ^ twi_hash(&now, sizeof now) ^ (uint64_t)getpid() ^ (uintptr_t)&number;
}
