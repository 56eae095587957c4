/* Files that the command writes. */
#ifndef TW_CLI_OUTPUT_H
#define TW_CLI_OUTPUT_H

#include "cli/cli.h"

/* Whether two names lead to one file. */
bool is_same_file(const char *path, const char *other);

/* Replaces the file that `path` leads to whole, by rename. A pipe, a device or standard output is written through.
 * Returns an exit status. */
int write_output(const char *path, const char *text, size_t length);

#endif
