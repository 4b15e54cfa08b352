/* Gathers the facts of each gap in a draft, and has common/frames/judgement.h judge it. */
#pragma once

#include "analysis/frames/find/finder.h"
#include "analysis/frames/frames.h"

/*
 * Fills the frames of `series`. Returns their marks, one more than frames: the draft's, with one
 * for the start of a late first frame, and one for the trace's end if no frame came before it.
 * `stills` is a merged array of struct interval: when displays froze.
 */
struct tape *gaps_judge(const struct found_frames *found, const struct draft *draft, GArray *stills,
			const struct gap_rules *rules, struct frame_series *series);
