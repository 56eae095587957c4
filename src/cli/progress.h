/* A progress bar on stderr, and stopping cleanly at an interrupt. */
#ifndef TW_CLI_PROGRESS_H
#define TW_CLI_PROGRESS_H

#include <stdbool.h>

/* From here on, the first SIGINT or SIGTERM only sets what was_interrupted returns. */
void catch_interrupts(void);
bool was_interrupted(void);

/* The exit status for it, as a shell gives it: 128 plus the signal. */
int interrupted_status(void);

/* On a terminal the bar is redrawn in place. In a log it is a line for each quarter. It never moves back. */
void draw_progress(double fraction, const char *label);

/* Takes the bar off the terminal, so that something else can be printed. */
void clear_progress(void);

#endif
