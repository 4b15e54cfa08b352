/*
 * A thread that has nothing to work on often polls, so its sleeps are short and timers end them.
 * What it lacks comes from a feeder, such as a player's demuxer, which may be held up all the
 * while.
 */
#pragma once

#include "analysis/frames/causes/habits.h"
#include "analysis/frames/causes/step.h"

struct feeder {
	const struct thread *thread; /* NULL if there is none */
	uint64_t since_ns; /* from when it was held up while the other did next to nothing */
};

/* The thread whose stall ended with `sleep` and began before it, but not before `start_ns`. */
struct feeder feeder_of(const struct habits *habits, const struct step *sleep, uint64_t start_ns);
