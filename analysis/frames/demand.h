/*
 * Frameworks that draw on demand say when a frame was wanted, so the time between two frames is no
 * measure of them. Each frame's own work is held against the refresh.
 */
#pragma once

#include "analysis/frames/adapters/draft.h"
#include "analysis/frames/find/activity.h"
#include "analysis/frames/frames.h"

/* Whether a frame was late, with no regard to the one before it. */
bool demand_overran(const struct frame_mark *mark);

/* Judges the gap from `from` to the mark after it, which is the trace's end if the gap is `open`.
 */
struct frame demand_judge(const struct activity *activity, const struct frame_mark *from, bool open,
			  const struct neighbourhood *around, const struct gap_rules *rules);
