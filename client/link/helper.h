/* A program on the device whose output is kept in memory. */
#pragma once

#include "client/link/session.h"

/* Start from zeroes. */
struct helper {
	struct remote_process process;
	char *text[2]; /* what it has written to standard output and error; NUL-ended */
	size_t size[2];
};

/* ENOENT means that the device has no such program. */
int helper_start(struct helper *helper, struct session *session,
		 const struct spawn_request *request, struct error *err);
/* Runs a short command to its end. Its status is the caller's to judge. */
int helper_run(struct helper *helper, struct session *session, const char *const *argv,
	       struct error *err);
bool helper_is_running(const struct helper *helper);
/* Sets "NAME failed: its last line", and returns the negative code. */
int helper_error(const struct helper *helper, const char *name, struct error *err);
/* Only once it has ended, or the session is broken or closed. Suits CLEANUP. */
void helper_deinit(struct helper *helper);
