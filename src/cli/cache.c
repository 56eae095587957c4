#include <string.h>

#include "cli/json.h"
#include "cli/output.h"
#include "cli/show.h"

typedef struct listing {
    const cli_args *args;
    size_t records;
} listing;

static bool show_entry(const tw_cache_entry *entry, void *user_data) {
    listing *list = user_data;
    list->records += entry->rank == 0;
    if (list->args->json) {
        json_open(NULL, '{');
        json_string("device", entry->device);
        json_string("problem", entry->problem);
        json_string("options", entry->options);
        json_string("instance", entry->instance);
        json_string("choice", entry->choice);
        json_number("seconds", entry->seconds);
        json_integer("rank", (int64_t)entry->rank);
        json_close('}');
        return true;
    }
    if (entry->rank == 0) printf("%s\n  on %s, with %s\n", entry->problem, entry->device, entry->options);
    if (entry->rank == 0 || list->args->all)
        printf("  %9s  %s %s\n", show_seconds(entry->seconds).text, entry->instance, entry->choice);
    return true;
}

static int show(const cli_args *args) {
    listing list = {args, 0};
    if (args->json) json_open(NULL, '[');
    if (tw_cache_visit(show_entry, &list) != TW_OK) return library_error();
    const char *folder = tw_cache_directory();
    if (args->json) json_close(']');
    else
        printf("%zu record%s; the cache is %s\n", list.records, list.records == 1 ? "" : "s",
               folder ? folder : "nowhere: set TW_CACHE_DIR");
    return 0;
}

static int report_count(const cli_args *args, const char *done, size_t count) {
    if (args->json) {
        json_open(NULL, '{');
        json_integer("records", (int64_t)count);
        json_close('}');
    } else {
        printf("%zu record%s %s\n", count, count == 1 ? "" : "s", done);
    }
    return 0;
}

static int merge(const cli_args *args) {
    size_t total = 0;
    int status = 0;
    for (size_t i = 1; i < args->word_count; i++) {
        size_t count;
        if (tw_cache_merge(args->words[i], &count) != TW_OK) status = library_error();
        total += count;
    }
    report_count(args, "merged", total);
    return status;
}

/* Records that go to standard output are all that goes there. */
static int export(const cli_args *args, const char *path) {
    size_t count;
    if (tw_cache_export(path, &count) != TW_OK) return library_error();
    return is_same_file(path, "/dev/stdout") ? 0 : report_count(args, "exported", count);
}

int run_cache(const cli_args *args) {
    const char *action = args->word_count ? args->words[0] : "show";
    size_t count;
    if (strcmp(action, "show") == 0 && args->word_count <= 1) return show(args);
    if (strcmp(action, "merge") == 0 && args->word_count >= 2) return merge(args);
    if (strcmp(action, "export") == 0 && args->word_count == 2) return export(args, args->words[1]);
    if (strcmp(action, "clear") == 0 && args->word_count == 1)
        return tw_cache_clear(&count) == TW_OK ? report_count(args, "removed", count) : library_error();
    return usage_error("cache takes show, export FILE, merge PATH... or clear");
}
