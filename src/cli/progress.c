#include "cli/progress.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, LOG_STEP = 25 };

static volatile sig_atomic_t interrupted;
static int shown_percent = -1;
static bool is_on_screen;

static void note_interrupt(int signal_number) { interrupted = signal_number; }

void catch_interrupts(void) {
    const struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool was_interrupted(void) { return interrupted; }
int interrupted_status(void) { return 128 + interrupted; }

void draw_progress(double fraction, const char *label) {
    struct winsize window = {0};
    const bool on_terminal = isatty(STDERR_FILENO);
    const int percent = (int)(100 * fraction) > shown_percent ? (int)(100 * fraction) : shown_percent;
    if (!on_terminal && shown_percent >= 0 && percent / LOG_STEP == shown_percent / LOG_STEP) return;
    shown_percent = percent;
    char bar[BAR_WIDTH + 1] = {0}, line[256];
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i * 100 < percent * BAR_WIDTH ? '#' : '.';
    snprintf(line, sizeof line, "[%s] %3d%% %s", bar, percent, label);
    if (!on_terminal) {
        fprintf(stderr, "%s\n", line);
        return;
    }
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", window.ws_col > 0 ? window.ws_col - 1 : 79, line);
    is_on_screen = true;
}

void clear_progress(void) {
    if (is_on_screen) fputs("\r\033[K", stderr);
    is_on_screen = false;
}
