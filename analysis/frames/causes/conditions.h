/* The part of the timeline that says what threads ran under: clocks, interrupts, limits, signals.
 */
#pragma once

#include <glib.h>

#include "analysis/model/holdups.h"
#include "analysis/model/model.h"
#include "analysis/read/bytes/tape.h"

/* The kernel's functions in which a thread began an uninterruptible sleep. */
struct named_site {
	uint64_t start_ns;     /* of the sleep */
	const char *functions; /* innermost first, each between spaces */
	bool whole;            /* else it is one function, and no stack */
};

struct cooling {
	uint64_t ts_ns;
	const char *device;
	uint64_t step;
};

enum condition {
	/* For each CPU. */
	CPU_CLOCKS,        /* struct frequency: changes alone */
	CPU_LIMITS,        /* struct frequency */
	CPU_CAPACITIES,    /* struct cpu_capacity */
	CPU_THEFTS,        /* struct theft */
	CPU_INTERRUPTIONS, /* struct interruption; none overlap */
	/* For each tid. */
	THREAD_RECLAIMS, /* struct reclaim */
	THREAD_SITES,    /* struct named_site */
	THREAD_CALLS,    /* struct binder_call */
	/* For the whole machine, under the id 0. */
	GPU_CLOCKS,  /* struct frequency */
	STANDSTILLS, /* struct interruption: no CPU did anything, though a vblank was due */
	STOPS,       /* struct stop */
	THROTTLINGS, /* struct throttling, in no order */
	COOLINGS,    /* struct cooling */
	CONDITION_COUNT,
};

struct conditions;
struct trace_info;

/* These go as those of a timeline. */
struct conditions *conditions_new(struct trace *trace, struct model *model, struct shelf *shelf);
void conditions_feed(struct conditions *conditions, const struct event *event);
void conditions_finish(struct conditions *conditions);
void conditions_free(struct conditions *conditions);

/* In order of time, and possibly empty. */
struct tape *conditions_of(const struct conditions *conditions, enum condition which, uint32_t id);
/* Whether the trace has any, at whatever time. */
bool conditions_known(const struct conditions *conditions, enum condition which);
const struct trace_info *conditions_machine(const struct conditions *conditions);
