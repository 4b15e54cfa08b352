/* Sentences about a thread that ran, or that the system kept from running. */
#include <inttypes.h>

#include "analysis/frames/causes/obstacles.h"
#include "analysis/frames/causes/writer.h"

enum {
	FIRST_NORMAL_PRIORITY = 100 /* the kernel's numbers fall as a priority rises */
};

void say_running(struct writer *writer, const struct subject *subject)
{
	say_spent(writer, subject, "ran for");
	blame(writer, "%s ran too long", name_of_thread(subject->thread));
}

/* Calls `visit` with each part of a step during which its CPU ran one thread. */
static void for_each_rival(const struct timeline *timeline, const struct subject *subject,
			   void (*visit)(const struct cpu_span *span, uint64_t ns, void *context),
			   void *context)
{
	for (size_t n = 0; n < subject->steps->len; n++) {
		const struct step *step = step_at(subject->steps, n);
		struct tape *spans = timeline_cpu_spans(timeline, step->cpu);

		for (size_t i = TAPE_FIRST_FROM(spans, struct cpu_span, end_ns, step->start_ns);
		     i < tape_length(spans); i++) {
			const struct cpu_span *span = TAPE_PEEK(spans, struct cpu_span, i);

			if (span->start_ns >= step->end_ns)
				break;
			if (span->thread->tid)
				visit(span,
				      overlap_ns(span->start_ns, span->end_ns, step->start_ns,
						 step->end_ns),
				      context);
		}
	}
}

static void add_rival(const struct cpu_span *span, uint64_t ns, void *rivals)
{
	tally_add(rivals, span->thread, ns);
}

struct longest_run {
	const struct thread *thread;
	uint64_t ns;
	int32_t priority;
};

static void find_longest_run(const struct cpu_span *span, uint64_t ns, void *context)
{
	struct longest_run *run = context;

	if (span->thread == run->thread && ns > run->ns)
		*run = (struct longest_run){ span->thread, ns, span->priority };
}

static void say_cpu(struct writer *writer, const struct subject *subject)
{
	for (size_t i = 0; i < subject->steps->len; i++) {
		if (step_at(subject->steps, i)->cpu != subject->longest->cpu) {
			say(writer, "a CPU");
			return;
		}
	}
	say(writer, "CPU %u", subject->longest->cpu);
}

void say_preempted(struct writer *writer, const struct subject *subject)
{
	CLEANUP(tally_deinit) struct tally rivals = { 0 };

	for_each_rival(writer->timeline, subject, add_rival, &rivals);
	say_spent(writer, subject, "waited");
	say(writer, " for ");
	say_cpu(writer, subject);
	blame(writer, "%s waited for a CPU", name_of_thread(subject->thread));
	if (rivals.total < subject->ns / 4)
		return;
	say(writer, ", which ran ");
	writer->by = say_rivals(writer, &rivals);
	blame(writer, "%s was preempted by %s", name_of_thread(subject->thread),
	      name_of_thread(writer->by));

	struct longest_run run = { .thread = writer->by };

	for_each_rival(writer->timeline, subject, find_longest_run, &run);
	if (run.priority < 0)
		say(writer, "; %s has deadline scheduling", label(run.thread).text);
	else if (run.priority < FIRST_NORMAL_PRIORITY)
		say(writer, "; %s has real-time priority %d", label(run.thread).text,
		    FIRST_NORMAL_PRIORITY - 1 - run.priority);
}

void say_throttled(struct writer *writer, const struct subject *subject)
{
	const struct throttling *throttling = throttling_of(writer->timeline, subject->longest);

	say_spent(writer, subject, "could have run for");
	say(writer, " while its CPU had nothing else to do");
	blame(writer, "%s ran out of its CPU quota", name_of_thread(subject->thread));
	if (!throttling) {
		say(writer, ", as under a CPU quota; the trace does not name the cgroup");
		miss(writer, "ringtap:cpu_times");
		return;
	}
	say(writer, ": the cgroup %s had used up its quota", throttling->cgroup);
	if (throttling->quota_us)
		say(writer, " of %g ms in %g ms", in_ms(throttling->quota_us * NS_PER_US),
		    in_ms(throttling->period_us * NS_PER_US));
	g_string_append_printf(writer->culprit, " in %s", throttling->cgroup);
}

