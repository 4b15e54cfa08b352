/*
 * A second agent, which sudo runs as root where the user may not call the daemon. Only those calls
 * go to it, so the user's own programs still run as the user, in the user's environment.
 */
#pragma once

#include <sys/types.h>

#include "client/protocol/link.h"

/* Start from zeroes. */
struct root_agent {
	pid_t pid; /* 0 unless it runs */
	struct link link;
};

/* Fails if sudo is missing, refuses, or wants a password. */
int root_agent_start(struct root_agent *root, struct error *err);
/* Once `link.in` is readable: passes what it has said on to the client. */
int root_agent_forward(struct root_agent *root, struct link *client, struct error *err);
void root_agent_stop(struct root_agent *root);
