/*
 * vc4: a submission is binned and then rendered, under one number. Each unit runs one job at a time
 * and ends it with an interrupt, which also starts the next.
 */
#include "analysis/model/gpu_jobs.h"

enum unit {
	UNIT_BIN,
	UNIT_RENDER,
};

enum {
	SEQNO,
	IS_RENDER,
	DRIVER,
	CONTEXT,
};

enum {
	STAGE_INTERRUPTED = 1
};

static const struct key_space by_seqno, by_thread;

/* A fence's event keeps 32 bits of the number. */
static struct job_key key_of(const struct input *in, enum unit unit)
{
	return (struct job_key){ &by_seqno, unit, (uint32_t)input_uint(in, SEQNO) };
}

/* The ioctl has no number yet, so it waits under its thread for an event that has. */
static struct job_key ioctl_key(const struct input *in)
{
	return (struct job_key){ &by_thread, 0, in->event->tid };
}

static void on_ioctl(struct model *model, const struct input *in)
{
	job_submit(model, ioctl_key(in), in->event);
}

static void give_number(struct model *model, const struct input *in)
{
	const struct job ioctl = *job_find(model, ioctl_key(in));

	job_discard(model, job_find(model, ioctl_key(in)));
	for (enum unit unit = UNIT_BIN; unit <= UNIT_RENDER; unit++) {
		struct job *job = job_get(model, key_of(in, unit));

		job->context = input_uint(in, CONTEXT);
		job_share_submission(job, &ioctl);
	}
}

static void on_fence(struct model *model, const struct input *in)
{
	if (span_is(input_string(in, DRIVER), "vc4") && job_find(model, ioctl_key(in)))
		give_number(model, in);
}

static void on_submit(struct model *model, const struct input *in)
{
	const enum unit unit = input_int(in, IS_RENDER) ? UNIT_RENDER : UNIT_BIN;
	struct job *job = job_find(model, ioctl_key(in));

	/* An idle GPU is started from within the ioctl. */
	if (job && job->stage != STAGE_INTERRUPTED)
		give_number(model, in);
	job = job_find(model, key_of(in, UNIT_BIN));
	if (unit == UNIT_RENDER && job && !job->handed_over)
		job_discard(model, job); /* it had nothing to bin */

	job = job_get(model, key_of(in, unit));
	job->driver = "vc4";
	job->seqno = input_uint(in, SEQNO);
	job_set_queue(model, job, "", unit == UNIT_RENDER ? "vc4_render" : "vc4_bin");
	job_claim_from_scheduler(model, job, in->event, true);
	job_hand_over(model, job);
}

static void on_interrupt(struct model *model, const struct input *in)
{
	struct job *ioctl = job_find(model, ioctl_key(in));

	/* What the interrupt starts need not be the job of the thread that it interrupts. */
	if (ioctl)
		ioctl->stage = STAGE_INTERRUPTED;
	job_finish(model, job_find(model, key_of(in, in->variant)));
}

#define VC4_FIELDS .fields = { "seqno", "is_render", "driver", "context" }

static const struct handler handlers[] = {
	{ "vc4_submit_cl_ioctl", on_ioctl, VC4_FIELDS },
	{ "dma_fence_init", on_fence, VC4_FIELDS },
	{ "vc4_submit_cl", on_submit, VC4_FIELDS },
	{ "vc4_bcl_end_irq", on_interrupt, VC4_FIELDS, .variant = UNIT_BIN },
	{ "vc4_rcl_end_irq", on_interrupt, VC4_FIELDS, .variant = UNIT_RENDER },
	{},
};

static const struct text_layout layouts[] = {
	{ "vc4_submit_cl",
	  { "dev={dev}, {is_render:BCL|RCL}, seqno={seqno}, {ctnqba:x}..{ctnqea:x}" } },
	{},
};

const struct gpu_family vc4_family = { handlers, { "vc4", "vc4_*", layouts } };
