/* Building and comparing text. */
#ifndef TWI_BASE_TEXT_H
#define TWI_BASE_TEXT_H

#include "base/error.h"

/* Text in the caller's buffer, always terminated. `length` keeps counting past `size`, as snprintf's result does. */
typedef struct twi_text {
    char *bytes;
    size_t size, length;
} twi_text;

twi_text twi_text_in(char *bytes, size_t size);
void twi_append(twi_text *text, const char *format, ...) TWI_PRINTF(2);

/* Whether the first `length` bytes of `text` are `word`, in any letter case and any locale. */
bool twi_is_word(const char *text, size_t length, const char *word);

/* The index of `text` among `count` words, some of which may be null, in any letter case; or -1. */
int twi_find_word(const char *text, const char *const *words, size_t count);

static inline bool twi_is_letter(int32_t c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
static inline bool twi_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Moves past white space, counting the no-break space and the byte order mark. */
const char *twi_skip_spaces(const char *text);

/* 64-bit FNV-1a. Cache records on disk depend on it. */
uint64_t twi_hash(const void *bytes, size_t length);

#endif
