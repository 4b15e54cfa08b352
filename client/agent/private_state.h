/* Where a private ringtapd keeps its socket and its captures. */
#pragma once

#include <limits.h>

struct private_state {
	char chosen[PATH_MAX - NAME_MAX]; /* its --state-dir; empty for its own choice */
	char run[PATH_MAX - NAME_MAX / 2], disk[PATH_MAX];
};

void private_state_find(struct private_state *state);
