/* How long an interval between two frames should have been, by those around it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	PACE_NEIGHBOURS = 20 /* on each side; further ones are not looked at */
};

/* The intervals [first, end) in rising order. It begins zeroed, and only pace_of() changes it. */
struct pace_window {
	size_t first, end;
	uint64_t sorted[2 * PACE_NEIGHBOURS + 1];
};

/* Successive intervals of one series. A stream that cannot wait gives none after `at`. */
struct neighbourhood {
	const uint64_t *durations_ns;
	size_t count;
	size_t at;           /* the one to be judged */
	uint64_t refresh_ns; /* 0 if unknown or variable */
	/* Optional. Saves sorting anew, while `durations_ns` stay as they are and `at` never falls.
	 */
	struct pace_window *window;
};

struct pace {
	uint64_t usual_ns;
	uint64_t limit_ns; /* a longer interval is late */
	bool animating;    /* frames come quickly, or evenly and faster than a cursor blinks */
};

struct pace pace_of(const struct neighbourhood *around);

/* To the nearest whole number. */
static inline uint64_t refreshes_in(uint64_t duration_ns, uint64_t refresh_ns)
{
	return (duration_ns + refresh_ns / 2) / refresh_ns;
}

/* a - b, or 0 if b is greater. */
static inline uint64_t minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline bool is_near(uint64_t a, uint64_t b, uint64_t tolerance)
{
	return (a > b ? a - b : b - a) <= tolerance;
}

static inline uint64_t overlap_ns(uint64_t start_a, uint64_t end_a, uint64_t start_b,
				  uint64_t end_b)
{
	return minus(end_a < end_b ? end_a : end_b, start_a > start_b ? start_a : start_b);
}

/* By nearest rank: the smallest value that at least `percent` of the values do not exceed. */
static inline uint64_t percentile(const uint64_t *sorted, size_t count, unsigned int percent)
{
	return sorted[((uint64_t)count * percent + 99) / 100 - 1];
}

/* For a few dozen values. */
void sort_durations(uint64_t *values, size_t count);
