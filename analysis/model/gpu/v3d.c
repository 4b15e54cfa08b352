/* v3d: each unit runs one job at a time, numbers its own jobs, and ends each with an interrupt. */
#include "analysis/model/gpu_jobs.h"

enum unit {
	UNIT_BIN,
	UNIT_RENDER,
	UNIT_TFU,
	UNIT_CSD,
};

static const char *const unit_names[] = { "v3d_bin", "v3d_render", "v3d_tfu", "v3d_csd" };

enum {
	DEVICE,
	SEQNO,
	IS_RENDER,
	COMMANDS_START,
	COMMANDS_END,
};

static const struct key_space by_commands, by_seqno;

static struct job_key key_of(const struct input *in, enum unit unit)
{
	return (struct job_key){ &by_seqno, input_uint(in, DEVICE) << 8 | unit,
				 input_uint(in, SEQNO) };
}

/* The ioctl has no number yet, but names the render job's command list. */
static struct job_key commands_key(const struct input *in)
{
	return (struct job_key){ &by_commands, input_uint(in, COMMANDS_START),
				 input_uint(in, COMMANDS_END) };
}

static void on_ioctl(struct model *model, const struct input *in)
{
	job_submit(model, commands_key(in), in->event);
}

static void on_submit(struct model *model, const struct input *in)
{
	const enum unit unit = input_int(in, IS_RENDER) ? UNIT_RENDER : in->variant;
	struct job *job = job_get(model, key_of(in, unit));

	job->driver = "v3d";
	job->context = unit;
	job->seqno = input_uint(in, SEQNO);
	job_set_queue(model, job, name_format("%d", (int)input_int(in, DEVICE)).text,
		      unit_names[unit]);
	if (unit == UNIT_RENDER)
		job_absorb(model, job, job_find(model, commands_key(in)));
	job_claim_from_scheduler(model, job, in->event, true);
	job_hand_over(model, job);
}

static void on_interrupt(struct model *model, const struct input *in)
{
	job_finish(model, job_find(model, key_of(in, in->variant)));
}

#define V3D_FIELDS .fields = { "dev", "seqno", "is_render", "ctnqba|ct1qba", "ctnqea|ct1qea" }

static const struct handler handlers[] = {
	{ "v3d_submit_cl_ioctl", on_ioctl, V3D_FIELDS },
	{ "v3d_submit_cl", on_submit, V3D_FIELDS, .variant = UNIT_BIN },
	{ "v3d_submit_tfu", on_submit, V3D_FIELDS, .variant = UNIT_TFU },
	{ "v3d_submit_csd", on_submit, V3D_FIELDS, .variant = UNIT_CSD },
	{ "v3d_bcl_irq", on_interrupt, V3D_FIELDS, .variant = UNIT_BIN },
	{ "v3d_rcl_irq", on_interrupt, V3D_FIELDS, .variant = UNIT_RENDER },
	{ "v3d_tfu_irq", on_interrupt, V3D_FIELDS, .variant = UNIT_TFU },
	{ "v3d_csd_irq", on_interrupt, V3D_FIELDS, .variant = UNIT_CSD },
	{},
};

static const struct text_layout layouts[] = {
	{ "v3d_submit_cl",
	  { "dev={dev}, {is_render:BCL|RCL}, seqno={seqno}, {ctnqba:x}..{ctnqea:x}" } },
	{ "v3d_submit_cl_ioctl", { "dev={dev}, RCL {ct1qba:x}..{ct1qea:x}" } },
	{},
};

const struct gpu_family v3d_family = { handlers, { "v3d", "v3d_*", layouts } };
