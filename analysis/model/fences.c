/* Fences: their signals, which also end GPU jobs, and the threads that wait for them. */
#include "analysis/model/gpu_jobs.h"

struct open_wait {
	uint64_t start_ns, context, seqno;
	struct name driver, timeline;
};

enum {
	CONTEXT,
	SEQNO,
	DRIVER,
	TIMELINE,
};

static void on_signaled(struct model *model, const struct input *in)
{
	const struct name driver = input_name(in, DRIVER), timeline = input_name(in, TIMELINE);
	const struct fence_signal signal = {
		.ts_ns = in->event->ts_ns,
		.fence = { input_uint(in, CONTEXT), input_uint(in, SEQNO), driver.text,
			   timeline.text },
		.thread = &model_thread(model, in->event->tid)->thread,
	};

	EMIT(model, fence_signal, &signal);
	job_finish(model, job_find(model, fence_key(signal.fence.context, signal.fence.seqno)));
}

static void end_wait(struct model *model, struct thread_record *record, uint64_t end_ns,
		     bool unfinished)
{
	g_autofree struct open_wait *wait = TAKE(record->fence_wait);

	if (!wait)
		return;
	EMIT(model, fence_wait,
	     &(struct fence_wait){
		     .start_ns = wait->start_ns,
		     .end_ns = MAX(end_ns, wait->start_ns),
		     .fence = { wait->context, wait->seqno, wait->driver.text,
				wait->timeline.text },
		     .thread = &record->thread,
		     .unfinished = unfinished,
	     });
}

static bool waits_for(const struct thread_record *record, const struct input *in)
{
	const struct open_wait *wait = record->fence_wait;

	return wait && (uint32_t)wait->context == (uint32_t)input_uint(in, CONTEXT) &&
	       wait->seqno == input_uint(in, SEQNO);
}

void fence_wait_begin(struct model *model, const struct input *in, const char *driver,
		      const char *timeline)
{
	struct thread_record *record = model_thread(model, in->event->tid);

	/* A driver may report the wait again from inside dma_fence_wait(). */
	if (waits_for(record, in))
		return;
	end_wait(model, record, 0, true);
	record->fence_wait = g_new(struct open_wait, 1);
	*record->fence_wait = (struct open_wait){
		.start_ns = in->event->ts_ns,
		.context = input_uint(in, CONTEXT),
		.seqno = input_uint(in, SEQNO),
		.driver = name_format("%s", driver),
		.timeline = name_format("%s", timeline),
	};
}

static void on_wait_start(struct model *model, const struct input *in)
{
	fence_wait_begin(model, in, input_name(in, DRIVER).text, input_name(in, TIMELINE).text);
}

void on_fence_wait_end(struct model *model, const struct input *in)
{
	struct thread_record *record = model_thread(model, in->event->tid);

	if (waits_for(record, in))
		end_wait(model, record, in->event->ts_ns, false);
}

void fences_finish(struct model *model)
{
	for (size_t i = 0; i < model_thread_count(model); i++) {
		struct thread_record *record = model_record_at(model, i);
		const bool may_have_ended = record->fence_wait &&
					    (record->fence_wait->start_ns < model->lost_until_ns ||
					     thread_is_superseded(model, &record->thread));

		end_wait(model, record, may_have_ended ? 0 : model->now_ns, true);
	}
}

#define FENCE_FIELDS .fields = { "context", "seqno", "driver", "timeline" }

/* The system `dma_fence` was `fence` before Linux 4.10. */
const struct handler fence_handlers[] = {
	{ "*fence_signaled", on_signaled, FENCE_FIELDS },
	{ "*fence_wait_start", on_wait_start, FENCE_FIELDS },
	{ "*fence_wait_end", on_fence_wait_end, FENCE_FIELDS },
	{},
};
