/* Putting the cause of a late frame into words. */
#pragma once

#include "analysis/frames/causes/path.h"

struct clock_drop {
	bool of_gpu;
	double khz, usual_khz;
	uint64_t cost_ns;
};

struct finding {
	const struct habits *habits;
	bool lost;
	GArray *path;            /* without the wait for the next refresh */
	struct clock_drop clock; /* for CAUSE_CLOCK */
};

/* Fills `why` from its cause and times. Names are kept in `strings`. */
void evidence_write(const struct finding *finding, struct frame_explanation *why,
		    GStringChunk *strings);
