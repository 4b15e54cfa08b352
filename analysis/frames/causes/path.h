/*
 * The critical path of a frame: what had to happen, moment by moment, for it to end when it did.
 * It is found by walking back in time from the frame's end, from each wait to what ended it.
 */
#pragma once

#include "analysis/frames/adapters/draft.h"
#include "analysis/frames/causes/habits.h"
#include "analysis/frames/causes/step.h"

/* The event that made a frame of a display. */
static inline struct cue cue_of_mark(const struct frame_mark *mark)
{
	return (struct cue){ mark->event_ns, mark->cpu, mark->tid,
			     .in_interrupt = mark->in_interrupt };
}

/* The threads of a mark may be of another model. Returns the timeline's own, or NULL. */
static inline const struct thread *thread_of_mark(const struct timeline *timeline,
						  const struct frame_mark *mark,
						  const struct thread *thread)
{
	return thread ? model_find_thread_at(timeline->model, thread->tid, mark->event_ns) : NULL;
}

/* These return a path that covers the interval. */
GArray *path_of_frame(struct habits *habits, uint64_t start_ns, const struct frame_mark *end);
GArray *path_of_thread(struct habits *habits, const struct thread *thread, uint64_t start_ns,
		       uint64_t end_ns);

/* The thread that ended the frame, or NULL. */
const struct thread *path_last_thread(const struct habits *habits, const struct frame_mark *end);
/* A part of a frame's path. Moves `*thread` from where that is at the part's end to its start. */
GArray *path_of_part(struct habits *habits, const struct frame_mark *end, struct interval part,
		     const struct thread **thread);
