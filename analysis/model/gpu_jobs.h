/*
 * GPU jobs on their way from submission to their end. Each family's adapter in gpu/ says which job
 * an event is about, and which stage it has reached. A stage happens at the current event's time.
 */
#pragma once

#include "analysis/model/internal.h"
#include "analysis/read/text/layouts.h"

/* gpu/NAME.c defines one of these as NAME_family. */
struct gpu_family {
	const struct handler *handlers;
	struct text_driver text;
};

/* Ends with NULL. */
extern const struct gpu_family *const gpu_families[];

/* An adapter defines one for each way of numbering jobs. Only its address matters. */
struct key_space {
	char unused;
};

extern const struct key_space by_fence;

struct job_key {
	const struct key_space *space;
	uint64_t high, low;
};

/* The job with this key ends when that fence signals. Fence events keep 32 bits of each number. */
static inline struct job_key fence_key(uint64_t context, uint64_t seqno)
{
	return (struct job_key){ &by_fence, (uint32_t)context, (uint32_t)seqno };
}

struct job {
	/* For adapters to set. */
	const char *driver; /* static */
	uint64_t context, seqno;
	const struct thread *submitter;
	int stage;        /* for a driver that reports several hand-overs */
	bool handed_over; /* clear it to let a later one count */
	bool run_unknown; /* it may not have been on the GPU from its hand-over to its end */
	/* Private. */
	struct job_key key, alias;
	bool submitted;
	uint64_t submit_ns, handover_ns;
	uint64_t preempted_at_ns, preempted_ns;
	struct gpu_queue *queue;
	GList link;
};

struct gpu *gpu_new(void);
void gpu_free(struct gpu *gpu);

/* NULL if there is none. */
struct job *job_find(struct model *model, struct job_key key);
/* Makes it if there is none. */
struct job *job_get(struct model *model, struct job_key key);
/* A new job from the event's thread. It replaces one whose key the driver has reused. */
struct job *job_submit(struct model *model, struct job_key key, const struct event *event);

void job_set_queue(struct model *model, struct job *job, const char *device, const char *name);
/* The job goes to the hardware. A repeat only ends a preemption. */
void job_hand_over(struct model *model, struct job *job);
/* It leaves the hardware unfinished. */
void job_preempt(struct model *model, struct job *job);

/* These free the job, which may be NULL. One that was never seen to run is not reported. */
void job_finish(struct model *model, struct job *job);
void job_finish_late(struct model *model, struct job *job); /* it ended some time ago */
void job_discard(struct model *model, struct job *job);

/* Gives `job` the submission of `other`, if that is earlier. */
void job_share_submission(struct job *job, const struct job *other);
/* The same, and frees `other`, which may be NULL. */
void job_absorb(struct model *model, struct job *job, struct job *other);

/*
 * Drivers built on gpu_scheduler hand a job over from inside the scheduler's own hand-over, on the
 * same thread. These two make one job of the two accounts. With `shares_end`, the scheduler's end
 * of the job counts as well as the driver's.
 */
void job_offer_to_driver(struct model *model, struct job *job, const struct event *event);
void job_claim_from_scheduler(struct model *model, struct job *job, const struct event *event,
			      bool shares_end);

/* As job_finish(), for a job of the scheduler, whose hand-over old kernels do not trace. */
void job_finish_scheduled(struct model *model, struct job *job);

/* Adreno GPUs time their jobs with a counter. This ties a reading to the current event's time. */
void adreno_tie_ticks(struct model *model, uint64_t ticks, bool exact);
/* As job_finish(), with the counter's times if they are credible. */
void adreno_finish(struct model *model, struct job *job, uint64_t start_ticks, uint64_t end_ticks);
