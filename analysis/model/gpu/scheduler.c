/*
 * The DRM GPU scheduler, which panfrost, panthor, etnaviv, nouveau and others rely on. Before
 * Linux 6.17 its events know a job by the address of its fence; since then, by the fence's numbers.
 */
#include "analysis/model/gpu/jobs.h"

enum {
	CONTEXT,
	SEQNO,
	FENCE_ADDRESS,
	RING,
	DEVICE,
};

static struct job_key key_of(const struct input *in)
{
	if (in->fields[FENCE_ADDRESS])
		return (struct job_key){ KEY_SCHEDULER_FENCE_ADDRESS, 0,
					 input_uint(in, FENCE_ADDRESS) };
	return fence_key(input_uint(in, CONTEXT), input_uint(in, SEQNO));
}

static void on_queue(struct model *model, const struct input *in)
{
	job_submit(model, key_of(in), in->event);
}

static void on_run(struct model *model, const struct input *in)
{
	struct job *job = job_get(model, key_of(in));

	/* The end of the last job at this address was lost, and so was this one's submission. */
	if (job->handed_over && job->seqno != input_uint(in, SEQNO)) {
		job_discard(model, job);
		job = job_get(model, key_of(in));
	}
	job->driver = "drm_sched";
	job->context = input_uint(in, CONTEXT);
	job->seqno = input_uint(in, SEQNO);
	job_set_queue(model, job, input_name(in, DEVICE).text, input_name(in, RING).text);
	job_hand_over(model, job);
	job_offer_to_driver(model, job, in->event);
}

static void on_done(struct model *model, const struct input *in)
{
	job_finish(model, job_find(model, key_of(in)));
}

#define OLD_FIELDS .fields = { "entity", "id", "fence", "name" }
#define NEW_FIELDS .fields = { "fence_context", "fence_seqno", [RING] = "name", "dev" }

const struct handler scheduler_handlers[] = {
	{ "drm_sched_job", on_queue, OLD_FIELDS },
	{ "drm_run_job", on_run, OLD_FIELDS },
	{ "drm_sched_process_job", on_done, OLD_FIELDS },
	{ "drm_sched_job_queue", on_queue, NEW_FIELDS },
	{ "drm_sched_job_run", on_run, NEW_FIELDS },
	{ "drm_sched_job_done", on_done, NEW_FIELDS },
	{},
};
