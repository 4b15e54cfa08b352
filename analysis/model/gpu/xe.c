/*
 * xe: a job is known by the address of its fence. The events do not name the engine, so each
 * execution queue, in which jobs run in order, is a queue here.
 */
#include "analysis/model/gpu_jobs.h"

enum {
	FENCE_ADDRESS,
	SEQNO,
	GUC_ID,
	GT,
	DEVICE,
};

static const struct key_space by_fence_address;

static struct job_key key_of(const struct input *in)
{
	return (struct job_key){ &by_fence_address, 0, input_uint(in, FENCE_ADDRESS) };
}

static void on_exec(struct model *model, const struct input *in)
{
	job_submit(model, key_of(in), in->event);
}

static void on_run(struct model *model, const struct input *in)
{
	struct job *job = job_get(model, key_of(in));
	const uint32_t gt = input_uint(in, GT), guc_id = input_uint(in, GUC_ID);

	job->driver = "xe";
	job->context = guc_id;
	job->seqno = input_uint(in, SEQNO);
	job_set_queue(model, job, input_name(in, DEVICE).text,
		      name_format("gt%u-queue%u", gt, guc_id).text);
	job_claim_from_scheduler(model, job, in->event, true);
	job_hand_over(model, job);
}

static void on_end(struct model *model, const struct input *in)
{
	job_finish(model, job_find(model, key_of(in)));
}

/* For a job whose signal was not recorded. */
static void on_free(struct model *model, const struct input *in)
{
	job_finish_late(model, job_find(model, key_of(in)));
}

#define XE_FIELDS .fields = { "fence", "seqno", "guc_id", "gt_id|gt", "dev" }

static const struct handler handlers[] = {
	{ "xe_sched_job_exec", on_exec, XE_FIELDS },
	{ "xe_sched_job_run", on_run, XE_FIELDS },
	{ "xe_hw_fence_signal", on_end, XE_FIELDS },
	{ "xe_sched_job_free", on_free, XE_FIELDS },
	{},
};

static const struct text_layout layouts[] = {
	{ "xe_sched_job_* xe_hw_fence_*",
	  { "dev={dev:s}, fence={fence:x}, *", "dev={dev:s}, ctx={ctx:x}, fence={fence:x}, *" } },
	{},
};

const struct gpu_family xe_family = { handlers, { "xe", "xe_*", layouts } };
