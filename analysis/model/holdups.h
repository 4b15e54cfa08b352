/* What keeps a thread from its work, besides other threads. sink.h has the calls that bring these.
 */
#pragma once

#include <stddef.h>

#include "analysis/model/sink.h"

enum interruption_kind {
	INTERRUPTION_HARD,
	INTERRUPTION_SOFT,
	INTERRUPTION_ABSENCE, /* an interrupt was due, and the CPU did not take it */
};

/* Time that a CPU spent on no thread's behalf. One that lies within another comes before it. */
struct interruption {
	uint64_t start_ns, end_ns;
	uint32_t cpu;
	enum interruption_kind kind;
	const char *name; /* of the handler or the vector */
};

/* A hypervisor ran something else for `stolen_ns` of the interval. */
struct theft {
	uint64_t start_ns, end_ns, stolen_ns;
	uint32_t cpu;
};

/* A thread had to free or move memory itself, and ran or slept meanwhile. */
struct reclaim {
	uint64_t start_ns, end_ns;
	const struct thread *thread;
	const char *activity; /* static; such as "compacting memory" */
};

enum {
	SLEEP_SITE_DEPTH = 32
};

/* Where a thread's uninterruptible sleep began. It comes before the span of that sleep. */
struct sleep_site {
	const struct thread *thread;
	char function[64]; /* where the trace has a name; else "" */
	size_t depth;
	uint64_t addresses[SLEEP_SITE_DEPTH]; /* innermost first */
};

enum stop_kind {
	STOP_SIGNAL,
	STOP_FREEZE,
	STOP_THAW,
};

/* From writing to a freezer to waking its threads. */
#define FREEZER_NS UINT64_C(10000000)

struct stop {
	uint64_t ts_ns;
	enum stop_kind kind;
	const struct thread *sender; /* NULL for an interrupt */
	const struct thread *target; /* of a signal */
	const char *name;            /* of the signal or of the cgroup */
};

/* A cgroup ran out of its CPU quota at some times within the interval. */
struct throttling {
	uint64_t start_ns, end_ns;
	uint64_t quota_us, period_us; /* 0 if it had no quota by the end */
	const char *cgroup;
	const char *pids; /* its processes, with spaces between */
};

/* A thread made a binder call, and waits for the reply. */
struct binder_call {
	uint64_t ts_ns;
	const struct thread *thread;
	int32_t server_pid;
	uint32_t code;
};

/* How much work a CPU can do, against the others of its machine. */
struct cpu_capacity {
	uint32_t cpu, capacity;
};
