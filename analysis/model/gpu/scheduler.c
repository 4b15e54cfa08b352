/*
 * The DRM GPU scheduler, which panfrost, panthor, etnaviv, nouveau and others rely on. Before
 * Linux 6.17 its events know a job by the address of its fence; since then, by the fence's numbers.
 */
#include <inttypes.h>

#include "analysis/model/gpu_jobs.h"

enum {
	CONTEXT,
	SEQNO,
	FENCE_ADDRESS,
	RING,
	DEVICE,
};

static const struct key_space by_fence_address;

static struct job_key key_of(const struct input *in)
{
	if (in->fields[FENCE_ADDRESS])
		return (struct job_key){ &by_fence_address, 0, input_uint(in, FENCE_ADDRESS) };
	return fence_key(input_uint(in, CONTEXT), input_uint(in, SEQNO));
}

/* Before Linux 5.19 the event holds only the name's address, which still tells rings apart. */
static struct name ring_name(const struct input *in)
{
	const struct name name = input_name(in, RING);

	return *name.text ? name : name_format("%" PRIx64, input_uint(in, RING));
}

static void describe(struct model *model, struct job *job, const struct input *in,
		     struct name device)
{
	job->driver = "drm_sched";
	job->context = input_uint(in, CONTEXT);
	job->seqno = input_uint(in, SEQNO);
	job_set_queue(model, job, device.text, ring_name(in).text);
}

static void on_queue(struct model *model, const struct input *in)
{
	describe(model, job_submit(model, key_of(in), in->event), in, input_name(in, DEVICE));
}

/*
 * Rings may share a name, as panfrost's job slots do. Before Linux 6.8 each has a thread of its
 * own, which is named after it.
 */
static struct name device_of_run(struct model *model, const struct input *in)
{
	const char *thread = model_thread(model, in->event->tid)->thread.name;

	if (input_has(in, DEVICE) || !*thread || g_str_has_prefix(thread, "kworker/"))
		return input_name(in, DEVICE);
	return name_format("thread %d", in->event->tid);
}

static void on_run(struct model *model, const struct input *in)
{
	struct job *job = job_get(model, key_of(in));

	/* The end of the last job at this address was lost, and so was this one's submission. */
	if (job->handed_over && job->seqno != input_uint(in, SEQNO)) {
		job_discard(model, job);
		job = job_get(model, key_of(in));
	}
	describe(model, job, in, device_of_run(model, in));
	job_hand_over(model, job);
	job_offer_to_driver(model, job, in->event);
}

static void on_done(struct model *model, const struct input *in)
{
	job_finish_scheduled(model, job_find(model, key_of(in)));
}

#define OLD_FIELDS .fields = { "entity", "id", "fence", "name" }
#define NEW_FIELDS .fields = { "fence_context", "fence_seqno", [RING] = "name", "dev" }

static const struct handler handlers[] = {
	{ "drm_sched_job", on_queue, OLD_FIELDS },
	{ "drm_run_job", on_run, OLD_FIELDS },
	{ "drm_sched_process_job", on_done, OLD_FIELDS },
	{ "drm_sched_job_queue", on_queue, NEW_FIELDS },
	{ "drm_sched_job_run", on_run, NEW_FIELDS },
	{ "drm_sched_job_done", on_done, NEW_FIELDS },
	{},
};

static const struct text_layout layouts[] = {
	{ "drm_sched_job drm_run_job",
	  { "entity={entity:x}, id={id}, fence={fence:x}, ring={name:s}, job count:{job_count}, "
	    "hw job count:{hw_job_count}" } },
	{ "drm_sched_process_job", { "fence={fence:x} signaled" } },
	{ "drm_sched_job_queue drm_sched_job_run",
	  { "dev={dev:s}, fence={fence_context}:{fence_seqno}, ring={name:s}, "
	    "job count:{job_count}, hw job count:{hw_job_count}, client_id:{client_id}" } },
	{ "drm_sched_job_done", { "fence={fence_context}:{fence_seqno} signaled" } },
	{},
};

const struct gpu_family scheduler_family = {
	handlers, { "gpu_scheduler", "drm_sched_* drm_run_job", layouts }
};