void say_interrupted(struct writer *writer, const struct subject *subject)
{
	CLEANUP(tally_deinit) struct tally handlers = { 0 };
	const struct interruption *most = NULL;

	for (size_t i = 0; i < subject->steps->len; i++)
		tally_add(&handlers, step_at(subject->steps, i)->interruption->name,
			  step_duration_ns(step_at(subject->steps, i)));
	for (size_t i = 0; !most; i++)
		if (step_at(subject->steps, i)->interruption->name ==
		    tally_rank(&handlers, 0).owner)
			most = step_at(subject->steps, i)->interruption;
	if (most->kind == INTERRUPTION_ABSENCE) {
		say(writer,
		    "CPU %u took a %s's interrupt too late, which cost %s %.1f ms: a hypervisor or "
		    "firmware had the CPU, or interrupts were off",
		    most->cpu, most->name, label(subject->thread).text, in_ms(subject->ns));
		blame(writer, "the CPU was taken away");
		writer->advice = "look at the host's load, or for firmware that takes the CPU";
		return;
	}
	say_spent(writer, subject, "lost");
	say(writer, " of ");
	say_cpu(writer, subject);

	const char *kind = most->kind == INTERRUPTION_SOFT ? "soft interrupt" : "interrupt";

	say(writer, " to interrupts, %.1f ms of it to the %s %s",
	    in_ms(tally_rank(&handlers, 0).amount), kind, most->name);
	blame(writer, "%s lost its CPU to the %s %s", name_of_thread(subject->thread), kind,
	      most->name);
}

void say_stopped(struct writer *writer, const struct subject *subject)
{
	const struct stop *stop = stop_behind(writer->timeline, subject->longest->span);
	const bool is_frozen =
		stop ? stop->kind != STOP_SIGNAL : subject->longest->span->state != THREAD_STOPPED;
	const char *verb = is_frozen ? "frozen" : "stopped";

	say(writer, "%s was %s for %.1f ms", label(subject->thread).text, verb,
	    in_ms(step_duration_ns(subject->longest)));
	blame(writer, "%s was %s", name_of_thread(subject->thread), verb);
	if (stop && stop->kind == STOP_SIGNAL)
		say(writer, " by %s", stop->name);
	else if (stop)
		say(writer, " with the cgroup %s", stop->name);
	if (stop && stop->sender && stop->kind != STOP_THAW) {
		writer->by = stop->sender;
		say(writer, "%s %s", is_frozen ? ", by" : " from", label(writer->by).text);
		g_string_append_printf(writer->culprit, " by %s", name_of_thread(writer->by));
	} else if (waking_thread(subject->longest->span)) {
		say(writer, ", until %s let it go on", label(subject->longest->span->waker).text);
	}
	if (subject->steps->len > 1)
		say(writer, "; %u times in all, for %.1f ms", subject->steps->len,
		    in_ms(subject->ns));
	if (!stop && !is_frozen)
		miss(writer, "signal:signal_generate");
}

void say_memory(struct writer *writer, const struct subject *subject)
{
	CLEANUP(tally_deinit) struct tally activities = { 0 };
	struct share share;

	for (size_t i = 0; i < subject->steps->len; i++)
		tally_add(&activities, step_at(subject->steps, i)->activity,
			  step_duration_ns(step_at(subject->steps, i)));
	say(writer, "%s spent", label(subject->thread).text);
	for (size_t rank = 0; (share = tally_rank(&activities, rank)).amount > subject->ns / 10;
	     rank++)
		say(writer, "%s %.1f ms %s", rank ? " and" : "", in_ms(share.amount),
		    (const char *)share.owner);
	say_site(writer, subject);
	blame(writer, "%s was %s", name_of_thread(subject->thread),
	      (const char *)tally_rank(&activities, 0).owner);
}
