#include "analysis/frames/causes/device_waits.h"

#include "analysis/model/sorted.h"
#include "common/util/units.h"

/*
 * Most drivers number a job apart from its fence, so the two are also matched by time. A job timed
 * by the GPU's own clock ends a little before the CPU hears of it.
 */
#define JOB_TO_SIGNAL_NS (2 * NS_PER_MS)

static bool same_process(const struct thread *a, const struct thread *b)
{
	return a && b && thread_pid(a) == thread_pid(b);
}

/* Adds the end of `step`, back to the job's submission. Returns what is left before that. */
static struct step add_job(GArray *path, struct step step, const struct gpu_job *job)
{
	struct step on_gpu = {
		.start_ns = step.start_ns, .end_ns = step.end_ns, .thread = step.thread, .job = job
	};

	path_add_from(path, step, job->end_ns);
	on_gpu.kind = STEP_GPU_RUNNING;
	path_add_within(path, on_gpu, job->start_ns, job->end_ns);
	on_gpu.kind = STEP_GPU_QUEUED;
	path_add_within(path, on_gpu, job->submit_ns, job->start_ns);
	step.end_ns = MIN(step.end_ns, job->submit_ns);
	return step;
}

/* Fences that programs signal themselves, or that stand for the display, have no job. */
static bool can_have_job(const struct fence *fence)
{
	static const char *const drivers[] = { "vgem", "sw_sync", "stub" };

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (strcmp(fence->driver, drivers[i]) == 0)
			return false;
	return !strcasestr(fence->timeline, "crtc");
}

static const struct gpu_job *job_of_fence(const struct timeline *timeline,
					  const struct fence *fence, uint64_t signal_ns)
{
	struct tape *jobs = timeline->jobs;
	const struct gpu_job *nearest = NULL;
	size_t i =
		TAPE_FIRST_FROM(jobs, struct gpu_job, end_ns, minus(signal_ns, JOB_TO_SIGNAL_NS));

	for (; i < tape_length(jobs); i++) {
		const struct gpu_job *job = TAPE_AT(jobs, struct gpu_job, i);

		if (minus(job->end_ns, signal_ns) > JOB_TO_SIGNAL_NS)
			break;
		if (job->context == fence->context && job->seqno == fence->seqno)
			return job;
		if (job->end_ns <= signal_ns && can_have_job(fence))
			nearest = job;
	}
	return nearest;
}

void path_add_fence(const struct habits *habits, GArray *path, struct step wait, uint64_t signal_ns)
{
	const struct gpu_job *job = job_of_fence(habits->timeline, wait.fence, signal_ns);

	if (job)
		wait = add_job(path, wait, job);
	path_add(path, wait);
}

const struct fence_wait *own_fence_wait(const struct timeline *timeline, const struct step *step)
{
	const struct thread_history *history = timeline_thread(timeline, step->thread);
	const struct fence_wait *best = NULL;
	uint64_t best_ns = 0;

	if (!history)
		return NULL;
	for (size_t i = TAPE_FIRST_FROM(history->fence_waits, struct fence_wait, end_ns,
					step->start_ns);
	     i < tape_length(history->fence_waits); i++) {
		const struct fence_wait *wait = TAPE_AT(history->fence_waits, struct fence_wait, i);
		uint64_t ns =
			overlap_ns(wait->start_ns, wait->end_ns, step->start_ns, step->end_ns);

		if (wait->start_ns >= step->end_ns)
			break;
		if (ns > best_ns) {
			best = wait;
			best_ns = ns;
		}
	}
	return best;
}

/* Of two about as long, the later wins: it is the one that waited behind the other. */
static bool beats(uint64_t ns, uint64_t best_ns)
{
	return ns && ns >= best_ns - best_ns / 5;
}

static const struct gpu_job *recent_job(const struct habits *habits, const struct step *step,
					uint64_t since_ns, bool of_anyone, uint64_t *best_ns)
{
	struct tape *jobs = habits->timeline->jobs;
	const struct gpu_job *best = NULL;

	for (size_t i = TAPE_FIRST_FROM(jobs, struct gpu_job, end_ns, since_ns);
	     i < tape_length(jobs); i++) {
		const struct gpu_job *job = TAPE_AT(jobs, struct gpu_job, i);
		uint64_t ns = overlap_ns(job->submit_ns, job->end_ns, step->start_ns, step->end_ns);

		if (job->end_ns > step->end_ns)
			break;
		if ((of_anyone || !job->submitter || same_process(job->submitter, step->thread)) &&
		    beats(ns, *best_ns)) {
			best = job;
			*best_ns = MAX(ns, *best_ns);
		}
	}
	return best;
}

static const struct fence_wait *recent_fence_wait(const struct habits *habits,
						  const struct step *step, uint64_t since_ns,
						  bool of_anyone, uint64_t *best_ns)
{
	struct tape *waits = habits->timeline->fence_waits;
	const struct fence_wait *best = NULL;

	for (size_t i = TAPE_FIRST_FROM(waits, struct fence_wait, end_ns, since_ns);
	     i < tape_length(waits); i++) {
		const struct fence_wait *wait = TAPE_AT(waits, struct fence_wait, i);
		uint64_t ns =
			overlap_ns(wait->start_ns, wait->end_ns, step->start_ns, step->end_ns);

		if (wait->end_ns > step->end_ns)
			break;
		if ((of_anyone || same_process(wait->thread, step->thread)) &&
		    beats(ns, *best_ns)) {
			best = wait;
			*best_ns = MAX(ns, *best_ns);
		}
	}
	return best;
}

void path_add_unexplained(const struct habits *habits, GArray *path, struct step step,
			  bool of_anyone)
{
	uint64_t since_ns = minus(step.end_ns, habits->period_ns + habits->period_ns / 4);
	uint64_t best_ns = 0;
	const struct gpu_job *job = recent_job(habits, &step, since_ns, of_anyone, &best_ns);
	const struct fence_wait *wait = own_fence_wait(habits->timeline, &step);

	if (!wait)
		wait = recent_fence_wait(habits, &step, since_ns, of_anyone, &best_ns);
	if (wait) {
		struct step on_fence = {
			.start_ns = MAX(wait->start_ns, step.start_ns),
			.end_ns = MIN(wait->end_ns, step.end_ns),
			.kind = STEP_FENCE,
			.thread = wait->thread,
			.fence = &wait->fence,
		};

		path_add_from(path, step, on_fence.end_ns);
		path_add_fence(habits, path, on_fence, wait->end_ns);
		step.end_ns = on_fence.start_ns;
	} else if (job) {
		step = add_job(path, step, job);
	}
	path_add(path, step);
}
