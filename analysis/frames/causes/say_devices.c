/* Sentences about waits for a disk, a fence or the GPU. */
#include <inttypes.h>

#include "analysis/frames/causes/writer.h"

enum {
	MINOR_BITS = 20 /* of the kernel's dev_t */
};

static bool is_one_disk(const struct subject *subject)
{
	const struct cue *first = subject->longest->cue;

	for (size_t i = 0; first && i < subject->steps->len; i++) {
		const struct cue *cue = step_at(subject->steps, i)->cue;

		if (cue && cue->request.device != first->request.device)
			return false;
	}
	return first;
}

void say_disk(struct writer *writer, const struct subject *subject)
{
	const struct cue *cue = subject->longest->cue;
	uint64_t held_ns = 0;

	say_spent(writer, subject, "waited");
	say(writer, " for I/O");
	blame(writer, "%s waited for I/O", name_of_thread(subject->thread));
	if (subject->steps->len > 1)
		say(writer, " in %u waits", subject->steps->len);
	if (is_one_disk(subject))
		say(writer, " on disk %u:%u", cue->request.device >> MINOR_BITS,
		    cue->request.device & ((1u << MINOR_BITS) - 1));
	for (size_t i = 0; i < subject->steps->len; i++) {
		const struct step *step = step_at(subject->steps, i);

		if (step->cue)
			held_ns += overlap_ns(0, step->cue->request.issue_ns, step->start_ns,
					      step->end_ns);
	}
	if (held_ns > subject->ns / 2)
		say(writer, "; for %.1f ms of that, requests were queued or throttled",
		    in_ms(held_ns));
	say_site(writer, subject);
}

static const struct cue *signal_of(const struct timeline *timeline, const struct step *wait)
{
	struct tape *cues = timeline->cues[CUE_FENCE];

	for (size_t i = TAPE_FIRST_FROM(cues, struct cue, ts_ns, wait->start_ns);
	     i < tape_length(cues); i++) {
		const struct cue *cue = TAPE_PEEK(cues, struct cue, i);

		if (cue->ts_ns > wait->end_ns)
			break;
		if (cue->fence.context == wait->fence->context &&
		    cue->fence.seqno == wait->fence->seqno)
			return TAPE_AT(cues, struct cue, i);
	}
	return NULL;
}

void say_fence(struct writer *writer, const struct subject *subject)
{
	const struct fence *fence = subject->longest->fence;
	const struct cue *signal = signal_of(writer->timeline, subject->longest);

	say_spent(writer, subject, "waited");
	if (subject->ns - step_duration_ns(subject->longest) >= NS_PER_MS / 10)
		say(writer, " for fences, %.1f ms of it",
		    in_ms(step_duration_ns(subject->longest)));
	blame(writer, "%s waited for a fence", name_of_thread(subject->thread));
	say(writer, " for fence %" PRIu64 ":%" PRIu64, fence->context, fence->seqno);
	if (*fence->driver && strcmp(fence->driver, "detached-driver") != 0)
		say(writer, " of %s", fence->driver);
	if (signal && signal->tid && !signal->in_interrupt) {
		writer->by =
			model_find_thread_at(writer->timeline->model, signal->tid, signal->ts_ns);
		say(writer, ", which %s signalled", label(writer->by).text);
		g_string_append_printf(writer->culprit, " of %s", name_of_thread(writer->by));
	} else if (signal) {
		say(writer, ", which an interrupt signalled");
	}
}

static void tally_jobs_ahead(const struct timeline *timeline, const struct step *step,
			     struct tally *owners)
{
	struct tape *jobs = timeline->jobs;

	for (size_t i = TAPE_FIRST_FROM(jobs, struct gpu_job, end_ns, step->start_ns);
	     i < tape_length(jobs); i++) {
		const struct gpu_job *other = TAPE_PEEK(jobs, struct gpu_job, i);

		if (other->end_ns > step->job->end_ns)
			break;
		if (other != step->job && other->queue_index == step->job->queue_index)
			tally_add(owners, other->submitter,
				  overlap_ns(other->start_ns, other->end_ns, step->start_ns,
					     step->end_ns));
	}
}

void say_gpu(struct writer *writer, const struct subject *subject)
{
	CLEANUP(tally_deinit) struct tally owners = { 0 };
	const struct gpu_job *job = subject->longest->job;
	uint64_t queued_ns = job->start_ns - job->submit_ns, run_ns = job->end_ns - job->start_ns;

	tally_jobs_ahead(writer->timeline,
			 &(struct step){ job->submit_ns, job->start_ns, .job = job }, &owners);
	say(writer, "GPU job %" PRIu64 ":%" PRIu64, job->context, job->seqno);
	if (job->submitter)
		say(writer, " of %s", label(job->submitter).text);
	blame(writer, "a GPU job of %s %s", name_of_thread(job->submitter),
	      subject->longest->kind == STEP_GPU_RUNNING ? "ran too long" : "was queued");
	if (subject->longest->kind == STEP_GPU_RUNNING) {
		say(writer, " ran for %.1f ms on %s, after %.1f ms in the queue", in_ms(run_ns),
		    job->queue, in_ms(queued_ns));
		return;
	}
	say(writer, " was queued for %.1f ms on %s", in_ms(queued_ns), job->queue);
	if (owners.total > queued_ns / 4) {
		say(writer, ", behind jobs of ");
		writer->by = say_rivals(writer, &owners);
		if (writer->by != job->submitter) {
			g_string_append_printf(writer->culprit, " behind those of %s",
					       name_of_thread(writer->by));
			writer->advice = "lower the other program's GPU load or priority";
		}
	} else {
		say(writer, " with little ahead of it, as when a job depends on another");
	}
	say(writer, ", then ran for %.1f ms", in_ms(run_ns));
}
