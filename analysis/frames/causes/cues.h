/* What a sleep was for, by the event next to its wake-up. Each call returns NULL for "not known".
 */
#pragma once

#include "analysis/frames/causes/habits.h"

/* `wake` may be NULL for this one. */
const struct cue *disk_cue(const struct timeline *timeline, const struct state_span *sleep,
			   const struct wake *wake);
const struct cue *flip_cue(struct habits *habits, const struct state_span *sleep,
			   const struct wake *wake);
/* Polling a sync file leaves no wait event: only the signal, just before the wake-up. */
const struct cue *fence_cue(const struct timeline *timeline, const struct state_span *sleep,
			    const struct wake *wake);

const struct thread *committer_of(const struct timeline *timeline, const struct cue *flip);
/* The first user thread to wake after a flip or, where the trace has no wake-ups, to run. */
const struct thread *woken_by_flip(const struct timeline *timeline, const struct cue *flip);
