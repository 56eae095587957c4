/* libFuzzer: any bytes are skipped as damaged, or are records that read back as they are written. Each input is read as
 * it is and then with a right checksum, which a fuzzer would never find. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cache/record.h"

static char first[TWI_MAX_RECORD_BYTES], second[TWI_MAX_RECORD_BYTES];

static void format(const twi_record *record, char *bytes) {
    twi_text text = twi_text_in(bytes, TWI_MAX_RECORD_BYTES);
    twi_record_format(record, &text);
}

static void check_round_trip(const twi_record *record) {
    format(record, second);
    memcpy(first, second, strlen(second) + 1);
    char *rest = second;
    twi_record *again;
    if (twi_record_parse(&rest, &again) != TW_OK || !twi_record_merge(&again, record)) abort();
    format(again, second);
    if (strcmp(first, second) != 0) abort();
    twi_record_destroy(again);
}

static void read_records(char *text) {
    while (*text) {
        twi_record *record;
        if (twi_record_parse(&text, &record) == TW_OK) check_round_trip(record);
        twi_record_destroy(record);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    enum { END_LINE_BYTES = 32 };
    for (int sealed = 0; sealed < 2; sealed++) {
        char *text = malloc(length + (sealed ? END_LINE_BYTES : 1));
        memcpy(text, bytes, length);
        text[length] = '\0';
        twi_tidy_records(text, length);
        const char *end = strstr(text, "\nend ");
        const size_t used = end ? (size_t)(end + 1 - text) : strlen(text);
        if (sealed) snprintf(text + used, END_LINE_BYTES, "end %016" PRIx64 "\n", twi_hash(text, used));
        read_records(text);
        free(text);
    }
    return 0;
}
