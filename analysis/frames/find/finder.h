/* A trace's frames, in drafts, and what is needed to judge their gaps. */
#pragma once

#include "analysis/frames/adapters/draft.h"
#include "analysis/frames/find/activity.h"
#include "analysis/read/bytes/tape.h"

/* All of it stays the finder's. */
struct found_frames {
	struct trace *trace;
	GPtrArray *drafts; /* struct draft, with the marks inside the coverage */
	const struct activity *activity;
	struct shelf *shelf;
	GArray *losses;   /* struct interval, merged: where frames may be missing */
	GArray *suspends; /* struct interval, in order */
	uint64_t end_ns;
	size_t vblanks;
	char *trigger; /* the reason for which the trace was saved, or NULL */
	uint64_t trigger_ns;
	char **slices; /* those most likely to mark frames, then NULL */
};

/*
 * Rides on the caller's walk: give each event to the model, and then to the finder. With `slice`,
 * only that marks the frames of processes.
 */
struct frame_finder;
struct frame_finder *frame_finder_new(struct trace *trace, struct model *model, struct shelf *shelf,
				      const char *slice);
void frame_finder_feed(struct frame_finder *finder, const struct event *event);
void frame_finder_free(struct frame_finder *finder);

/* Whether anything so far may be a frame. */
bool frame_finder_has_signs(const struct frame_finder *finder);

/* Call it once, after model_finish(). */
int frame_finder_finish(struct frame_finder *finder, const struct found_frames **out,
			struct error *err);
