/*
 * Every event that a capture's instances have recorded, and what became of it. The kernel forgets
 * an event with its module, so this is written down for a daemon that adopts the capture.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

#include "common/util/error.h"

/* Stored. */
enum event_standing {
	EVENT_RECORDED = 'r',
	EVENT_DROPPED = 'd', /* by new options */
	EVENT_GONE = 'g',    /* with its module */
};

struct roster_entry {
	enum event_standing standing;
	uint64_t gone_ns; /* 0 if it never went */
	UT_hash_handle hh;
	char name[];
};

/* Zeroed, it is empty. */
struct roster {
	struct roster_entry *entries;
	uint64_t since_ns; /* when the options in force were given */
};

/* NULL if there is none. */
struct roster_entry *roster_find(const struct roster *roster, const char *name);
/* Adds the event if need be. NULL when out of memory. */
struct roster_entry *roster_set(struct roster *roster, const char *name,
				enum event_standing standing);
void roster_deinit(struct roster *roster);

int roster_write(const struct roster *roster, int dir, struct error *err);
/* Returns whether there was one. */
bool roster_read(struct roster *roster, int dir);
void roster_remove(int dir);
