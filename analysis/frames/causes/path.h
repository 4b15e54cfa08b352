/*
 * The critical path of a frame: what had to happen, moment by moment, for it to end when it did.
 * It is found by walking back in time from the frame's end, from each wait to what ended it.
 */
#pragma once

#include "analysis/frames/adapters/draft.h"
#include "analysis/frames/causes/cause.h"
#include "analysis/frames/causes/timeline.h"

enum step_kind {
	STEP_RUNNING,
	STEP_RUNNABLE,
	STEP_SLEEP,
	STEP_DISK,
	STEP_FENCE,
	STEP_GPU_QUEUED,
	STEP_GPU_RUNNING,
	STEP_DISPLAY, /* the frame was committed, and not yet shown */
	STEP_UNSEEN,  /* the trace does not say */
};

struct step {
	uint64_t start_ns, end_ns;
	enum step_kind kind;
	const struct thread *thread;   /* who ran or waited; NULL if unknown */
	const struct state_span *span; /* of the first four kinds */
	const struct cue *cue;         /* the disk request or flip that ended a wait, or NULL */
	const struct fence *fence;     /* of STEP_FENCE */
	const struct gpu_job *job;     /* of the GPU kinds */
};

static inline uint64_t step_duration_ns(const struct step *step)
{
	return step->end_ns - step->start_ns;
}

enum frame_cause step_cause(const struct step *step);

static inline const struct step *step_at(GArray *steps, size_t index)
{
	return &g_array_index(steps, struct step, index);
}

/* Adds `step`, unless it takes no time. */
static inline void path_add(GArray *path, struct step step)
{
	if (step.end_ns > step.start_ns)
		g_array_append_val(path, step);
}

/* These two add only a part of it. */
static inline void path_add_from(GArray *path, struct step step, uint64_t start_ns)
{
	step.start_ns = MAX(step.start_ns, start_ns);
	path_add(path, step);
}

static inline void path_add_within(GArray *path, struct step step, uint64_t start_ns,
				   uint64_t end_ns)
{
	step.end_ns = MIN(step.end_ns, end_ns);
	path_add_from(path, step, start_ns);
}

/* What the frames on time show of how one series is made. */
struct habits {
	const struct timeline *timeline;
	bool displayed;
	bool pipelined;                 /* a frame passes from thread to thread */
	const struct thread *presenter; /* the thread that wakes with most flips, or NULL */
	GArray *on_time;                /* struct interval: frames to compare with */
	uint64_t period_ns;
};

/* Whether `waker` wakes `thread` in most frames on time, as one stage of a pipeline does. */
bool habits_usual_waker(const struct habits *habits, const struct thread *thread,
			const struct thread *waker);

/* These return a GArray of struct step that covers the interval, latest first. */
GArray *path_of_frame(const struct habits *habits, uint64_t start_ns, const struct frame_mark *end);
GArray *path_of_thread(const struct habits *habits, const struct thread *thread, uint64_t start_ns,
		       uint64_t end_ns);
