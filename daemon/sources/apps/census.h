/*
 * Which libraries the device's processes have loaded. Nothing that a sandboxed daemon may use
 * announces that, so it looks: at every round while a process is young, and ever less often.
 */
#pragma once

#include "daemon/sources/apps/libraries.h"

enum {
	CENSUS_ROUND_MS = 200,
	CENSUS_SWEEP_ROUNDS = 32, /* every process is looked at once in so many */
};

/* Zeroed, with `libraries` set, it knows no process. */
struct census {
	struct libraries libraries;
	struct process *processes;
	struct holdings system;
	uint64_t round, looked_ns;
	long newest_pid;
	bool is_system_due;

	/* census_read() sets a process whose probes are late, and since when they may be. */
	int32_t late_pid;
	uint64_t late_ns;
};

/* One round, which is quick. Returns whether there is anything for census_read() to do. */
bool census_look(struct census *census, uint64_t now_ns);
/* Waits for the helper. What is left after `limit_ms` stays for the next call. */
void census_read(struct census *census, uint32_t limit_ms);
/* Why some process may present unseen; empty if none can. */
void census_describe_trouble(const struct census *census, char *text, size_t capacity);
/* It can be used again. */
void census_clear(struct census *census);
