/*
 * Whether the gap between two frames was on time, late, a freeze or idle: the one definition, for
 * the report and for triggers. docs/frames.md states it for users. Nothing here allocates.
 *
 *   flips.h  makes flips of vblanks, deliveries and drivers' events
 *   presents.h  makes an application's frames of its probes' events
 *   pace.h   tells from the times of frames alone which gaps are too long
 *   holds.h  tells from threads' states when they could not go on
 *
 * To judge a gap, put its length last in a `neighbourhood`, fill a `gap`, give gap_add_hold() the
 * holds of the threads that draw, and call gap_judge(). Those of a display are its compositor and
 * the applications that drew just before or after.
 *
 * Threads' states cost most, and are seldom needed. A gap within its pace's limit (or `late_ns`)
 * and under 200 ms is never late. Only for a longer one need a caller read the states.
 *
 * A gap that is still `open` ends now. GAP_FREEZE is then final, and the others may change.
 */
#pragma once

#include "common/frames/holds.h"
#include "common/frames/pace.h"

struct gap {
	uint64_t start_ns, end_ns;
	bool open;      /* no frame has ended it */
	bool unwatched; /* no thread that draws is known */
	/* Private: the longest hold of each kind, and the longest busy one that reaches the end. */
	uint64_t held_ns[HOLD_KINDS];
	struct hold final;
};

/* In any order. One that lies outside the gap is ignored. */
void gap_add_hold(struct gap *gap, const struct hold *hold);

/* What the user asked for. Zero leaves each to the trace. */
struct gap_rules {
	uint64_t late_ns; /* a longer gap is late unless it is idle, whatever the pace */
	uint64_t idle_ns; /* a longer gap is idle, and no other */
};

enum gap_verdict {
	GAP_ON_TIME,
	GAP_LATE,
	GAP_FREEZE, /* late by GAP_FREEZE_NS or more, while the program could not go on */
	GAP_IDLE,   /* nothing wanted to draw */
	GAP_UNDECIDED,
};

#define GAP_FREEZE_NS UINT64_C(100000000)
/* Where nothing moves, a program may take this long over a frame. */
#define GAP_PROMPT_ANSWER_NS UINT64_C(200000000)
/* From the end of a hold to the frame that it kept back. */
#define GAP_PIPELINE_NS UINT64_C(100000000)

struct gap_judgement {
	enum gap_verdict verdict;
	uint64_t start_ns; /* later than the gap's where it was idle at first */
	uint64_t pace_ns;
	bool animating;
};

struct gap_judgement gap_judge(const struct gap *gap, const struct neighbourhood *around,
			       const struct gap_rules *rules);
