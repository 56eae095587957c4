#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/workload.h>

#include "base/file.h"
#include "base/sized.h"
#include "base/text.h"
#include "problem/foreign/foreign.h"
#include "problem/merge.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_PROBLEMS = 100000 };

/* What a line's "# tune with" comment gives. */
typedef struct line_options {
    size_t threads, alignment, workspace_limit;
    bool has_limit;
} line_options;

struct tw_workload {
    tw_problem **problems;
    line_options *options;
    char **texts, **skipped;
    size_t count, skipped_count;
};

typedef struct reader {
    const char *path;
    tw_dtype dtype;
    char *rest;           /* of the file */
    size_t number, lines; /* that of the latest line's start, and how many have been passed */
    twi_aiter_header header;
    void *seen; /* a tree of the texts of another tool's GEMMs */
    tw_workload *workload;
} reader;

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

static const char line_ends[] = "\r\n\x1a";

static size_t ending_length(const char *end) { return strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0'; }

/* Cuts off the next line that is not blank or a comment; null after the last. A shell's command may go on after a
 * backslash. */
static char *take_line(reader *r, bool joins_commands) {
    while (*r->rest) {
        char *const start = r->rest, *end = start + strcspn(start, line_ends);
        r->number = ++r->lines;
        const bool joins = joins_commands && start[strspn(start, " \t")] != '#';
        for (; joins && *end && end > start && end[-1] == '\\'; r->lines++) {
            memset(end - 1, ' ', 1 + ending_length(end));
            end += strcspn(end, line_ends);
        }
        r->rest = end + ending_length(end);
        *end = '\0';
        char *line = (char *)twi_skip_spaces(start);
        if (*line && *line != '#') return line;
    }
    return NULL;
}

static tw_status check_foreign(const char *text, bool *is_foreign) {
    char *copy = strdup(text);
    if (!copy) return twi_fail_memory();
    reader r = {.rest = copy};
    for (char *line; !*is_foreign && (line = take_line(&r, false));) {
        line[strcspn(line, "#")] = '\0';
        *is_foreign =
            twi_is_hipblaslt_line(line) || twi_is_tunableop_line(line) || twi_read_aiter_header(line, &r.header);
    }
    free(copy);
    return TW_OK;
}

static tw_status add_problem(reader *r, const char *line) {
    tw_workload *workload = r->workload;
    if (workload->count == MAX_PROBLEMS)
        return twi_fail(TW_ERROR_PROBLEM, "a workload has at most %d problems", MAX_PROBLEMS);
    TWI_TRY(tw_problem_parse_as(line, r->dtype, &workload->problems[workload->count]));
    workload->options[workload->count] = read_options(line);
    char *text = workload->texts[workload->count++] = strdup(line);
    if (!text) return twi_fail_memory();
    text[strcspn(text, "#")] = '\0';
    return TW_OK;
}

static int compare_texts(const void *x, const void *y) { return strcmp(x, y); }
static void keep_text(void *text) { (void)text; }

/* A log has a line for each call, so a GEMM is added only once. */
static tw_status add_gemm(reader *r, const twi_gemm *gemm) {
    char line[1024];
    twi_text text = twi_text_in(line, sizeof line);
    twi_append_gemm(&text, gemm);
    if (tfind(line, &r->seen, compare_texts)) return TW_OK;
    TWI_TRY(add_problem(r, line));
    return tsearch(r->workload->texts[r->workload->count - 1], &r->seen, compare_texts) ? TW_OK : twi_fail_memory();
}

/* Files may be joined, so each line is recognised by itself. */
static tw_status add_foreign_line(reader *r, char *line) {
    if (!line[strspn(line, ",;\t \"")] || twi_read_aiter_header(line, &r->header)) return TW_OK;
    twi_gemm gemms[TWI_GEMMS_IN_A_LINE] = {0};
    if (twi_is_hipblaslt_line(line)) TWI_TRY(twi_read_hipblaslt_line(line, gemms));
    else if (twi_is_tunableop_line(line)) TWI_TRY(twi_read_tunableop_line(line, gemms));
    else if (strstr(line, "->")) return add_problem(r, line);
    else if (r->header.count > 0) TWI_TRY(twi_read_aiter_row(line, &r->header, r->dtype, gemms));
    else return twi_fail(TW_ERROR_PROBLEM, "it does not describe a GEMM");
    for (int i = 0; i < TWI_GEMMS_IN_A_LINE && gemms[i].a.modes; i++) TWI_TRY(add_gemm(r, &gemms[i]));
    return TW_OK;
}

static tw_status read_lines(reader *r) {
    tw_workload *workload = r->workload;
    size_t lines = 1;
    for (const char *at = r->rest; *at && lines < MAX_PROBLEMS; at++) lines += strchr(line_ends, *at) != NULL;
    workload->problems = calloc(TWI_GEMMS_IN_A_LINE * lines, sizeof(tw_problem *));
    workload->options = calloc(TWI_GEMMS_IN_A_LINE * lines, sizeof(line_options));
    workload->texts = calloc(TWI_GEMMS_IN_A_LINE * lines, sizeof(char *));
    workload->skipped = calloc(lines, sizeof(char *));
    if (!workload->problems || !workload->options || !workload->texts || !workload->skipped) return twi_fail_memory();
    bool is_foreign = false;
    TWI_TRY(check_foreign(r->rest, &is_foreign));
    for (char *line; (line = take_line(r, is_foreign));) {
        const tw_status status = is_foreign ? add_foreign_line(r, line) : add_problem(r, line);
        if (status == TW_OK) continue;
        twi_set_error("%.500s:%zu: %s", r->path, r->number, tw_last_error());
        if (!is_foreign || status == TW_ERROR_MEMORY || workload->count == MAX_PROBLEMS) return status;
        if (workload->skipped_count == MAX_PROBLEMS)
            return twi_fail(status, "over %d lines cannot be run, such as %s", MAX_PROBLEMS, tw_last_error());
        workload->skipped[workload->skipped_count] = strdup(tw_last_error());
        if (!workload->skipped[workload->skipped_count++]) return twi_fail_memory();
    }
    return TW_OK;
}

tw_status tw_workload_load(const char *path, tw_dtype dtype, tw_workload **workload) {
    TWI_CLEAR_RESULT(workload);
    if (!path) return twi_fail_null("path");
    if (dtype && !tw_dtype_name(dtype)) return twi_fail(TW_ERROR_ARGUMENT, "%d is not a tw_dtype", (int)dtype);
    char *text;
    size_t length;
    TWI_TRY(twi_read_text(path, MAX_FILE_BYTES, &text, &length));
    tw_workload *made = calloc(1, sizeof *made);
    tw_status status = made ? TW_OK : twi_fail_memory();
    if (status == TW_OK && strlen(text) != length)
        status = twi_fail(TW_ERROR_PROBLEM, "%.500s has a zero byte, so it is not text; save it as UTF-8", path);
    reader r = {.path = path, .dtype = dtype, .rest = text, .workload = made};
    if (status == TW_OK) status = read_lines(&r);
    tdestroy(r.seen, keep_text);
    free(text);
    if (status == TW_OK) *workload = made;
    else tw_workload_destroy(made);
    return status;
}

static uint64_t tag_of(const line_options *options) {
    const size_t words[] = {options->threads, options->alignment, options->workspace_limit, options->has_limit};
    return twi_hash(words, sizeof words);
}

/* With no memory for a merged problem's text, its first line's stays. */
static void restate_text(const tw_problem *problem, char **text) {
    const size_t size = tw_problem_format(problem, NULL, 0) + 1;
    char *resized = realloc(*text, size);
    if (resized) tw_problem_format(problem, *text = resized, size);
}

static void drop_absorbed(tw_workload *workload, const bool *absorbed) {
    size_t kept = 0;
    for (size_t i = 0; i < workload->count; i++) {
        if (absorbed[i]) {
            tw_problem_destroy(workload->problems[i]);
            free(workload->texts[i]);
            continue;
        }
        if (workload->problems[i]->range_count && !strstr(workload->texts[i], ".."))
            restate_text(workload->problems[i], &workload->texts[i]);
        workload->problems[kept] = workload->problems[i];
        workload->options[kept] = workload->options[i];
        workload->texts[kept++] = workload->texts[i];
    }
    workload->count = kept;
}

tw_status tw_workload_merge(tw_workload *workload) {
    if (!workload) return twi_fail_null("workload");
    uint64_t *tags = calloc(workload->count + 1, sizeof *tags);
    bool *absorbed = calloc(workload->count + 1, sizeof *absorbed);
    for (size_t i = 0; tags && i < workload->count; i++) tags[i] = tag_of(&workload->options[i]);
    const tw_status status =
        tags && absorbed ? twi_merge_problems(workload->problems, tags, workload->count, absorbed) : twi_fail_memory();
    if (status == TW_OK) drop_absorbed(workload, absorbed);
    free(tags);
    free(absorbed);
    return status;
}

size_t tw_workload_count(const tw_workload *workload) { return workload ? workload->count : 0; }

const tw_problem *const *tw_workload_problems(const tw_workload *workload) {
    return workload ? (const tw_problem *const *)workload->problems : NULL;
}

const char *tw_workload_text(const tw_workload *workload, size_t index) {
    return index < tw_workload_count(workload) ? workload->texts[index] : NULL;
}

const char *tw_workload_skipped(const tw_workload *workload, size_t index) {
    return workload && index < workload->skipped_count ? workload->skipped[index] : NULL;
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
    for (size_t i = 0; i < workload->count; i++) free(workload->texts[i]);
    for (size_t i = 0; i < workload->skipped_count; i++) free(workload->skipped[i]);
    free(workload->problems);
    free(workload->options);
    free(workload->texts);
    free(workload->skipped);
    free(workload);
}
