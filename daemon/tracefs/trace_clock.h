/* Reads, from user space, the clock that stamps a capture's events. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
	/* The scheduler's clock, "local" and "global": perf's default, and no POSIX clock. */
	TRACE_CLOCK_SCHEDULER = -1
};

struct trace_clock {
	const char *name;
	clockid_t id;
	/* For the scheduler's clock: an instance that uses it, and whose statistics tell it. */
	const char *instance_name;
};

/* `name` is one of the choices of the option `clock`. Both strings are borrowed. */
struct trace_clock trace_clock_named(const char *name, const char *instance_name);
uint64_t trace_clock_now(const struct trace_clock *clock);
/* What to add to a recent reading of POSIX clock `id` to get the trace clock's. */
int64_t trace_clock_offset(const struct trace_clock *clock, clockid_t id);

uint64_t clock_now_ns(clockid_t id);
