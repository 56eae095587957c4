#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

twi_text twi_text_in(char *bytes, size_t size) {
    if (size > 0) bytes[0] = '\0';
    return (twi_text){.bytes = bytes, .size = size};
}

void twi_append(twi_text *text, const char *format, ...) {
    const size_t room = text->length < text->size ? text->size - text->length : 0;
    va_list arguments;
    va_start(arguments, format);
    const int written = vsnprintf(room ? text->bytes + text->length : NULL, room, format, arguments);
    va_end(arguments);
    if (written > 0) text->length += (size_t)written;
}

static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

bool twi_is_word(const char *text, size_t length, const char *word) {
    for (size_t i = 0; i < length; i++)
        if (word[i] == '\0' || lower(text[i]) != lower(word[i])) return false;
    return word[length] == '\0';
}

int twi_find_word(const char *text, const char *const *words, size_t count) {
    const size_t length = strlen(text);
    for (size_t i = 0; i < count; i++)
        if (words[i] && twi_is_word(text, length, words[i])) return (int)i;
    return -1;
}

uint64_t twi_hash(const void *bytes, size_t length) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

const char *twi_skip_spaces(const char *text) {
    for (;;) {
        if (twi_is_space(*text)) text += 1;
        else if (strncmp(text, "\xc2\xa0", 2) == 0) text += 2;
        else if (strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
        else return text;
    }
}
