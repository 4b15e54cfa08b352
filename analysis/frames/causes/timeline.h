/*
 * What threads, CPUs, disks and GPUs did throughout a trace. It is kept on tapes, so only the parts
 * that are looked at take memory. Pointers to its items last until timeline_tidy().
 */
#pragma once

#include <glib.h>

#include "analysis/frames/causes/conditions.h"
#include "analysis/frames/find/activity.h"
#include "analysis/samples/samples.h"
#include "common/util/units.h"

enum {
	EVENTS_PER_MILESTONE = 1 << 16
};

/* A shorter wait on an idle CPU is the time that it takes to wake. */
#define WAKE_UP_NS NS_PER_MS

/* The slice in which a program of Android waits for a free buffer. */
#define BUFFER_WAIT_SLICE "dequeueBuffer"

struct named_span {
	uint64_t start_ns, end_ns;
	uint64_t name; /* for timeline_slice_name() */
};

struct stack_sample {
	uint64_t ts_ns;
	const struct call_stack *stack;
};

/* Each tape is in the order of its items' ends. */
struct thread_history {
	const struct thread *thread; /* that of the latest state */
	struct tape *states;         /* struct state_span */
	struct tape *wakes;          /* struct wake */
	struct tape *fence_waits;    /* struct fence_wait */
	struct tape *slices;         /* struct named_span */
	struct tape *samples;        /* struct stack_sample */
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
	bool switches, wakeups, disk, fence_waits, gpu_jobs, samples, buffer_waits;
};

/* What a CPU did while a thread waited for one. */
struct load {
	uint64_t idle_ns, busy_ns;
	bool chose_idle; /* it went idle, or stayed so after an interrupt, with the thread waiting
			  */
};

struct timeline {
	struct model *model;
	struct coverage has;
	struct tape *wakes;           /* struct wake */
	struct tape *cues[CUE_KINDS]; /* struct cue */
	struct tape *fence_waits;     /* struct fence_wait, by end */
	struct tape *jobs;            /* struct gpu_job, by end */
	struct conditions *conditions;
	GArray *milestones; /* uint64_t: the time of one event in EVENTS_PER_MILESTONE */
	/* Private. */
	struct shelf *shelf;
	GHashTable *threads, *processes, *requests;
	GPtrArray *histories; /* by thread.index; those of `threads`, or NULL */
	GPtrArray *cpu_spans;
	GStringChunk *strings;
	const char *recent_strings[4];
	struct samples *samples;
	struct request_event {
		const struct event_type *type;
		const struct field *device, *sector;
	} issue, complete;
	uint64_t events;
	struct known_load *loads;
};

/*
 * Rides on a walk of `model`, until it is freed: give each event to the model, and then to the
 * timeline. Call timeline_finish() after model_finish(), and before any of the rest.
 */
struct timeline *timeline_new(struct trace *trace, struct model *model, struct shelf *shelf,
			      const char *symfs);
void timeline_feed(struct timeline *timeline, const struct event *event);
int timeline_finish(struct timeline *timeline, struct error *err);
void timeline_free(struct timeline *timeline);

void timeline_tidy(const struct timeline *timeline);

const char *timeline_slice_name(const struct timeline *timeline, const struct named_span *slice);
struct load timeline_load(const struct timeline *timeline, uint32_t cpu,
			  const struct state_span *wait);

/* These three are NULL where the timeline has nothing. */
const struct thread_history *timeline_thread(const struct timeline *timeline,
					     const struct thread *thread);
/* struct cpu_span */
struct tape *timeline_cpu_spans(const struct timeline *timeline, uint32_t cpu);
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
