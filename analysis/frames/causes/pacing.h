/*
 * A frame that misses its turn waits for the next: for a timer, for the display, for a buffer. Such
 * a wait is a result, and never a cause. What lies between those waits is the frame's work.
 */
#pragma once

#include "analysis/frames/causes/habits.h"
#include "analysis/frames/causes/step.h"

/* Sets `paced` on the steps of a path that wait for a turn. */
void pacing_mark(struct habits *habits, GArray *path);

/* A stretch of work between two waits for a turn. */
struct stint {
	uint64_t start_ns, end_ns;
	const struct thread *first; /* who began it; NULL if unknown */
};

/* The one that was under way at `ts_ns`, or else an empty one. */
struct stint pacing_stint_at(GArray *path, uint64_t ts_ns);
/* The latest one, or an empty one. */
struct stint pacing_last_stint(GArray *path);
