#include "base/paths.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

static const char *const names[TWI_PATH_VARIABLES] = {"TW_CACHE_DIR", "TW_SITE_CACHE_DIR", "TW_LOG"};
static uint64_t first_values[TWI_PATH_VARIABLES]; /* hashed */
static char first_folder[TWI_PATH_BYTES];

__attribute__((constructor)) static void remember_folder(void) {
    if (!getcwd(first_folder, sizeof first_folder)) return;
    for (int i = 0; i < TWI_PATH_VARIABLES; i++) {
        const char *value = getenv(names[i]);
        if (value && *value != '/') first_values[i] = twi_hash(value, strlen(value));
    }
}

bool twi_append_path(twi_text *text, twi_path_variable variable) {
    const char *value = getenv(names[variable]), *home = getenv("HOME");
    if (!value || !*value) return false;
    if (home && strncmp(value, "~/", 2) == 0) twi_append(text, "%s%s", home, value + 1);
    else if (twi_hash(value, strlen(value)) == first_values[variable]) twi_append(text, "%s/%s", first_folder, value);
    else twi_append(text, "%s", value);
    return true;
}
