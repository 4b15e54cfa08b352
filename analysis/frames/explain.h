/* Why frames were late: each one's path, set against those of the frames on time before it. */
#pragma once

#include "analysis/frames/causes/path.h"
#include "analysis/frames/frames.h"

struct finding;

/* Hears of frames' paths. What their steps point to lasts for the call only. */
struct path_listener {
	void *context;
	/* `finding` is NULL unless the frame is late. */
	void (*path)(void *context, const struct frame *frame, GArray *path,
		     const struct finding *finding);
	/* In a trace of at most this many events, frames on time are followed too. */
	uint64_t on_time_events;
};

/* About how many events are looked at for the frame `late`. */
uint64_t explain_cost(const struct frame_mark *marks, size_t late);

/* These two are about the frames that have a `why`, and the usual ones of a slow series. */

/* Adds to `intervals` the times that explaining the series will look at. */
void explain_plan(const struct frame_series *series, GArray *intervals);

/* Fills `why` of each, and the series' budget. Their texts are kept in `strings`. */
void explain_series(struct frame_series *series, const struct frame_mark *marks,
		    const struct timeline *timeline, const struct path_listener *listener,
		    GStringChunk *strings);

/* Tells the listener of each frame on time. `timeline` is of the whole trace. */
void explain_follow_on_time(const struct frame_series *series, const struct frame_mark *marks,
			    const struct timeline *timeline, const struct path_listener *listener);
