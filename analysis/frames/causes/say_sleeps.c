/* Sentences about a thread that slept, and about what ended each sleep. */
#include "analysis/frames/causes/obstacles.h"
#include "analysis/frames/causes/whereabouts.h"
#include "analysis/frames/causes/writer.h"

enum {
	LISTED_SLEEPS = 3,
	SHOWN_WAKERS = 3,
	SHOWN_FUNCTIONS = 3,
};

/* Every sleep passes through these, or records its stack through them. */
static bool is_plumbing(const char *function)
{
	static const char *const parts[] = { "trace", "schedule", "wait_for_com",
					     "__wait_for_common" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(function, parts[i]))
			return true;
	return false;
}

void say_site(struct writer *writer, const struct subject *subject)
{
	const struct state_span *sleep = subject->longest->span;
	const struct named_site *site = sleep ? site_of(writer->timeline, sleep) : NULL;
	g_auto(GStrv) functions = g_strsplit(site ? site->functions : "", " ", 0);
	size_t shown = 0;

	for (char **function = functions; *function && shown < SHOWN_FUNCTIONS; function++)
		if (**function && (!site || !site->whole || shown || !is_plumbing(*function)))
			say(writer, "%s%s",
			    shown++                   ? " < "
			    : subject->steps->len > 1 ? "; the longest in the kernel's "
						      : "; in the kernel's ",
			    *function);
	if (!site && sleep && (sleep->state == THREAD_BLOCKED || sleep->state == THREAD_IO_WAIT))
		miss(writer, "ftrace:kernel_stack");
}

/* NULL where the trace has no wake-up; the sleeper itself stands for an interrupt. */
static const struct thread *ender_of(const struct step *step)
{
	return waking_thread(step->span) ?: step->span->waker ? step->thread : NULL;
}

static void say_until(struct writer *writer, const struct subject *subject,
		      const struct thread *ender)
{
	if (ender == subject->thread)
		say(writer, " until a timer or another interrupt woke it");
	else if (ender)
		say(writer, " until %s woke it", label(ender).text);
}

/* "12.0 and 11.9 ms", oldest first. */
static void say_lengths(struct writer *writer, const struct subject *subject, struct share share)
{
	g_autoptr(GArray) lengths = NEW_ARRAY(uint64_t);
	const struct state_span *previous = NULL;

	for (size_t i = subject->steps->len; i-- > 0;) {
		const struct step *step = step_at(subject->steps, i);

		if (ender_of(step) != share.owner)
			continue;
		if (TAKE_VALUE(previous, step->span) != step->span)
			g_array_append_val(lengths, (uint64_t){ 0 });
		g_array_index(lengths, uint64_t, lengths->len - 1) += step_duration_ns(step);
	}
	if (lengths->len > LISTED_SLEEPS) {
		say(writer, "%.1f ms in %u sleeps, each", in_ms(share.amount), lengths->len);
		return;
	}
	for (size_t i = 0; i < lengths->len; i++)
		say(writer, "%s%.1f",
		    !i                     ? ""
		    : i + 1 < lengths->len ? ", "
					   : " and ",
		    in_ms(g_array_index(lengths, uint64_t, i)));
	say(writer, " ms");
}

static const struct binder_call *call_before(const struct timeline *timeline,
					     const struct state_span *sleep)
{
	struct tape *calls = conditions_of(timeline->conditions, THREAD_CALLS, sleep->thread->tid);
	const size_t after = TAPE_FIRST_FROM(calls, struct binder_call, ts_ns, sleep->start_ns + 1);
	const struct binder_call *call =
		after ? TAPE_AT(calls, struct binder_call, after - 1) : NULL;
	const struct thread *waker = waking_thread(sleep);

	if (!call || sleep->state != THREAD_SLEEPING)
		return NULL;
	for (const struct state_span *span = timeline_previous(timeline, sleep);
	     span && span->start_ns > call->ts_ns; span = timeline_previous(timeline, span))
		if (span->state == THREAD_SLEEPING)
			return NULL;
	return (waker && thread_pid(waker) == call->server_pid) ||
			       sleep->start_ns - call->ts_ns < NEAR_NS
		       ? call
		       : NULL;
}

