/* The figures of a judged series. */
#pragma once

#include "analysis/frames/frames.h"

/* `skip_lost` also leaves out the intervals during which events were lost. */
struct frame_figures frames_figures(const struct frame_series *series, bool skip_lost);

enum {
	HISTOGRAM_BINS = 7
};

/* Bins lie around multiples of the refresh period, or else of the median interval. */
struct histogram {
	uint64_t from_ns[HISTOGRAM_BINS]; /* each bin ends where the next starts */
	size_t count[HISTOGRAM_BINS];
};

struct histogram frames_histogram(const struct frame_series *series);
