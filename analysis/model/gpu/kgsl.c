/* kgsl: a command batch is known by its context and its "timestamp", which is a sequence number. */
#include "analysis/model/gpu_jobs.h"

enum {
	CONTEXT,
	TIMESTAMP,
	RING,
	TICKS,
	END_TICKS,
};

static const struct key_space by_timestamp;

static struct job_key key_of(const struct input *in)
{
	return (struct job_key){ &by_timestamp, input_uint(in, CONTEXT),
				 input_uint(in, TIMESTAMP) };
}

static void on_queued(struct model *model, const struct input *in)
{
	job_submit(model, key_of(in), in->event);
}

/* Traced with interrupts off, right after the counter is read. Its context may be another's. */
static void on_sync(struct model *model, const struct input *in)
{
	adreno_tie_ticks(model, input_uint(in, TICKS), true);
}

static void on_submitted(struct model *model, const struct input *in)
{
	adreno_tie_ticks(model, input_uint(in, TICKS), false);
	job_hand_over(model, job_get(model, key_of(in)));
}

static void on_retired(struct model *model, const struct input *in)
{
	struct job *job = job_get(model, key_of(in));

	job->driver = "kgsl";
	job->context = input_uint(in, CONTEXT);
	job->seqno = input_uint(in, TIMESTAMP);
	job_set_queue(model, job, "", name_format("rb%d", (int)input_int(in, RING)).text);
	adreno_finish(model, job, input_uint(in, TICKS), input_uint(in, END_TICKS));
}

#define KGSL_FIELDS .fields = { "id", "timestamp", "rb_id", "ticks|start", "retire" }

static const struct handler handlers[] = {
	{ "adreno_cmdbatch_queued", on_queued, KGSL_FIELDS },
	{ "adreno_cmdbatch_sync", on_sync, KGSL_FIELDS },
	{ "adreno_cmdbatch_submitted", on_submitted, KGSL_FIELDS },
	{ "adreno_cmdbatch_retired", on_retired, KGSL_FIELDS },
	{ "kgsl_pwrlevel", on_gpu_frequency, .fields = { "freq" }, .variant = IN_KHZ_OR_HZ },
	{},
};

static const struct text_layout layouts[] = {
	{ "adreno_cmdbatch_*",
	  { "ctx={id} ctx_prio={prio} ts={timestamp} *", "ctx={id} ts={timestamp} *" } },
	{ "kgsl_pwrlevel", { "d_name={device_name:s} *" } },
	{},
};

const struct gpu_family kgsl_family = { handlers, { "kgsl", "adreno_* kgsl_*", layouts } };
