/* TW_LOG: a workload file of the problems that a program runs. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/scratch.h"
#include "plan/plan.h"

enum { REMEMBERED_LINES = 4096, LINE_BYTES = 8192 + 128, LOCK_ATTEMPTS = 100, LOCK_MICROSECONDS = 1000 };

typedef struct log_line {
    char bytes[LINE_BYTES], path[TWI_PATH_BYTES];
} log_line;

/* A line that is pushed out of this table is only looked for in the file again. */
static bool is_new(uint64_t hash) {
    static uint64_t written[REMEMBERED_LINES];
    TWI_LOCK(TWI_LOG_LOCK);
    const bool fresh = written[hash % REMEMBERED_LINES] != hash;
    written[hash % REMEMBERED_LINES] = hash;
    return fresh;
}

static bool belongs_in_workload(const char *line) {
    if (!*line || *line == '#') return true;
    for (tw_op op = TW_CONTRACTION; tw_op_name(op); op++)
        if (twi_is_word(line, strcspn(line, " \t"), tw_op_name(op))) return true;
    return false;
}

/* Whether the file is a workload that lacks the line. */
static bool lacks(FILE *log, const char *line, size_t length, bool *ends_in_newline) {
    char *read = NULL;
    size_t size = 0;
    bool lacks_it = true;
    for (ssize_t got; lacks_it && (got = getline(&read, &size, log)) > 0;) {
        const char *old = twi_skip_spaces(read);
        *ends_in_newline = read[got - 1] == '\n';
        lacks_it = strlen(read) == (size_t)got && belongs_in_workload(old) &&
                   (strncmp(old, line, length - 1) != 0 || *twi_skip_spaces(old + length - 1));
    }
    free(read);
    return lacks_it && !ferror(log);
}

/* One write to a file opened for appending, so that the lines of several processes do not mix. */
static bool append_line(const char *path, const char *line, size_t length) {
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
    if (file < 0) return false;
    const bool whole = write(file, line, length) == (ssize_t)length;
    close(file);
    return whole;
}

/* `line` has a newline before it, for a file that ends without one. Without the lock, a line may only be repeated. */
static void add_line(const char *path, const char *line, size_t length) {
    struct stat file;
    if (stat(path, &file) == 0 && (!S_ISREG(file.st_mode) || twi_standard_stream(&file) >= 0)) {
        append_line(path, line, length);
        return;
    }
    FILE *log = fopen(path, "a+e");
    if (!log) return;
    for (int i = 0; i < LOCK_ATTEMPTS && flock(fileno(log), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
        usleep(LOCK_MICROSECONDS);
    bool ends_in_newline = true;
    if (fseek(log, 0, SEEK_SET) == 0 && lacks(log, line, length, &ends_in_newline))
        append_line(path, line - !ends_in_newline, length + !ends_in_newline);
    flock(fileno(log), LOCK_UN);
    fclose(log);
}

/* The options are part of the cache's key. tw_workload_get_options reads them back. */
static void note_options(twi_text *text, const twi_request *request) {
    const bool on_cpu = request->device->kind == TWI_CPU;
    const bool limited = request->workspace_limit != SIZE_MAX, loose = request->alignment != 16;
    if (on_cpu || limited || loose) twi_append(text, "  # tune with");
    if (on_cpu) twi_append(text, " --threads %d", request->target.units);
    if (limited) twi_append(text, " --workspace %zu", request->workspace_limit);
    if (loose) twi_append(text, " --alignment %zu", request->alignment);
}

void twi_log_once(tw_plan *plan) {
    if (atomic_load_explicit(&plan->logged, memory_order_relaxed) || atomic_exchange(&plan->logged, true)) return;
    TWI_SCRATCH(log_line, line);
    twi_text path = twi_text_in(line->path, sizeof line->path);
    if (!twi_append_path(&path, TWI_LOG) || path.length >= path.size) return;
    line->bytes[0] = '\n';
    twi_text text = twi_text_in(line->bytes + 1, sizeof line->bytes - 1);
    text.length = tw_problem_format(&plan->problem, text.bytes, text.size);
    note_options(&text, &plan->request);
    twi_append(&text, "\n");
    if (text.length < text.size && is_new(twi_hash(text.bytes, text.length) + twi_hash(path.bytes, path.length)))
        add_line(path.bytes, text.bytes, text.length);
}
