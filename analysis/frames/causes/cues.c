#include "analysis/frames/causes/cues.h"

#include "analysis/frames/causes/obstacles.h"

/* An interrupt reports most flips, and just before that it wakes the committer, which waits
 * uninterruptibly for the hardware. */
const struct thread *committer_of(const struct timeline *timeline, const struct cue *flip)
{
	struct tape *wakes = timeline->wakes;
	const struct thread *reporter =
		model_find_thread_at(timeline->model, flip->tid, flip->ts_ns);

	if (flip->tid && !flip->in_interrupt && reporter &&
	    !g_str_has_prefix(reporter->name, "irq/"))
		return reporter;
	for (size_t i = TAPE_FIRST_FROM(wakes, struct wake, ts_ns, flip->ts_ns + 1); i-- > 0;) {
		const struct wake *wake = TAPE_AT(wakes, struct wake, i);
		const struct state_span *sleep;

		if (flip->ts_ns - wake->ts_ns > LOOSELY_NEAR_NS)
			break;
		sleep = timeline_state_before(timeline, wake->thread, wake->ts_ns);
		if (wake->cpu == flip->cpu && sleep && sleep->state == THREAD_BLOCKED &&
		    !waking_thread(sleep))
			return wake->thread;
	}
	return NULL;
}

const struct cue *disk_cue(const struct timeline *timeline, const struct state_span *sleep,
			   const struct wake *wake)
{
	const struct thread *waker = waking_thread(sleep);
	bool uninterruptible = sleep->state == THREAD_BLOCKED || sleep->state == THREAD_IO_WAIT;
	struct tape *cues = timeline->cues[CUE_DISK];
	const struct named_site *site = site_of(timeline, sleep);

	if (site && site->whole && site_kind(site) == STEP_SLEEP)
		return NULL;
	if (wake) {
		uint64_t near_ns = uninterruptible ? LOOSELY_NEAR_NS : NEAR_NS;
		const struct cue *cue = timeline_cue(timeline, CUE_DISK, wake->cpu,
						     minus(wake->ts_ns, near_ns), wake->ts_ns);

		if (cue && (!waker || waker->tid == cue->tid) &&
		    (uninterruptible || thread_is_kernel(sleep->thread) ||
		     cue->request.issuer == sleep->thread->tid))
			return cue;
	}
	if (!uninterruptible || (waker && !thread_is_kernel(waker)))
		return NULL;
	/* A request may complete on one CPU and wake its thread from another. */
	for (size_t i = TAPE_FIRST_FROM(cues, struct cue, ts_ns, sleep->end_ns + 1); i-- > 0;) {
		const struct cue *cue = TAPE_PEEK(cues, struct cue, i);

		if (cue->ts_ns < sleep->start_ns)
			break;
		if (cue->request.issuer == sleep->thread->tid ||
		    sleep->end_ns - cue->ts_ns <= NEAR_NS)
			return TAPE_AT(cues, struct cue, i);
	}
	return NULL;
}

/* A flip wakes its committer first, and its reader after. */
const struct cue *flip_cue(struct habits *habits, const struct state_span *sleep,
			   const struct wake *wake)
{
	const struct thread *waker = waking_thread(sleep);
	uint64_t ahead_ns = sleep->state == THREAD_BLOCKED ? LOOSELY_NEAR_NS : 0;
	const struct cue *cue =
		timeline_cue(habits->timeline, CUE_FLIP, wake->cpu,
			     minus(wake->ts_ns, LOOSELY_NEAR_NS), wake->ts_ns + ahead_ns);

	if (cue && minus(wake->ts_ns, cue->ts_ns) > NEAR_NS &&
	    !habits_routine(habits, sleep->thread).reads_flips)
		return NULL;
	return cue && (!waker || (waker->tid == cue->tid && cue->ts_ns <= wake->ts_ns)) ? cue
											: NULL;
}

const struct cue *fence_cue(const struct timeline *timeline, const struct state_span *sleep,
			    const struct wake *wake)
{
	const struct cue *signal = timeline_cue(timeline, CUE_FENCE, wake->cpu,
						minus(wake->ts_ns, NEAR_NS), wake->ts_ns);

	if (!signal || signal->in_interrupt != sleep->woken_by_interrupt ||
	    (sleep->waker && sleep->waker->tid != signal->tid))
		return NULL;
	return signal;
}

const struct thread *woken_by_flip(const struct timeline *timeline, const struct cue *flip)
{
	struct tape *wakes = timeline->wakes, *spans = timeline_cpu_spans(timeline, flip->cpu);

	for (size_t i = TAPE_FIRST_FROM(wakes, struct wake, ts_ns, flip->ts_ns);
	     i < tape_length(wakes); i++) {
		const struct wake *wake = TAPE_AT(wakes, struct wake, i);

		if (wake->ts_ns - flip->ts_ns > LOOSELY_NEAR_NS)
			break;
		if (!thread_is_kernel(wake->thread))
			return wake->thread;
	}
	if (timeline->has.wakeups || !spans)
		return NULL;
	for (size_t i = TAPE_FIRST_FROM(spans, struct cpu_span, start_ns, flip->ts_ns);
	     i < tape_length(spans); i++) {
		const struct cpu_span *span = TAPE_AT(spans, struct cpu_span, i);

		if (span->start_ns - flip->ts_ns > LOOSELY_NEAR_NS)
			break;
		if (span->thread->tid && !thread_is_kernel(span->thread))
			return span->thread;
	}
	return NULL;
}
