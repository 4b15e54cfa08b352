/*
 * Keeps instances from outliving their captures. Each one's name is written down before it is made,
 * apart from the capture's files, which may be damaged. The kernel refuses to remove an instance
 * while any process has a file of it open, so removal is tried again, by later daemons too.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "common/util/error.h"
#include "common/util/string_list.h"

struct leftovers {
	int dir, in_use_dir;
	struct string_list unclaimed; /* in use by an earlier daemon */
	struct event *retry;
};

/* Also tries those of an earlier daemon. */
int leftovers_init(struct leftovers *leftovers, struct event_base *loop, int run_dir,
		   struct error *err);
/* Tries once more. */
void leftovers_deinit(struct leftovers *leftovers);
/* Call before making or adopting a capture's instances. */
int leftovers_claim(struct leftovers *leftovers, const char *instance_name, struct error *err);
/* Removes those of an earlier daemon that no capture has claimed. */
void leftovers_remove_unclaimed(struct leftovers *leftovers);
/* Removes every instance of a capture, now or later. */
void leftovers_remove(struct leftovers *leftovers, const char *instance_name);
