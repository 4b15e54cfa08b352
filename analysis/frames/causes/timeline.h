/*
 * The second walk of a trace: what threads, CPUs, disks and GPUs did during chosen intervals.
 * Whatever does not touch one of those is dropped, which is what bounds the memory.
 */
#pragma once

#include <glib.h>

#include "analysis/frames/causes/conditions.h"
#include "analysis/frames/find/activity.h"
#include "analysis/samples/samples.h"

struct named_span {
	uint64_t start_ns, end_ns;
	const char *name;
};

struct stack_sample {
	uint64_t ts_ns;
	const struct call_stack *stack;
};

/* Each array is in the order of its items' ends. */
struct thread_history {
	const struct thread *thread; /* that of the latest state */
	GArray *states;              /* struct state_span */
	GArray *wakes;               /* struct wake */
	GArray *fence_waits;         /* struct fence_wait */
	GArray *slices;              /* struct named_span */
	GArray *samples;             /* struct stack_sample */
};

struct wake {
	uint64_t ts_ns;
	uint32_t cpu; /* the waker's */
	const struct thread *thread;
};

/* An event that ends waits. The wake-up next to it, on its CPU, tells what a sleep was for. */
struct cue {
	uint64_t ts_ns;
	uint32_t cpu;
	int32_t tid;
	bool in_interrupt;
	union {
		struct fence fence;
		struct {
			uint64_t issue_ns; /* 0 if unknown */
			int32_t issuer;
			uint32_t device;
		} request;
	};
};

enum cue_kind {
	CUE_FLIP,
	CUE_FENCE,
	CUE_DISK,
	CUE_KINDS,
};

/* The kinds of event that the trace has anywhere. */
struct coverage {
	bool switches, wakeups, disk, fence_waits, gpu_jobs, samples;
};

struct timeline {
	struct model *model;
	struct coverage has;
	GArray *wakes;           /* struct wake */
	GArray *cues[CUE_KINDS]; /* struct cue */
	GArray *fence_waits;     /* struct fence_wait, by end */
	GArray *jobs;            /* struct gpu_job, by end */
	struct conditions *conditions;
	/* Private. */
	GArray *intervals;
	GHashTable *threads, *processes, *cpu_spans, *requests;
	GStringChunk *strings;
	struct samples *samples;
	const struct event *event;
};

/* `intervals` is a merged array of struct interval. */
int timeline_collect(struct trace *trace, GArray *intervals, const char *symfs,
		     struct timeline **out, struct error *err);
void timeline_free(struct timeline *timeline);
DEFINE_CLEANUP(struct timeline *, timeline_free)

/* These three are NULL where the timeline has nothing. */
const struct thread_history *timeline_thread(const struct timeline *timeline,
					     const struct thread *thread);
/* struct cpu_span */
GArray *timeline_cpu_spans(const struct timeline *timeline, uint32_t cpu);
/* struct thread_history of each thread of the same process */
GPtrArray *timeline_siblings(const struct timeline *timeline, const struct thread *thread);

/* The last cue on `cpu` in [from_ns, to_ns], or NULL. */
const struct cue *timeline_cue(const struct timeline *timeline, enum cue_kind kind, uint32_t cpu,
			       uint64_t from_ns, uint64_t to_ns);
/* The thread's last state that starts before `ts_ns`, or NULL. */
const struct state_span *timeline_state_before(const struct timeline *timeline,
					       const struct thread *thread, uint64_t ts_ns);
/* The states just before and after one that the timeline holds, or NULL at a hole. */
const struct state_span *timeline_previous(const struct timeline *timeline,
					   const struct state_span *span);
const struct state_span *timeline_next(const struct timeline *timeline,
				       const struct state_span *span);
/* The wake-up that ended a sleep, or NULL. */
const struct wake *timeline_wake_of(const struct timeline *timeline,
				    const struct state_span *sleep);

/* The thread that chose to end a sleep, or NULL for an interrupt or if it is unknown. */
const struct thread *waking_thread(const struct state_span *sleep);
