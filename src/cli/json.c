#include "cli/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static int depth;
static bool is_first = true;

static void print_quoted(const char *text) {
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '"' || *at == '\\') putchar('\\');
        if (*at < ' ') printf("\\u%04x", *at);
        else putchar(*at);
    }
    putchar('"');
}

static void begin_value(const char *key, bool on_new_line) {
    if (!is_first) putchar(',');
    if (on_new_line) printf("\n%*s", 2 * depth, "");
    else if (!is_first) putchar(' ');
    is_first = false;
    if (!key) return;
    print_quoted(key);
    fputs(": ", stdout);
}

void json_open(const char *key, char bracket) {
    begin_value(key, depth > 0);
    putchar(bracket);
    depth++;
    is_first = true;
}

void json_close(char bracket) {
    putchar(bracket);
    is_first = false;
    if (--depth == 0) putchar('\n');
}

void json_string(const char *key, const char *value) {
    begin_value(key, false);
    if (value) print_quoted(value);
    else fputs("null", stdout);
}

void json_number(const char *key, double value) {
    begin_value(key, false);
    if (isfinite(value)) printf("%.9g", value);
    else fputs("null", stdout);
}

void json_integer(const char *key, int64_t value) {
    begin_value(key, false);
    printf("%" PRId64, value);
}

void json_bool(const char *key, bool value) {
    begin_value(key, false);
    fputs(value ? "true" : "false", stdout);
}
