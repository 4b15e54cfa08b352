/*
 * The client's half on the device. It makes the D-Bus calls, passes traces and signals back, and
 * runs programs. Locally it is a child of the client; remotely it is `ringtap serve` under ssh.
 */
#pragma once

#include <stdbool.h>

/* Serves until the client closes `in`, then ends what it started. Returns an exit status. */
int agent_serve(int in, int out, bool is_remote);
