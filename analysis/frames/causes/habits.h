/* What the frames on time show of how one series is made. */
#pragma once

#include "analysis/frames/causes/timeline.h"

struct habits {
	const struct timeline *timeline;
	bool displayed;                 /* its frames are flips */
	bool on_demand;                 /* `on_time` then has only the work of each frame */
	const struct thread *drawer;    /* of the frame in question, or NULL */
	const struct thread *presenter; /* the thread that wakes with most flips, or NULL */
	GArray *on_time;                /* struct interval: frames to compare with */
	uint64_t period_ns;
	uint64_t refresh_ns;  /* the period, if that is unknown */
	size_t steps_walked;  /* by all paths so far, with the steps that they dropped */
	GHashTable *routines; /* private, and NULL at first */
};

void habits_deinit(struct habits *habits);

enum {
	REFERENCES = 7 /* the most frames on time with which a late one is compared */
};

/* What a thread does in a frame on time. */
struct routine {
	uint64_t running_ns, runnable_ns, timer_ns; /* medians */
	uint64_t longest_timer_ns;
	bool takes_turns; /* it waits for timers or other processes, as an event loop does */
	bool reads_flips;
};

struct routine habits_routine(struct habits *habits, const struct thread *thread);

/* Whether `waker` wakes `thread` in most frames on time, as one stage of a pipeline does. */
bool habits_usual_waker(const struct habits *habits, const struct thread *thread,
			const struct thread *waker);

/* How far a wake-up is at most from the event that caused it. An emulator takes most of this. */
#define NEAR_NS (150 * NS_PER_US)
/* The same where something else makes chance unlikely, such as a habit. */
#define LOOSELY_NEAR_NS (2 * NS_PER_MS)
