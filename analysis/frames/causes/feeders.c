#include "analysis/frames/causes/feeders.h"

static uint64_t length_ns(const struct state_span *span)
{
	return span->end_ns - span->start_ns;
}

/* Since when, from `limit_ns` on, the thread has only slept and looked about. */
static uint64_t idle_since(const struct habits *habits, const struct state_span *sleep,
			   uint64_t limit_ns)
{
	uint64_t since_ns = sleep->start_ns, busy_ns = 0;

	for (const struct state_span *span = sleep; span && since_ns > limit_ns;
	     span = timeline_previous(habits->timeline, span)) {
		if (span->state == THREAD_SLEEPING) {
			since_ns = span->start_ns;
			busy_ns = 0;
		} else if ((busy_ns += length_ns(span)) > habits->period_ns / 4) {
			break;
		}
	}
	return MAX(since_ns, limit_ns);
}

/* Since when, from `limit_ns` on, a thread that is in `span` has not come to rest. */
static uint64_t busy_since(const struct timeline *timeline, const struct state_span *span,
			   uint64_t limit_ns)
{
	uint64_t since_ns = span->end_ns;

	for (; span && span->state != THREAD_SLEEPING && since_ns > limit_ns;
	     span = timeline_previous(timeline, span))
		since_ns = span->start_ns;
	return MAX(since_ns, limit_ns);
}

/* The longest uninterruptible sleep of a sibling that ended within `within`, or NULL. */
static const struct state_span *stalled_sibling(const struct timeline *timeline,
						const struct thread *thread, struct interval within)
{
	const GPtrArray *siblings = timeline_siblings(timeline, thread);
	const struct state_span *best = NULL;

	for (size_t n = 0; siblings && n < siblings->len; n++) {
		struct tape *states = ((const struct thread_history *)siblings->pdata[n])->states;
		const size_t last =
			TAPE_FIRST_FROM(states, struct state_span, end_ns, within.end_ns + 1);

		for (size_t i = TAPE_FIRST_FROM(states, struct state_span, end_ns, within.start_ns);
		     i < last; i++) {
			const struct state_span *span = TAPE_AT(states, struct state_span, i);

			if ((span->state == THREAD_BLOCKED || span->state == THREAD_IO_WAIT) &&
			    span->thread != thread && (!best || length_ns(span) > length_ns(best)))
				best = span;
		}
	}
	return best;
}

struct feeder feeder_of(const struct habits *habits, const struct step *sleep, uint64_t start_ns)
{
	const struct timeline *timeline = habits->timeline;
	const struct thread *waker = waking_thread(sleep->span);
	const uint64_t long_ago_ns = minus(sleep->end_ns, 2 * habits->period_ns);
	const struct state_span *stall;

	if (sleep->span->state != THREAD_SLEEPING || thread_is_kernel(sleep->thread))
		return (struct feeder){ 0 };
	if (waker) {
		stall = timeline_state_before(timeline, waker, sleep->end_ns);
		if (!stall || waker->process != sleep->thread->process)
			return (struct feeder){ 0 };

		const uint64_t since_ns =
			idle_since(habits, sleep->span, busy_since(timeline, stall, start_ns));

		return (struct feeder){ since_ns < sleep->start_ns ? waker : NULL, since_ns };
	}
	if (long_ago_ns < start_ns || idle_since(habits, sleep->span, long_ago_ns) > long_ago_ns)
		return (struct feeder){ 0 };

	/* Only the times link the two. A thread that slept once did not poll: it just overslept. */
	stall = stalled_sibling(
		timeline, sleep->thread,
		(struct interval){ MAX(sleep->start_ns, long_ago_ns), sleep->end_ns });
	if (!stall || length_ns(stall) < habits->period_ns)
		return (struct feeder){ 0 };

	const uint64_t since_ns =
		idle_since(habits, sleep->span, busy_since(timeline, stall, start_ns));

	return (struct feeder){ since_ns <= long_ago_ns && since_ns < sleep->start_ns
					? stall->thread
					: NULL,
				since_ns };
}
