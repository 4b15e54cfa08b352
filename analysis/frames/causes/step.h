/* A path is a GArray of steps, latest first: what a frame was waiting on at each moment. */
#pragma once

#include "analysis/frames/causes/cause.h"
#include "analysis/frames/causes/timeline.h"
#include "analysis/model/sorted.h"

enum step_kind {
	STEP_RUNNING,
	STEP_RUNNABLE,
	STEP_SLOW_WAKE, /* runnable, while its CPU showed no sign of life */
	STEP_THROTTLED,
	STEP_INTERRUPTED,
	STEP_MEMORY,
	STEP_STOPPED,
	STEP_SLEEP, /* until a thread woke it, or uninterruptibly */
	STEP_TIMER, /* a sleep that a timer ended, or something as regular */
	STEP_DISK,
	STEP_FENCE,
	STEP_GPU_QUEUED,
	STEP_GPU_RUNNING,
	STEP_DISPLAY, /* for a flip */
	STEP_UNSEEN,  /* the trace does not say */
};

struct step {
	uint64_t start_ns, end_ns;
	enum step_kind kind;
	bool paced;                    /* a wait for the next turn, which is never a cause */
	uint32_t cpu;                  /* on which it ran, or for which it waited */
	const struct thread *thread;   /* who ran or waited; NULL if unknown */
	const struct state_span *span; /* of that thread, or NULL */
	const struct thread *waiter;   /* who waited for that thread meanwhile, or NULL */
	bool polled;                   /* the waiter only woke on timers, so the link is by time */
	const struct cue *cue;         /* the disk request or flip that ended a wait, or NULL */
	const struct fence *fence;     /* of STEP_FENCE */
	const struct gpu_job *job;     /* of the GPU kinds */
	const struct interruption *interruption; /* of STEP_INTERRUPTED */
	const char *activity;                    /* of STEP_MEMORY */
};

static inline uint64_t step_duration_ns(const struct step *step)
{
	return step->end_ns - step->start_ns;
}

static inline enum frame_cause step_cause(const struct step *step)
{
	static const enum frame_cause causes[] = {
		[STEP_RUNNING] = CAUSE_CPU,
		[STEP_RUNNABLE] = CAUSE_PREEMPTED,
		[STEP_SLOW_WAKE] = CAUSE_UNKNOWN,
		[STEP_THROTTLED] = CAUSE_THROTTLED,
		[STEP_INTERRUPTED] = CAUSE_INTERRUPTS,
		[STEP_MEMORY] = CAUSE_MEMORY,
		[STEP_STOPPED] = CAUSE_STOPPED,
		[STEP_TIMER] = CAUSE_BLOCKED,
		[STEP_SLEEP] = CAUSE_BLOCKED,
		[STEP_DISK] = CAUSE_IO,
		[STEP_FENCE] = CAUSE_FENCE,
		[STEP_GPU_QUEUED] = CAUSE_GPU,
		[STEP_GPU_RUNNING] = CAUSE_GPU,
		[STEP_DISPLAY] = CAUSE_UNKNOWN,
		[STEP_UNSEEN] = CAUSE_UNKNOWN,
	};

	return causes[step->kind];
}

static inline GArray *path_new(void)
{
	return NEW_ARRAY_FOR(struct step, 9);
}

static inline struct step *step_at(GArray *steps, size_t index)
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

/* A new path, of the part from `start_ns` on. */
static inline GArray *path_since(GArray *path, uint64_t start_ns)
{
	GArray *part = path_new();

	for (size_t i = 0; i < path->len; i++)
		path_add_from(part, *step_at(path, i), start_ns);
	return part;
}
