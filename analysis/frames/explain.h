/* Why frames were late: each one's path, set against those of the frames on time before it. */
#pragma once

#include "analysis/frames/causes/path.h"
#include "analysis/frames/frames.h"

struct finding;

/* Hears of frames' paths. What their steps point to lasts for the call only. */
struct path_listener {
	void *context;
	/* `finding` is NULL unless the frame is late. Of a very long path it gets one part. */
	void (*path)(void *context, const struct frame *frame, GArray *path,
		     const struct finding *finding);
	/* In a trace of at most this many events, frames on time are followed too. */
	uint64_t on_time_events;
};

/* Whether a series that is to be explained has a late frame, or is steadily slow. */
bool explain_is_needed(const struct frame_report *report, const struct frame_options *options);

/* For these two, `marks` has a tape of struct frame_mark for each series. */

/* Gives each late frame its `why`, and each selected series that is slow its budget. */
void explain_report(struct frame_report *report, const struct frame_options *options,
		    const GPtrArray *marks, const struct timeline *timeline);
/* Tells the listener of each frame on time. */
void explain_follow_on_time(const struct frame_report *report, const struct path_listener *listener,
			    const GPtrArray *marks, const struct timeline *timeline);
