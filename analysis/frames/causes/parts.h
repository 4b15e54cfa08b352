/*
 * A frame whose path has too many steps to hold is followed in parts. Their sums give its cause,
 * and the part that has most of that gives the evidence.
 */
#pragma once

#include "analysis/frames/causes/path.h"
#include "analysis/frames/causes/verdict.h"

struct parts_verdict {
	struct finding finding; /* of one part */
	struct interval part;
	GArray *account; /* of the whole frame */
};

/* Returns false for any other frame. It may tidy the timeline either way. */
bool parts_judge(struct habits *habits, uint64_t start_ns, const struct frame_mark *end,
		 struct parts_verdict *verdict);
void parts_verdict_deinit(struct parts_verdict *verdict);

/* After evidence_write(): says that the evidence is of a part, and gives the whole frame's sums. */
void parts_restate(const struct parts_verdict *verdict, struct frame_explanation *why);
