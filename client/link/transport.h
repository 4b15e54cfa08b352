/* Starts the agent: as a child on this machine, or through the user's ssh. */
#pragma once

#include <popt.h>
#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

#include "common/util/error.h"

/* Which device. Without a host, it is this machine. */
struct target {
	char *host;
	char *ssh_command;
	char *remote_program;
	/* What a child process runs on this machine, in place of `ringtap serve`. */
	int (*local_agent)(int in, int out, bool is_remote);
	bool uninstalls; /* the connection serves for that, and gets no agent */
};

enum {
	TARGET_OPTION_ROWS = 4
};

/* Fills a popt table that sets `target`. */
void target_options(struct target *target, struct poptOption table[TARGET_OPTION_ROWS]);
/* Refuses what is wrong as a command line. */
int target_check(const struct target *target, struct error *err);
/* Prints "ringtap" and the options that reach the same device, as a shell would read them. */
void target_print_command(const struct target *target, FILE *out);

struct transport {
	pid_t pid;
	int in, out;
	bool has_terminal_modes;
	struct termios terminal_modes; /* from before ssh could ask for a password */
};

int transport_open(struct transport *transport, const struct target *target, struct error *err);
/* For a connection that ended, perhaps before any greeting: gives the likely cause. */
int transport_explain_end(struct transport *transport, const struct target *target, bool greeted,
			  struct error *err);
/* Lets the agent finish, or with `at_once` kills ssh. Does nothing on a zeroed struct. */
void transport_close(struct transport *transport, bool at_once);
