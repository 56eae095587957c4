/* A record's text. Numbers are integers, so no locale changes them. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "cache/record.h"

#define HEADING "tilewright-tuning "

static const char *const fact_words[] = {
    [TWI_TIMED] = "timed ", [TWI_FAILED] = "failed ", [TWI_SEEN] = "seen ", [TWI_FINISHED] = "finished "};

void twi_record_format(const twi_record *record, twi_text *text) {
    const size_t start = text->length;
    twi_append(text, HEADING TWI_CACHE_VERSION "\n%sindex %016" PRIx64, record->key, record->index.kind);
    for (int group = 0; group < TWI_GROUPS; group++) twi_append(text, " %" PRId64, record->index.sizes[group]);
    twi_append(text, "\n");
    for (const twi_fact *fact = record->facts; fact < record->facts + record->count; fact++) {
        twi_append(text, "%s%016" PRIx64, fact_words[fact->kind], fact->identity);
        if (fact->name)
            twi_append(text, " %" PRId64 " %d %s%s%s", fact->nanoseconds, fact->samples, fact->name,
                       *fact->choice ? " " : "", fact->choice);
        twi_append(text, "\n");
    }
    const bool fits = text->length < text->size;
    twi_append(text, "end %016" PRIx64 "\n", fits ? twi_hash(text->bytes + start, text->length - start) : 0);
}

void twi_tidy_records(char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\0') text[i] = '\n';
    char *kept = text;
    for (const char *line = twi_skip_spaces(text); *line; line = twi_skip_spaces(line)) {
        const size_t whole = strcspn(line, "\r\n");
        size_t used = whole;
        while (twi_is_space(line[used - 1])) used--;
        memmove(kept, line, used);
        line += whole;
        kept += used;
        if (*line) {
            line++;
            *kept++ = '\n';
        }
    }
    *kept = '\0';
}

static bool take_prefix(char **text, const char *prefix) {
    if (strncmp(*text, prefix, strlen(prefix)) != 0) return false;
    *text += strlen(prefix);
    return true;
}

/* Reads as many digits as cannot overflow, and the space after them. */
static bool take_number(char **text, int base, uint64_t *value) {
    const size_t digits = strspn(*text, base == 16 ? "0123456789abcdef" : "0123456789");
    if (digits == 0 || digits > (base == 16 ? 16U : 18U)) return false;
    *value = strtoull(*text, text, base);
    *text += **text == ' ';
    return true;
}

static char *next_line(char *text) {
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

static bool parse_fact(char *line, twi_fact *fact) {
    *fact = (twi_fact){0};
    while (!take_prefix(&line, fact_words[fact->kind]))
        if (++fact->kind == TWI_COUNT(fact_words)) return false;
    if (!take_number(&line, 16, &fact->identity)) return false;
    if (fact->kind >= TWI_SEEN) return *line == '\0';
    uint64_t nanoseconds, samples;
    if (!take_number(&line, 10, &nanoseconds) || !take_number(&line, 10, &samples) || samples > INT32_MAX || !*line)
        return false;
    fact->nanoseconds = (int64_t)nanoseconds;
    fact->samples = (int)samples;
    fact->name = line;
    line += strcspn(line, " ");
    if (*line) *line++ = '\0';
    fact->choice = line;
    return true;
}

static tw_status damaged(void) { return twi_fail(TW_ERROR_IO, "a tuning record is damaged"); }

static tw_status parse_head(char **text, twi_record **record) {
    char *key = *text;
    static const char *const key_words[] = {"device ", "problem ", "options "};
    for (size_t i = 0; i < TWI_COUNT(key_words); i++) {
        if (!take_prefix(text, key_words[i])) return damaged();
        *text = next_line(*text);
    }
    char *key_end = *text;
    twi_cache_index index = {.key = twi_hash(key, (size_t)(key_end - key))};
    if (key_end - key >= TWI_KEY_BYTES || !take_prefix(text, "index ") || !take_number(text, 16, &index.kind))
        return damaged();
    for (int group = 0; group < TWI_GROUPS; group++) {
        uint64_t size;
        if (!take_number(text, 10, &size)) return damaged();
        index.sizes[group] = (int64_t)size;
    }
    *text = next_line(*text);
    *key_end = '\0';
    *record = twi_record_create(&index, key);
    return *record ? TW_OK : twi_fail_memory();
}

/* `text` is the lines between the heading and the checksum. */
static tw_status parse_body(char *text, twi_record **record) {
    TWI_TRY(parse_head(&text, record));
    while (*text) {
        char *line = text;
        text = next_line(text);
        line[strcspn(line, "\n")] = '\0';
        twi_fact fact;
        if (!parse_fact(line, &fact)) return damaged();
        if (!twi_record_add(*record, &fact)) return twi_fail_memory();
    }
    return TW_OK;
}

tw_status twi_record_parse(char **text, twi_record **record) {
    *record = NULL;
    char *start = *text, *last = next_line(start);
    while (*last && strncmp(last, "end ", 4) != 0 && strncmp(last, HEADING, strlen(HEADING)) != 0)
        last = next_line(last);
    char *checksum = last, *body = start;
    const bool has_end = take_prefix(&checksum, "end ");
    *text = has_end ? next_line(last) : last;
    if (!take_prefix(&body, HEADING)) return damaged();
    uint64_t expected;
    if (!has_end || last - start > TWI_MAX_RECORD_BYTES || !take_number(&checksum, 16, &expected) ||
        expected != twi_hash(start, (size_t)(last - start)))
        return damaged();
    if (!take_prefix(&body, TWI_CACHE_VERSION "\n"))
        return twi_fail(TW_ERROR_UNSUPPORTED,
                        "a tuning record has format version %.*s, and this release reads " TWI_CACHE_VERSION,
                        (int)twi_min(8, (int64_t)strcspn(body, "\n")), body);
    *last = '\0';
    const tw_status status = parse_body(body, record);
    if (status == TW_OK) return TW_OK;
    twi_record_destroy(*record);
    *record = NULL;
    return status;
}
