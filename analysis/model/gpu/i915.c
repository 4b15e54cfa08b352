/*
 * i915: a request is known by its fence. Only kernels with the low-level tracepoints report when it
 * enters and leaves the hardware. Elsewhere it may wait for other fences after it is added.
 */
#include "analysis/model/gpu_jobs.h"

enum {
	CONTEXT,
	SEQNO,
	DEVICE,
	CLASS,
	INSTANCE,
	RING,
	COMPLETED,
};

static const struct key_space by_ring;

/* Old kernels' events have no fence, and number the requests of each ring. */
static struct job_key key_of(const struct input *in)
{
	if (!input_has(in, CONTEXT))
		return (struct job_key){ &by_ring,
					 input_uint(in, DEVICE) << 32 | input_uint(in, RING),
					 input_uint(in, SEQNO) };
	return fence_key(input_uint(in, CONTEXT), input_uint(in, SEQNO));
}

static struct name engine_name(const struct input *in)
{
	static const char *const classes[] = { "rcs", "bcs", "vcs", "vecs", "ccs" };
	const uint32_t class = input_uint(in, CLASS), instance = input_uint(in, INSTANCE);

	if (!input_has(in, CLASS))
		return name_format("ring%u", (uint32_t)input_uint(in, RING));
	if (class >= ARRAY_SIZE(classes))
		return name_format("engine%u:%u", class, instance);
	return name_format("%s%u", classes[class], instance);
}

static void on_queue(struct model *model, const struct input *in)
{
	job_submit(model, key_of(in), in->event);
}

enum {
	STAGE_ADDED = 1,
	STAGE_SUBMITTED,
	STAGE_IN_HARDWARE,
};

/* Each stage is nearer to the hardware, and replaces the hand-over of the one before. */
static void on_stage(struct model *model, const struct input *in)
{
	struct job *job = in->variant == STAGE_ADDED ? job_submit(model, key_of(in), in->event)
						     : job_get(model, key_of(in));

	if (in->variant == STAGE_IN_HARDWARE && job->stage == STAGE_IN_HARDWARE)
		job_hand_over(model, job);
	if (in->variant <= job->stage)
		return;
	job->run_unknown = in->variant != STAGE_IN_HARDWARE;
	job->stage = in->variant;
	job->driver = "i915";
	job->context = input_uint(in, CONTEXT);
	job->seqno = input_uint(in, SEQNO);
	job_set_queue(model, job, name_format("%d", (int)input_int(in, DEVICE)).text,
		      engine_name(in).text);
	job->handed_over = false;
	job_hand_over(model, job);
}

static void on_end(struct model *model, const struct input *in)
{
	struct job *job = job_find(model, key_of(in));

	if (input_has(in, COMPLETED) && !input_int(in, COMPLETED))
		job_preempt(model, job);
	else
		job_finish(model, job);
}

/* The driver tidies up at its leisure, so this says little of when the request ended. */
static void on_retire(struct model *model, const struct input *in)
{
	job_finish_late(model, job_find(model, key_of(in)));
}

static void on_wait(struct model *model, const struct input *in)
{
	fence_wait_begin(model, in, "i915", "");
}

#define I915_FIELDS .fields = { "ctx", "seqno", "dev", "class", "instance", "ring", "completed" }

/* The events were i915_gem_request_* before Linux 4.17. */
static const struct handler handlers[] = {
	{ "i915*_request_queue", on_queue, I915_FIELDS },
	{ "i915*_request_add", on_stage, I915_FIELDS, .variant = STAGE_ADDED },
	{ "i915*_request_submit", on_stage, I915_FIELDS, .variant = STAGE_SUBMITTED },
	{ "i915*_request_in", on_stage, I915_FIELDS, .variant = STAGE_IN_HARDWARE },
	{ "i915*_request_out", on_end, I915_FIELDS },
	{ "i915_gem_request_notify", on_end, I915_FIELDS },
	{ "i915*_request_retire", on_retire, I915_FIELDS },
	{ "i915*_request_wait_begin", on_wait, I915_FIELDS },
	{ "i915*_request_wait_end", on_fence_wait_end, I915_FIELDS },
	{ "intel_gpu_freq_change", on_gpu_frequency, .fields = { "freq|new_freq" },
	  .variant = IN_MHZ },
	{},
};

static const struct text_layout layouts[] = {
	{ "i915_request_*", { "dev={dev}, engine={class}:{instance}, *" } },
	{ "intel_gpu_freq_change", { "new_freq={freq}" } },
	{},
};

const struct gpu_family i915_family = { handlers, { "i915", "i915_* intel_*", layouts } };
