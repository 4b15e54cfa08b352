/* The parts of a path that belong to fences and GPU jobs. Each call adds steps, latest first. */
#pragma once

#include "analysis/frames/causes/habits.h"
#include "analysis/frames/causes/step.h"

/* Adds `wait`, a STEP_FENCE, giving to the GPU whatever the fence's job explains of it. */
void path_add_fence(const struct habits *habits, GArray *path, struct step wait,
		    uint64_t signal_ns);

/* The longest of the thread's own fence waits within `step`, or NULL. */
const struct fence_wait *own_fence_wait(const struct timeline *timeline, const struct step *step);

/*
 * Adds `step`, a wait whose reason the scheduler does not give, but puts a fence or GPU job in its
 * place where one ended at most a frame before it. Only those of the thread's process count,
 * unless `of_anyone` is set, as it is where the wait is for a flip.
 */
void path_add_unexplained(const struct habits *habits, GArray *path, struct step step,
			  bool of_anyone);
