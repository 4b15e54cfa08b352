/* Makes judged series of the drafts that the options select, and puts them in order. */
#pragma once

#include "analysis/frames/find/finder.h"
#include "analysis/frames/frames.h"

/*
 * Fills the report's series, and takes the drafts' marks. Adds to `marks` a tape for each series,
 * one longer than its frames.
 */
void series_build(const struct found_frames *found, const struct frame_options *options,
		  struct frame_report *report, GPtrArray *marks);
