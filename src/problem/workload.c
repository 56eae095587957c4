#include <stdlib.h>
#include <string.h>
#include <tilewright/workload.h>

#include "base/file.h"
#include "base/sized.h"
#include "base/text.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_PROBLEMS = 100000 };

/* What a line's "# tune with" comment gives. */
typedef struct line_options {
    size_t threads, alignment, workspace_limit;
    bool has_limit;
} line_options;

struct tw_workload {
    tw_problem **problems;
    line_options *options;
    char *file;         /* with each line ended by a null character */
    const char **texts; /* in it */
    size_t count;
};

static bool find_option(const char *comment, const char *name, size_t *value) {
    const char *at = strstr(comment, name);
    if (!at) return false;
    at += strlen(name);
    at = twi_skip_spaces(at + (*at == '='));
    const size_t digits = strspn(at, "0123456789");
    if (digits == 0 || (at[digits] && twi_skip_spaces(at + digits) == at + digits)) return false;
    *value = strtoull(at, NULL, 10);
    return true;
}

/* It is a comment, so what it says in any other form is no error. */
static line_options read_options(const char *line) {
    line_options options = {0};
    const char *comment = line + strcspn(line, "#");
    if (!*comment || strncmp(twi_skip_spaces(comment + 1), "tune", 4) != 0) return options;
    if (find_option(comment, "--threads", &options.threads) && options.threads > INT32_MAX) options.threads = 0;
    find_option(comment, "--alignment", &options.alignment);
    options.has_limit = find_option(comment, "--workspace", &options.workspace_limit);
    return options;
}

static tw_status read_lines(const char *path, char *text, tw_dtype dtype, tw_workload *workload) {
    size_t lines = 1;
    for (const char *at = text; *at && lines < MAX_PROBLEMS; at++) lines += *at == '\n' || *at == '\r';
    workload->problems = calloc(lines, sizeof(tw_problem *));
    workload->options = calloc(lines, sizeof(line_options));
    workload->texts = calloc(lines, sizeof(const char *));
    if (!workload->problems || !workload->options || !workload->texts) return twi_fail_memory();
    for (size_t number = 1; *text; number++) {
        char *const start = text;
        text += strcspn(text, "\r\n\x1a");
        const size_t ending = strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
        *text = '\0';
        text += ending;
        const char *line = twi_skip_spaces(start);
        if (!*line || *line == '#') continue;
        if (workload->count == MAX_PROBLEMS)
            return twi_fail(TW_ERROR_PROBLEM, "%.500s:%zu: a workload has at most %d problems", path, number,
                            MAX_PROBLEMS);
        const tw_status status = tw_problem_parse_as(line, dtype, &workload->problems[workload->count]);
        if (status != TW_OK) return twi_fail(status, "%.500s:%zu: %s", path, number, tw_last_error());
        workload->options[workload->count] = read_options(line);
        start[strcspn(start, "#")] = '\0';
        workload->texts[workload->count++] = line;
    }
    return TW_OK;
}

tw_status tw_workload_load(const char *path, tw_dtype dtype, tw_workload **workload) {
    TWI_CLEAR_RESULT(workload);
    if (!path) return twi_fail_null("path");
    char *text;
    size_t length;
    TWI_TRY(twi_read_text(path, MAX_FILE_BYTES, &text, &length));
    tw_workload *made = calloc(1, sizeof *made);
    tw_status status = made ? TW_OK : twi_fail_memory();
    if (status == TW_OK && strlen(text) != length)
        status = twi_fail(TW_ERROR_PROBLEM, "%.500s has a zero byte, so it is not text; save it as UTF-8", path);
    if (status == TW_OK) status = read_lines(path, text, dtype, made);
    if (made) made->file = text;
    else free(text);
    if (status == TW_OK) *workload = made;
    else tw_workload_destroy(made);
    return status;
}

size_t tw_workload_count(const tw_workload *workload) { return workload ? workload->count : 0; }

const tw_problem *const *tw_workload_problems(const tw_workload *workload) {
    return workload ? (const tw_problem *const *)workload->problems : NULL;
}

const char *tw_workload_text(const tw_workload *workload, size_t index) {
    return index < tw_workload_count(workload) ? workload->texts[index] : NULL;
}

tw_status tw_workload_get_options(const tw_workload *workload, size_t index, tw_plan_options *options) {
    if (!workload || !options) return twi_fail_null(workload ? "options" : "workload");
    if (index >= workload->count)
        return twi_fail(TW_ERROR_ARGUMENT, "there is no problem %zu: the workload has %zu", index, workload->count);
    tw_plan_options ours;
    TWI_TRY(twi_read_sized(&ours, sizeof ours, options, "tw_plan_options"));
    const line_options *line = &workload->options[index];
    if (!ours.threads) ours.threads = (int32_t)line->threads;
    if (!ours.alignment) ours.alignment = line->alignment;
    if (!ours.workspace_limit && line->has_limit) ours.workspace_limit = &line->workspace_limit;
    return twi_write_sized(options, &ours, sizeof ours, "tw_plan_options");
}

void tw_workload_destroy(tw_workload *workload) {
    if (!workload) return;
    for (size_t i = 0; i < workload->count; i++) tw_problem_destroy(workload->problems[i]);
    free(workload->problems);
    free(workload->options);
    free(workload->texts);
    free(workload->file);
    free(workload);
}
