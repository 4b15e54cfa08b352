/* The files that may have calls to probe, each for as long as something holds it. */
#pragma once

#include "daemon/sources/apps/probes.h"

struct library_key {
	uint64_t device, inode;
	uint64_t modified_ns; /* 0 for one that is known from a process's maps */
};

struct library {
	struct library_key key;
	unsigned int holders, tries_left;
	char *trouble; /* NULL, or why a process that maps it may present unseen */
	struct probe *probes[PRESENT_CALL_COUNT];
	UT_hash_handle hh;
};

struct libraries {
	struct probes *probes;
	uint32_t events; /* a bit for each enum app_event that is wanted */
	struct worker reader;
	struct library *table;
	int32_t late_pid; /* the last process to need a probe that was not on */
};

/* What one process, or the system, holds. Zeroed, it is empty. */
struct holdings {
	struct library **items;
	size_t count;
	bool is_unsettled; /* holding them again may go better */
};

/* Probes the file, if it is new or that has failed. */
void holdings_add(struct holdings *holdings, struct libraries *libraries,
		  const struct library_key *key, const struct file_place *place);
void holdings_clear(struct holdings *holdings, struct libraries *libraries);

/* Adds those in the system's folders, so that a program that starts later misses no frame. */
void holdings_add_system(struct holdings *holdings, struct libraries *libraries);
