#include <stdlib.h>
#include <string.h>
#include <tilewright/workload.h>

#include "base/file.h"
#include "base/text.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_PROBLEMS = 100000 };

struct tw_workload {
    tw_problem **problems;
    size_t count;
};

/* Narrows UTF-16, as Windows PowerShell writes it, in place. Anything but ASCII can only be right in a comment. */
static void narrow_utf16(char *text, size_t *length) {
    const bool little = strncmp(text, "\xff\xfe", 2) == 0;
    if (!little && strncmp(text, "\xfe\xff", 2) != 0) return;
    size_t kept = 0;
    for (size_t i = 2; i + 1 < *length; i += 2) {
        const unsigned unit = (unsigned char)text[i + !little] | (unsigned)(unsigned char)text[i + little] << 8;
        text[kept++] = (char)(unit < 0x80 ? unit : unit == 0xa0 ? ' ' : '?');
    }
    text[ *length = kept] = '\0';
}

static tw_status read_lines(const char *path, char *text, tw_dtype dtype, tw_workload *workload) {
    size_t lines = 1;
    for (const char *at = text; *at && lines < MAX_PROBLEMS; at++) lines += *at == '\n' || *at == '\r';
    workload->problems = calloc(lines, sizeof(tw_problem *));
    if (!workload->problems) return twi_fail_memory();
    for (size_t number = 1; *text; number++) {
        const char *line = text;
        text += strcspn(text, "\r\n\x1a");
        const size_t ending = strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
        *text = '\0';
        text += ending;
        line = twi_skip_spaces(line);
        if (!*line || *line == '#') continue;
        if (workload->count == MAX_PROBLEMS)
            return twi_fail(TW_ERROR_PROBLEM, "%.500s:%zu: a workload has at most %d problems", path, number,
                            MAX_PROBLEMS);
        const tw_status status = tw_problem_parse_as(line, dtype, &workload->problems[workload->count]);
        if (status != TW_OK) return twi_fail(status, "%.500s:%zu: %s", path, number, tw_last_error());
        workload->count++;
    }
    return TW_OK;
}

tw_status tw_workload_load(const char *path, tw_dtype dtype, tw_workload **workload) {
    TWI_CLEAR_RESULT(workload);
    if (!path) return twi_fail_null("path");
    char *text;
    size_t length;
    TWI_TRY(twi_read_file(path, MAX_FILE_BYTES, &text, &length));
    narrow_utf16(text, &length);
    tw_workload *made = calloc(1, sizeof *made);
    tw_status status = made ? TW_OK : twi_fail_memory();
    if (status == TW_OK && strlen(text) != length)
        status = twi_fail(TW_ERROR_PROBLEM, "%.500s has a zero byte, so it is not text; save it as UTF-8", path);
    if (status == TW_OK) status = read_lines(path, text, dtype, made);
    free(text);
    if (status == TW_OK) *workload = made;
    else tw_workload_destroy(made);
    return status;
}

size_t tw_workload_count(const tw_workload *workload) { return workload ? workload->count : 0; }

const tw_problem *const *tw_workload_problems(const tw_workload *workload) {
    return workload ? (const tw_problem *const *)workload->problems : NULL;
}

void tw_workload_destroy(tw_workload *workload) {
    if (!workload) return;
    for (size_t i = 0; i < workload->count; i++) tw_problem_destroy(workload->problems[i]);
    free(workload->problems);
    free(workload);
}
