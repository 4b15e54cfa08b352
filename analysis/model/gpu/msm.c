/* msm: a submission has an id of its own, and the GPU's counter times its run. */
#include "analysis/model/gpu_jobs.h"

enum {
	ID,
	RING,
	SEQNO,
	PID,
	TICKS,
	END_TICKS,
};

static const struct key_space by_id;

static struct job_key key_of(const struct input *in)
{
	return (struct job_key){ &by_id, 0, input_uint(in, ID) };
}

static void on_submit(struct model *model, const struct input *in)
{
	job_submit(model, key_of(in), in->event);
}

static void on_flush(struct model *model, const struct input *in)
{
	struct job *job = job_get(model, key_of(in));

	adreno_tie_ticks(model, input_uint(in, TICKS), true);
	/* The scheduler's end comes before the event that has the counter's times. */
	job_claim_from_scheduler(model, job, in->event, false);
	job_hand_over(model, job);
}

static void on_retired(struct model *model, const struct input *in)
{
	struct job *job = job_get(model, key_of(in));

	job->driver = "msm";
	job->context = input_uint(in, RING);
	job->seqno = input_uint(in, SEQNO);
	if (!job->submitter && input_int(in, PID) > 0)
		job->submitter = &model_thread(model, input_int(in, PID))->thread;
	job_set_queue(model, job, "", name_format("ring%d", (int)input_int(in, RING)).text);
	adreno_finish(model, job, input_uint(in, TICKS), input_uint(in, END_TICKS));
}

#define MSM_FIELDS .fields = { "id", "ringid", "seqno", "pid", "ticks|start_ticks", "end_ticks" }

static const struct handler handlers[] = {
	{ "msm_gpu_submit", on_submit, MSM_FIELDS },
	{ "msm_gpu_submit_flush", on_flush, MSM_FIELDS },
	{ "msm_gpu_submit_retired", on_retired, MSM_FIELDS },
	{ "msm_gpu_freq_change", on_gpu_frequency, .fields = { "freq|new_freq" },
	  .variant = IN_MHZ },
	{},
};

static const struct text_layout layouts[] = {
	{ "msm_gpu_submit", { "id={id} pid={pid} ring={ringid} bos={nr_bos} cmds={nr_cmds}" } },
	{ "msm_gpu_submit_flush", { "id={id} pid={pid} ring={ringid}:{seqno} *" } },
	{ "msm_gpu_submit_retired",
	  { "id={id} pid={pid} ring={ringid}:{seqno} elapsed={elapsed} ns mhz={clock} "
	    "start={start_ticks} end={end_ticks}" } },
	{ "msm_gpu_freq_change", { "new_freq={freq}" } },
	{},
};

const struct gpu_family msm_family = { handlers, { "drm_msm_gpu", "msm_gpu_*", layouts } };
