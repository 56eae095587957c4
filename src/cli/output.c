#include "cli/output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_same_file(const char *path, const char *other) {
    struct stat x, y;
    return stat(path, &x) == 0 && stat(other, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static bool write_and_close(FILE *file, const char *text, size_t length) {
    if (!file) return false;
    const bool whole =
        fwrite(text, 1, length, file) == length && fflush(file) == 0 && (fsync(fileno(file)) == 0 || errno == EINVAL);
    return fclose(file) == 0 && whole;
}

static bool replace(const char *path, mode_t mode, const char *text, size_t length) {
    char draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int file = mkstemp(draft);
    if (file < 0) return false;
    fchmod(file, mode);
    if (write_and_close(fdopen(file, "w"), text, length) && rename(draft, path) == 0) return true;
    const int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

static bool write_file(const char *path, const char *text, size_t length) {
    if (is_same_file(path, "/dev/stdout")) return fwrite(text, 1, length, stdout) == length;
    if (is_same_file(path, "/dev/stderr")) return fwrite(text, 1, length, stderr) == length;
    struct stat old;
    if (lstat(path, &old) != 0) {
        const mode_t mask = umask(0);
        umask(mask);
        return replace(path, 0666 & ~mask, text, length);
    }
    char target[PATH_MAX];
    if (stat(path, &old) == 0 && S_ISREG(old.st_mode) && realpath(path, target))
        return access(target, W_OK) == 0 && replace(target, old.st_mode & 0777, text, length);
    return write_and_close(fopen(path, "w"), text, length);
}

int write_output(const char *path, const char *text, size_t length) {
    if (write_file(path, text, length)) return 0;
    fprintf(stderr, "tilewright: cannot write %s: %s\n", path, strerror(errno));
    return EXIT_FAILED;
}
