/*
 * virtio-gpu: a job is a command, from when it is queued until the host responds. The host responds
 * to a fenced command once its work is done, and to others as soon as it has read them, so they
 * overtake. The guest cannot see when the host's GPU ran either.
 */
#include "analysis/model/gpu_jobs.h"

enum {
	DEVICE,
	VIRTQUEUE,
	FLAGS,
	FENCE,
	CONTEXT,
	SEQNO,
};

enum {
	VIRTQUEUE_CURSOR = 1,
	FLAG_FENCE = 1,
	FLAG_OWN_TIMELINE = 2, /* the fence is in order only with those of its context */
};

static const struct key_space by_seqno, by_fence_id;

static bool is_fenced(const struct input *in)
{
	return input_uint(in, FLAGS) & FLAG_FENCE;
}

/* Old kernels do not number commands. There only a fence ties a response to its command. */
static bool has_key(const struct input *in)
{
	return input_has(in, SEQNO) || is_fenced(in);
}

static struct job_key key_of(const struct input *in)
{
	const uint64_t virtqueue = input_uint(in, DEVICE) << 32 | input_uint(in, VIRTQUEUE);

	if (input_has(in, SEQNO))
		return (struct job_key){ &by_seqno, virtqueue, input_uint(in, SEQNO) };
	return (struct job_key){ &by_fence_id, virtqueue, input_uint(in, FENCE) };
}

static struct name queue_name(const struct input *in)
{
	if (input_uint(in, VIRTQUEUE) == VIRTQUEUE_CURSOR)
		return name_format("cursor");
	if (!is_fenced(in))
		return name_format("control");
	if (input_uint(in, FLAGS) & FLAG_OWN_TIMELINE)
		return name_format("context%u", (uint32_t)input_uint(in, CONTEXT));
	return name_format("fenced");
}

static void on_queue(struct model *model, const struct input *in)
{
	struct job *job;

	if (!has_key(in))
		return;
	job = job_submit(model, key_of(in), in->event);
	job->driver = "virtio_gpu";
	job->context = input_uint(in, CONTEXT);
	job->seqno = input_uint(in, is_fenced(in) ? FENCE : SEQNO);
	job_set_queue(model, job, name_format("%d", (int)input_int(in, DEVICE)).text,
		      queue_name(in).text);
	job_hand_over(model, job);
}

static void on_response(struct model *model, const struct input *in)
{
	if (has_key(in))
		job_finish_late(model, job_find(model, key_of(in)));
}

#define VIRTIO_FIELDS .fields = { "dev", "vq", "flags", "fence_id", "ctx_id", "seqno" }

static const struct handler handlers[] = {
	{ "virtio_gpu_cmd_queue", on_queue, VIRTIO_FIELDS },
	{ "virtio_gpu_cmd_response", on_response, VIRTIO_FIELDS },
	{},
};

static const struct text_layout layouts[] = {
	{ "virtio_gpu_cmd_*", { "vdev={dev} *" } },
	{},
};

const struct gpu_family virtio_gpu_family = { handlers, { "virtio_gpu", "virtio_gpu_*", layouts } };
