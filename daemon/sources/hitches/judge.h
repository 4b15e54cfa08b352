/*
 * Asks common/frames/judgement.h about each gap as it ends, and about those that do not end, and
 * says which are hits. Unlike a report, it knows only the frames before a gap.
 */
#pragma once

#include "common/options/trigger_spec.h"
#include "daemon/sources/hit.h"
#include "daemon/sources/hitches/series.h"
#include "daemon/sources/hitches/threads.h"

/* Set the members down to `threads`, and zero the rest. */
struct judge {
	const struct trigger_spec *triggers;
	size_t trigger_count;
	uint64_t idle_gap_ns; /* 0 leaves it to the threads' states */
	/* Returns false if the hit should be offered again later. */
	bool (*hit)(void *context, const struct hit *hit);
	void *context;
	struct threads threads;

	struct series_table series;
	uint64_t now_ns;    /* of the latest event; the caller moves it */
	uint64_t latest_ns; /* of the latest frame */
	uint64_t hit_ns;    /* of the latest hit that was taken */
};

/* Adds the series' next frame, and judges the gap before it. */
void judge_frame(struct judge *judge, struct series *series, const struct mark *mark);
/* Judges the gaps that are still open, and forgets the series of programs that have ended. */
void judge_open_gaps(struct judge *judge);
/* After a loss, a long gap may be no more than missing events. It also frees all. */
void judge_forget(struct judge *judge);
