/* Why a frame was late. docs/causes.md defines each cause. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/macros.h"
#include "common/util/units.h"

enum frame_cause {
	CAUSE_CPU,
	CAUSE_PREEMPTED,
	CAUSE_BLOCKED,
	CAUSE_IO,
	CAUSE_GPU,
	CAUSE_FENCE,
	CAUSE_CLOCK,
	CAUSE_CORE,
	CAUSE_STOPPED,
	CAUSE_THROTTLED,
	CAUSE_MEMORY,
	CAUSE_INTERRUPTS,
	CAUSE_UNKNOWN,
	CAUSE_COUNT,
};

/* In lower case, as "cpu". */
const char *frame_cause_name(enum frame_cause cause);

/* What to do about it, where nothing more is known. */
const char *cause_advice(enum frame_cause cause);

struct frame_thread {
	int32_t tid; /* 0 for none */
	const char *name;
};

struct frame_explanation {
	enum frame_cause cause;
	struct frame_thread thread; /* where the time was lost */
	struct frame_thread by;     /* who preempted, woke or stopped it, or had the job ahead */
	/* Who did what, with no figures, so that it is the same for frames that share a culprit. */
	const char *culprit;
	const char *advice;     /* what to do next */
	char **evidence;        /* sentences, then NULL; the first stands alone as a summary */
	const char *missing[5]; /* events that would have told more, then NULL */
	/* The work that missed its turn: how long it had, and needed. 0 if the trace shows none. */
	uint64_t had_ns, needed_ns;
	/* The frame's work by cause, without its waits for a turn; and how much of that is usual.
	 */
	uint64_t spent_ns[CAUSE_COUNT], usual_ns[CAUSE_COUNT];
};

enum {
	BUDGET_PARTS = 6
};

/* Where the usual frame of a steadily slow series spends its time. */
struct frame_budget {
	uint64_t frame_ns;
	const char *bound; /* "cpu", "gpu", "timer", or another cause's name */
	const char *advice;
	size_t count;
	struct budget_part {
		uint64_t ns;
		const char *kind; /* a cause's name, "timer" or "display" */
		struct frame_thread thread;
		const char *text;
	} parts[BUDGET_PARTS]; /* longest first */
};

/* Every report of frames gives its times so. */
static inline double in_ms(uint64_t ns)
{
	return (double)ns / NS_PER_MS;
}