/* ART says "monitor contention with owner NAME (TID) at ...", or "... (owner tid: TID)". */
static int32_t owner_in(const char *slice)
{
	const char *tid = strstr(slice, "(owner tid: ") ?: strstr(slice, " (");

	for (; tid; tid = strstr(tid + 1, " (")) {
		char *end;
		const char *digits = tid + strcspn(tid, "0123456789)");
		const long number = strtol(digits, &end, 10);

		if (*end == ')' && number > 0 && number <= INT32_MAX)
			return (int32_t)number;
	}
	return 0;
}

static bool awaits_collector(const struct timeline *timeline, const struct step *step)
{
	const struct thread *waker = waking_thread(step->span);

	return whereabouts_slice_named(timeline, step->thread, step, "*WaitForGcToComplete*") ||
	       whereabouts_slice_named(timeline, step->thread, step, "GC: Wait For Completion*") ||
	       whereabouts_slice_named(timeline, step->thread, step, "* GC") ||
	       (waker && waker->process == step->thread->process &&
		whereabouts_slice_named(timeline, waker, step, "* GC"));
}

/* What Android's own marks say of the longest sleep. */
static void say_purpose(struct writer *writer, const struct subject *subject)
{
	const struct timeline *timeline = writer->timeline;
	const struct step *step = subject->longest;
	const char *name = name_of_thread(subject->thread);
	const char *which = subject->steps->len > 1 ? "; the longest was" : "; that was";
	const struct binder_call *call = call_before(timeline, step->span);
	const struct named_span *contention =
		whereabouts_slice_named(timeline, step->thread, step, "*r contention with owner *")
			?: whereabouts_slice_named(timeline, step->thread, step,
						   "Lock contention on *");
	const int32_t owner = contention ? owner_in(timeline_slice_name(timeline, contention)) : 0;

	if (owner) {
		writer->by = model_add_thread_at(timeline->model, owner, step->end_ns);
		say(writer, "%s for a lock that %s held", which, label(writer->by).text);
		blame(writer, "%s waited for a lock that %s held", name,
		      name_of_thread(writer->by));
		writer->advice = "hold that lock for less long, or do not take it while drawing";
	} else if (awaits_collector(timeline, step)) {
		say(writer, "%s for garbage collection", which);
		blame(writer, "%s waited for garbage collection", name);
		writer->advice = "allocate less while drawing";
	} else if (call) {
		const struct thread *server =
			model_add_thread_at(timeline->model, call->server_pid, step->end_ns);

		say(writer, "%s for the reply to binder call %u of %s", which, call->code,
		    label(server).text);
		blame(writer, "%s waited for a binder call to %s", name, name_of_thread(server));
		writer->advice = "make that call on another thread, or keep its result";
	}
}

void say_blocked(struct writer *writer, const struct subject *subject)
{
	CLEANUP(tally_deinit) struct tally enders = { 0 };
	const struct step *longest = subject->longest;
	const bool uninterruptible = longest->span->state != THREAD_SLEEPING;
	const char *name = name_of_thread(subject->thread);
	struct share share;

	for (size_t i = 0; i < subject->steps->len; i++)
		tally_add(&enders, ender_of(step_at(subject->steps, i)),
			  step_duration_ns(step_at(subject->steps, i)));
	share = tally_rank(&enders, 0);
	writer->by = share.owner == subject->thread ? NULL : share.owner;
	say(writer, "%s %s for ", label(subject->thread).text,
	    uninterruptible && subject->steps->len == 1 ? "was blocked uninterruptibly"
	    : writer->by || uninterruptible             ? "was blocked"
							: "slept");
	for (size_t rank = 0;
	     rank < SHOWN_WAKERS && (share = tally_rank(&enders, rank)).amount > subject->ns / 20;
	     rank++) {
		say(writer, "%s", rank ? ", and for " : "");
		say_lengths(writer, subject, share);
		say_until(writer, subject, share.owner);
	}
	if (writer->by)
		blame(writer, "%s waited for %s", name, name_of_thread(writer->by));
	else
		blame(writer, uninterruptible ? "%s was blocked in the kernel" : "%s slept", name);
	if (!writer->by && !uninterruptible && tally_rank(&enders, 0).owner)
		writer->advice = "look for a sleep, a timeout or a poll on that thread";
	say_site(writer, subject);
	say_purpose(writer, subject);
	if (!writer->timeline->has.wakeups)
		miss(writer, "sched:sched_waking");
	if (uninterruptible && !writer->timeline->has.disk &&
	    (!writer->by || thread_is_kernel(writer->by)))
		miss(writer, "block:block_rq_complete");
}
