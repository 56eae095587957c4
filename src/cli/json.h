/* Writes one JSON value to stdout. `key` is null inside an array and at the top. */
#ifndef TW_CLI_JSON_H
#define TW_CLI_JSON_H

#include <stdbool.h>
#include <stdint.h>

/* `bracket` is '[' or '{', and then ']' or '}'. */
void json_open(const char *key, char bracket);
void json_close(char bracket);

/* A null string, and a number that is not finite, are written as null. */
void json_string(const char *key, const char *value);
void json_number(const char *key, double value);
void json_integer(const char *key, int64_t value);
void json_bool(const char *key, bool value);

#endif
