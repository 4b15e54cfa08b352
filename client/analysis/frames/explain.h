/* Why frames were late: each one's path, set against those of the frames on time before it. */
#pragma once

#include "client/analysis/frames/path.h"

/* The most time that is looked at for one late frame. */
uint64_t explain_extent_ns(const struct frame *frame);

/* These two are about the frames that have a `why`. */

/* Adds to `intervals` the times that explaining the series will look at. */
void explain_plan(const struct frame_series *series, GArray *intervals);

/* Fills `why` of each. Names are kept in `strings`. */
void explain_series(struct frame_series *series, const struct frame_mark *marks,
		    const struct timeline *timeline, GStringChunk *strings);
