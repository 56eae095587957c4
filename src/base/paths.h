/* The environment's variables that name a file or a folder. */
#ifndef TWI_BASE_PATHS_H
#define TWI_BASE_PATHS_H

#include "base/text.h"

typedef enum twi_path_variable { TWI_CACHE_DIR, TWI_SITE_CACHE_DIR, TWI_LOG, TWI_PATH_VARIABLES } twi_path_variable;

/* Appends the variable's path, or returns false if it is unset or empty. "~/" is the home folder. A relative path that
 * was set when the library was loaded stays where it led then, whatever becomes of the working folder. */
bool twi_append_path(twi_text *text, twi_path_variable variable);

#endif
