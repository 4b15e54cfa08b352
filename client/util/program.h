/* Finding and running other programs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/util/error.h"

/* As shells have them. */
enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

/* As a shell would find it, but also in the sbin folders. NULL with errno set if there is none. */
char *program_find(const char *name);
/* One of ringtap's own: beside this program, then in `relative` to that folder. */
char *program_find_own(const char *name, const char *relative);
/* The same, and then on PATH. */
char *program_find_companion(const char *name, const char *relative);
/* ringtap-analysis, to be freed; or NULL, with an error that says that `command` needs it. */
char *analysis_find(const char *command, struct error *err);

/* As closefrom(), which glibc has only since 2.34. */
void close_from(int lowest);

/* Call first of all. */
void signals_note_inherited(void);
/* Whether ringtap was started with that signal ignored or blocked. */
bool signal_was_shut_out(int number);
/* For a child before exec: every signal as ringtap inherited it, or in its default state. */
void signals_restore_inherited(void);
void signals_reset(void);
/* Ignores the signals that end a recording, so that one sent to the whole group spares us. */
void signals_ignore_stops(void);

/* A wait status as a shell gives it: 128 + N after signal N. */
int shell_status(int wait_status);
/* Reaps `pid` and returns its shell status, or -1 if it is still running after the timeout. */
int program_wait(pid_t pid, int timeout_ms);
/* Replaces this process, or says why not and exits. */
_Noreturn void program_exec(const char *const *argv);
/* Runs argv to its end, with our signal mask but for Ctrl-C. Returns its shell status. */
int program_run(const char *const *argv, struct error *err);

/* Milliseconds on the monotonic clock. */
int64_t now_ms(void);
/* Zeroed. The client ends if there is no memory for it. */
void *allocate(size_t size);
