/*
 * Instances that are no longer needed. The kernel refuses to remove one while any process has a
 * file of it open, so its name is written down and removal is tried again, by later daemons too.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "common/util/error.h"

struct leftovers {
	int dir;
	struct event *retry;
};

/* Also tries those of an earlier daemon. */
int leftovers_init(struct leftovers *leftovers, struct event_base *loop, int run_dir,
		   struct error *err);
/* Tries once more. */
void leftovers_deinit(struct leftovers *leftovers);
/* Removes every instance of a capture, now or later. */
void leftovers_remove(struct leftovers *leftovers, const char *instance_name);
