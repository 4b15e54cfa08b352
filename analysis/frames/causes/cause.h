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
	CAUSE_UNKNOWN,
	CAUSE_COUNT,
};

/* "cpu", "preempted", "blocked", "io", "gpu", "fence", "clock" or "unknown". */
const char *frame_cause_name(enum frame_cause cause);

struct frame_thread {
	int32_t tid; /* 0 for none */
	const char *name;
};

struct frame_explanation {
	enum frame_cause cause;
	struct frame_thread thread; /* where the time was lost */
	struct frame_thread by;     /* its preemptor or waker, or the owner of the job ahead */
	char **evidence;            /* sentences, then NULL; the first stands alone as a summary */
	const char *missing[5];     /* events that would have told more, then NULL */
	/* The interval by cause, and the same of the frames on time around it. What is left of an
	 * interval is the wait for the next refresh. */
	uint64_t spent_ns[CAUSE_COUNT], usual_ns[CAUSE_COUNT];
};

/* How much longer than usual the frame spent on `cause`, or 0. */
static inline uint64_t frame_excess_ns(const struct frame_explanation *why, enum frame_cause cause)
{
	return why->spent_ns[cause] - MIN(why->usual_ns[cause], why->spent_ns[cause]);
}

/* Every report of frames gives its times so. */
static inline double in_ms(uint64_t ns)
{
	return (double)ns / NS_PER_MS;
}
