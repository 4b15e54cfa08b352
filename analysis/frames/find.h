/* The first walk of a trace: its frames, in series, not yet judged. */
#pragma once

#include <glib.h>

#include "analysis/frames/frames.h"

/* The event that made a frame, from which the search for its cause starts. */
struct frame_mark {
	uint64_t ts_ns;    /* of the frame */
	uint64_t event_ns; /* earlier than ts_ns for a commit that waited for its vblank */
	uint64_t order;    /* how many events came before */
	uint32_t cpu;
	uint32_t sequence; /* of its vblank, or 0 */
	int32_t tid;
	bool in_interrupt;
};

/* What the first walk found. */
struct found_frames {
	struct trace *trace;
	const struct frame_options *options;
	struct frame_report *report; /* but for each frame's verdict and the figures */
	GPtrArray *marks; /* a GArray of struct frame_mark for each series: one more than frames */
};

/* Call it once. The report becomes the caller's, and the rest stays the finder's. */
int frame_finder_finish(struct frame_finder *finder, struct found_frames *found, struct error *err);
