/* amdgpu: a job is known by its fence, whose signal ends it. */
#include "analysis/model/gpu_jobs.h"

enum {
	CONTEXT,
	SEQNO,
	TIMELINE,
};

static struct job_key key_of(const struct input *in)
{
	return fence_key(input_uint(in, CONTEXT), input_uint(in, SEQNO));
}

static void on_submit(struct model *model, const struct input *in)
{
	job_submit(model, key_of(in), in->event);
}

static void on_run(struct model *model, const struct input *in)
{
	struct job *job = job_get(model, key_of(in));

	job->driver = "amdgpu";
	job->context = input_uint(in, CONTEXT);
	job->seqno = input_uint(in, SEQNO);
	/* The renamed scheduler has set one already, and can tell two devices apart. */
	if (!job->queue)
		job_set_queue(model, job, "", input_name(in, TIMELINE).text);
	job_claim_from_scheduler(model, job, in->event, true);
	job_hand_over(model, job);
}

static const struct handler handlers[] = {
	{ "amdgpu_cs_ioctl", on_submit, .fields = { "context", "seqno" } },
	{ "amdgpu_sched_run_job", on_run, .fields = { "context", "seqno", "timeline" } },
	{},
};

static const struct text_layout layouts[] = {
	{ "amdgpu_cs_ioctl amdgpu_sched_run_job",
	  { "sched_job={sched_job_id}, timeline={timeline:s}, context={context}, seqno={seqno}, "
	    "ring_name={ring:s}, *",
	    "timeline={timeline:s}, fence={context}:{seqno}, ring_name={ring:s}, *" } },
	{},
};

const struct gpu_family amdgpu_family = { handlers, { "amdgpu", "amdgpu_*", layouts } };
