#include "plan/log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"

enum { REMEMBERED_LINES = 4096, LINE_BYTES = 8192 };

/* A line that is pushed out of this table is only written again. */
static bool is_new(uint64_t hash) {
    static uint64_t written[REMEMBERED_LINES];
    twi_lock(TWI_LOG_LOCK);
    const bool fresh = written[hash % REMEMBERED_LINES] != hash;
    written[hash % REMEMBERED_LINES] = hash;
    twi_unlock(TWI_LOG_LOCK);
    return fresh;
}

/* One write to a file opened for appending, so that the lines of several processes do not mix. */
static bool append_line(const char *path, const char *line, size_t length) {
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) return false;
    const bool whole = write(file, line, length) == (ssize_t)length;
    close(file);
    return whole;
}

/* The options are part of the cache's key, so the line says what to tune it with. */
static void note_options(twi_text *text, const twi_request *request) {
    const bool limited = request->workspace_limit != SIZE_MAX, loose = request->alignment != 16;
    if (limited || loose || request->nondeterministic) twi_append(text, "  # tune with");
    if (limited) twi_append(text, " --workspace %zu", request->workspace_limit);
    if (loose) twi_append(text, " --alignment %zu", request->alignment);
    if (request->nondeterministic) twi_append(text, " --nondeterministic");
}

void twi_log_once(tw_plan *plan) {
    if (atomic_load_explicit(&plan->logged, memory_order_relaxed) || atomic_exchange(&plan->logged, true)) return;
    const char *path = getenv("TW_LOG");
    if (!path || !*path) return;
    char line[LINE_BYTES];
    twi_text text = twi_text_in(line, sizeof line);
    text.length = tw_problem_format(&plan->problem, line, sizeof line);
    note_options(&text, &plan->request);
    twi_append(&text, "\n");
    if (text.length < sizeof line && is_new(twi_hash(line, text.length) + twi_hash(path, strlen(path))))
        append_line(path, line, text.length);
}
