#include "analysis/frames/causes/evidence.h"

#include <inttypes.h>

#include "analysis/frames/causes/tally.h"
#include "analysis/frames/causes/whereabouts.h"
#include "analysis/model/sorted.h"
#include "common/util/units.h"

enum {
	MAX_CHAIN = 3, /* of threads that wait for each other */
	SHOWN_RIVALS = 2,
	MINOR_BITS = 20, /* of the kernel's dev_t */
};

/* The steps of one cause in the thread that has most of them. */
struct subject {
	enum frame_cause cause;
	const struct thread *thread;
	GArray *steps;
	const struct step *longest; /* NULL if there are no steps */
	uint64_t ns;
	uint64_t usual_ns; /* 0 where there is nothing to compare with */
};

struct writer {
	const struct habits *habits;
	const struct timeline *timeline;
	struct frame_explanation *why;
	GPtrArray *lines;
	GString *line;
	const struct thread *by; /* whom the last sentence blamed */
};

struct label {
	char text[96];
};

static struct label label(const struct thread *thread)
{
	struct label label = { "an unknown thread" };

	if (thread)
		snprintf(label.text, sizeof(label.text), "%s (%d)",
			 *thread->name ? thread->name : "thread", thread->tid);
	return label;
}

#define say(writer, ...) g_string_append_printf((writer)->line, __VA_ARGS__)

static void end_line(struct writer *writer)
{
	g_ptr_array_add(writer->lines, g_strdup(writer->line->str));
	g_string_truncate(writer->line, 0);
}

static void miss(struct writer *writer, const char *event)
{
	const char **missing = writer->why->missing;
	size_t i = 0;

	while (missing[i] && strcmp(missing[i], event) != 0)
		i++;
	if (i + 1 < ARRAY_SIZE(writer->why->missing))
		missing[i] = event;
}

static struct subject subject_of(GArray *path, enum frame_cause cause)
{
	CLEANUP(tally_deinit) struct tally threads = { 0 };
	struct subject subject = { .cause = cause,
				   .steps = g_array_new(false, false, sizeof(struct step)) };

	for (size_t i = 0; i < path->len; i++)
		if (step_cause(step_at(path, i)) == cause)
			tally_add(&threads, step_at(path, i)->thread,
				  step_duration_ns(step_at(path, i)));
	subject.thread = tally_rank(&threads, 0).owner;
	for (size_t i = 0; i < path->len; i++) {
		const struct step *step = step_at(path, i);

		if (step_cause(step) != cause || step->thread != subject.thread)
			continue;
		g_array_append_vals(subject.steps, step, 1);
		subject.ns += step_duration_ns(step);
		if (!subject.longest || step_duration_ns(step) > step_duration_ns(subject.longest))
			subject.longest = step;
	}
	return subject;
}

static void subject_deinit(struct subject *subject)
{
	g_array_unref(subject->steps);
}

static void say_time(struct writer *writer, const struct subject *subject)
{
	say(writer, "%.1f ms", in_ms(subject->ns));
	if (subject->usual_ns >= NS_PER_MS / 10)
		say(writer, " (usually %.1f)", in_ms(subject->usual_ns));
}

/* Names those with the greatest shares. Returns the first. */
static const struct thread *say_rivals(struct writer *writer, struct tally *rivals)
{
	for (size_t rank = 0; rank < SHOWN_RIVALS; rank++) {
		struct share share = tally_rank(rivals, rank);

		if (!share.amount || (rank && share.amount < rivals->total / 10))
			break;
		say(writer, "%s%s for %.1f ms", rank ? " and " : "", label(share.owner).text,
		    in_ms(share.amount));
	}
	return tally_rank(rivals, 0).owner;
}

static void say_running(struct writer *writer, const struct subject *subject)
{
	say(writer, "%s ran for ", label(subject->thread).text);
	say_time(writer, subject);
}

/* A woken thread can be moved, so the CPU that counts is the one on which it then ran. */
static uint32_t awaited_cpu(const struct timeline *timeline, const struct step *step)
{
	const struct state_span *next =
		timeline_state_before(timeline, step->thread, step->span->end_ns + 1);

	return step->span->state == THREAD_RUNNABLE && !step->span->waker && next ? next->cpu
										  : step->span->cpu;
}

static void say_preempted(struct writer *writer, const struct subject *subject)
{
	CLEANUP(tally_deinit) struct tally rivals = { 0 };
	const struct thread *realtime = NULL;
	uint64_t idle_ns = 0;

	for (size_t n = 0; n < subject->steps->len; n++) {
		const struct step *step = step_at(subject->steps, n);
		GArray *spans =
			timeline_cpu_spans(writer->timeline, awaited_cpu(writer->timeline, step));

		for (size_t i = spans ? FIRST_FROM(spans, struct cpu_span, end_ns, step->start_ns)
				      : 0;
		     spans && i < spans->len; i++) {
			const struct cpu_span *span = &g_array_index(spans, struct cpu_span, i);
			uint64_t ns = overlap_ns(span->start_ns, span->end_ns, step->start_ns,
						 step->end_ns);

			if (span->start_ns >= step->end_ns)
				break;
			if (span->thread->tid)
				tally_add(&rivals, span->thread, ns);
			else
				idle_ns += ns;
			if (span->priority < 100 && ns > step_duration_ns(subject->longest) / 2)
				realtime = span->thread;
		}
	}
	say(writer, "%s waited ", label(subject->thread).text);
	say_time(writer, subject);
	say(writer, " for CPU %u", awaited_cpu(writer->timeline, subject->longest));
	if (idle_ns > rivals.total) {
		say(writer, ", which was idle: it was slow to wake, or the thread was throttled");
	} else if (rivals.total) {
		say(writer, ", which ran ");
		writer->by = say_rivals(writer, &rivals);
		if (writer->by == realtime)
			say(writer, "; %s has real-time priority", label(realtime).text);
	}
}

static void say_blocked(struct writer *writer, const struct subject *subject)
{
	const struct step *step = subject->longest;
	const struct state_span *span = step->span;
	bool uninterruptible = span->state == THREAD_BLOCKED;
	bool by_thread = waking_thread(span);

	say(writer, "%s %s for ", label(subject->thread).text,
	    span->state == THREAD_STOPPED ? "was stopped"
	    : uninterruptible             ? "was blocked uninterruptibly"
	    : by_thread                   ? "was blocked"
					  : "slept");
	say_time(writer, subject);
	if (step->cue) {
		say(writer, " until a page flip");
	} else if (by_thread) {
		say(writer, " until %s woke it", label(span->waker).text);
		writer->by = span->waker;
	} else if (span->waker) {
		say(writer, " until a timer or another interrupt woke it");
	} else if (!writer->timeline->has.wakeups) {
		miss(writer, "sched:sched_waking");
	}
	if (uninterruptible && !writer->timeline->has.disk &&
	    (!by_thread || thread_is_kernel(span->waker)))
		miss(writer, "block:block_rq_complete");
}

static void say_disk(struct writer *writer, const struct subject *subject)
{
	const struct cue *cue = subject->longest->cue;

	say(writer, "%s waited ", label(subject->thread).text);
	say_time(writer, subject);
	say(writer, " for I/O");
	if (subject->steps->len > 1)
		say(writer, " in %u waits", subject->steps->len);
	if (!cue)
		return;
	say(writer, " on disk %u:%u", cue->request.device >> MINOR_BITS,
	    cue->request.device & ((1u << MINOR_BITS) - 1));

	uint64_t held_ns = 0;

	for (size_t i = 0; i < subject->steps->len; i++) {
		const struct step *step = step_at(subject->steps, i);

		if (step->cue)
			held_ns += overlap_ns(0, step->cue->request.issue_ns, step->start_ns,
					      step->end_ns);
	}
	if (held_ns > subject->ns / 2)
		say(writer, "; for %.1f ms of that, requests were queued or throttled",
		    in_ms(held_ns));
}

static const struct cue *signal_of(const struct timeline *timeline, const struct step *wait)
{
	GArray *cues = timeline->cues[CUE_FENCE];

	for (size_t i = FIRST_FROM(cues, struct cue, ts_ns, wait->start_ns); i < cues->len; i++) {
		const struct cue *cue = &g_array_index(cues, struct cue, i);

		if (cue->ts_ns > wait->end_ns)
			break;
		if (cue->fence.context == wait->fence->context &&
		    cue->fence.seqno == wait->fence->seqno)
			return cue;
	}
	return NULL;
}

static void say_fence(struct writer *writer, const struct subject *subject)
{
	const struct fence *fence = subject->longest->fence;
	const struct cue *signal = signal_of(writer->timeline, subject->longest);

	say(writer, "%s waited ", label(subject->thread).text);
	say_time(writer, subject);
	say(writer, " for fence %" PRIu64 ":%" PRIu64, fence->context, fence->seqno);
	if (*fence->driver && strcmp(fence->driver, "detached-driver") != 0)
		say(writer, " of %s", fence->driver);
	if (signal && signal->tid && !signal->in_interrupt) {
		writer->by =
			model_find_thread_at(writer->timeline->model, signal->tid, signal->ts_ns);
		say(writer, ", which %s signalled", label(writer->by).text);
	} else if (signal) {
		say(writer, ", which an interrupt signalled");
	}
}

static void tally_jobs_ahead(const struct timeline *timeline, const struct step *step,
			     struct tally *owners)
{
	GArray *jobs = timeline->jobs;

	for (size_t i = FIRST_FROM(jobs, struct gpu_job, end_ns, step->start_ns); i < jobs->len;
	     i++) {
		const struct gpu_job *other = &g_array_index(jobs, struct gpu_job, i);

		if (other->end_ns > step->job->end_ns)
			break;
		if (other != step->job && other->queue_index == step->job->queue_index)
			tally_add(owners, other->submitter,
				  overlap_ns(other->start_ns, other->end_ns, step->start_ns,
					     step->end_ns));
	}
}

static void say_gpu(struct writer *writer, const struct subject *subject)
{
	CLEANUP(tally_deinit) struct tally owners = { 0 };
	const struct gpu_job *job = subject->longest->job;
	uint64_t queued_ns = job->start_ns - job->submit_ns, run_ns = job->end_ns - job->start_ns;

	tally_jobs_ahead(writer->timeline,
			 &(struct step){ job->submit_ns, job->start_ns, .job = job }, &owners);
	say(writer, "GPU job %" PRIu64 ":%" PRIu64, job->context, job->seqno);
	if (job->submitter)
		say(writer, " of %s", label(job->submitter).text);
	if (subject->longest->kind == STEP_GPU_RUNNING) {
		say(writer, " ran for %.1f ms on %s, after %.1f ms in the queue", in_ms(run_ns),
		    job->queue, in_ms(queued_ns));
		return;
	}
	say(writer, " was queued for %.1f ms on %s", in_ms(queued_ns), job->queue);
	if (owners.total > queued_ns / 4) {
		say(writer, ", behind jobs of ");
		writer->by = say_rivals(writer, &owners);
	} else {
		say(writer, " with little ahead of it, as when a job depends on another");
	}
	say(writer, ", then ran for %.1f ms", in_ms(run_ns));
}

static void say_unknown(struct writer *writer, const struct subject *subject)
{
	const struct coverage *has = &writer->timeline->has;

	if (subject->longest && subject->longest->kind == STEP_DISPLAY) {
		say(writer, "the frame was ready, and waited %.1f ms for the display",
		    in_ms(subject->ns));
		miss(writer, "irq:irq_handler_entry");
	} else if (!has->switches) {
		say(writer, "the trace does not show what threads did");
	} else if (subject->thread) {
		say(writer,
		    "the trace does not show what %s did for %.1f ms, as happens near its start, "
		    "after a loss, or when --pid left the thread out",
		    label(subject->thread).text, in_ms(subject->ns));
	} else {
		say(writer, "the trace does not show which thread made this frame; --slice can");
		if (has->wakeups)
			miss(writer, "ftrace:print");
	}
	if (!has->switches)
		miss(writer, "sched:sched_switch");
	if (!has->wakeups)
		miss(writer, "sched:sched_waking");
	if (!has->fence_waits && !has->gpu_jobs)
		miss(writer, "dma_fence:dma_fence_wait_start");
}

static void say_subject(struct writer *writer, const struct subject *subject)
{
	static void (*const sayers[CAUSE_COUNT])(struct writer *, const struct subject *) = {
		[CAUSE_CPU] = say_running,     [CAUSE_PREEMPTED] = say_preempted,
		[CAUSE_BLOCKED] = say_blocked, [CAUSE_IO] = say_disk,
		[CAUSE_GPU] = say_gpu,         [CAUSE_FENCE] = say_fence,
		[CAUSE_UNKNOWN] = say_unknown,
	};

	writer->by = NULL;
	sayers[subject->longest ? subject->cause : CAUSE_UNKNOWN](writer, subject);
	end_line(writer);
}

static void say_whereabouts(struct writer *writer, const struct subject *subject)
{
	if (!subject->longest)
		return;

	g_autofree char *slices = whereabouts_slices(writer->timeline, subject->steps,
						     minus(subject->ns, subject->usual_ns) / 2);
	g_autofree char *functions = whereabouts_functions(writer->timeline, subject->steps);

	if (slices) {
		say(writer, "in the slice %s", slices);
		end_line(writer);
	}
	if (functions) {
		say(writer, "in %s", functions);
		end_line(writer);
	}
}

/* Goes on to what the thread that ended a wait was doing in the meantime. */
static void say_chain(struct writer *writer, const struct subject *waiter, unsigned int depth)
{
	if (!writer->by || !waiter->longest || depth == MAX_CHAIN ||
	    (waiter->cause != CAUSE_BLOCKED && waiter->cause != CAUSE_FENCE))
		return;

	const struct step *wait = waiter->longest;
	g_autoptr(GArray) path =
		path_of_thread(writer->habits, writer->by, wait->start_ns, wait->end_ns);
	uint64_t spent_ns[CAUSE_COUNT] = { 0 };
	enum frame_cause most = CAUSE_UNKNOWN;

	for (size_t i = 0; i < path->len; i++) {
		enum frame_cause cause = step_cause(step_at(path, i));

		spent_ns[cause] += step_duration_ns(step_at(path, i));
		if (spent_ns[cause] > spent_ns[most])
			most = cause;
	}
	if (most == CAUSE_UNKNOWN)
		return;

	CLEANUP(subject_deinit) struct subject subject = subject_of(path, most);

	say(writer, "meanwhile ");
	say_subject(writer, &subject);
	say_whereabouts(writer, &subject);
	say_chain(writer, &subject, depth + 1);
}

static void say_clock(struct writer *writer, const struct clock_drop *drop)
{
	say(writer, "the %s ran at %.0f MHz instead of %.0f MHz, which cost %.1f ms",
	    drop->of_gpu ? "GPU" : "CPU", drop->khz / 1000, drop->usual_khz / 1000,
	    in_ms(drop->cost_ns));
	end_line(writer);
}

/* Other causes that lost a good part of what the main one did. */
static void say_others(struct writer *writer, GArray *path, enum frame_cause told)
{
	const struct frame_explanation *why = writer->why;
	uint64_t main_ns = frame_excess_ns(why, why->cause);

	for (enum frame_cause cause = 0; cause < CAUSE_CLOCK; cause++) {
		uint64_t excess_ns = frame_excess_ns(why, cause);

		if (cause == told || excess_ns < MAX(main_ns / 4, NS_PER_MS))
			continue;

		CLEANUP(subject_deinit) struct subject subject = subject_of(path, cause);

		subject.usual_ns = why->usual_ns[cause];
		say(writer, "also ");
		say_subject(writer, &subject);
	}
}

static struct frame_thread keep_thread(const struct thread *thread, GStringChunk *strings)
{
	if (!thread)
		return (struct frame_thread){ .name = "" };
	return (struct frame_thread){ thread->tid,
				      g_string_chunk_insert_const(strings, thread->name) };
}

void evidence_write(const struct finding *finding, struct frame_explanation *why,
		    GStringChunk *strings)
{
	g_autoptr(GString) line = g_string_new(NULL);
	struct writer writer = { finding->habits, finding->habits->timeline, why, g_ptr_array_new(),
				 .line = line };
	enum frame_cause cause = why->cause;

	if (cause == CAUSE_CLOCK) {
		say_clock(&writer, &finding->clock);
		cause = finding->clock.of_gpu ? CAUSE_GPU : CAUSE_CPU;
	}

	CLEANUP(subject_deinit) struct subject subject = subject_of(finding->path, cause);
	const struct gpu_job *job = subject.longest ? subject.longest->job : NULL;

	subject.usual_ns = why->usual_ns[cause];
	why->thread = keep_thread(job && job->submitter ? job->submitter : subject.thread, strings);
	why->by = keep_thread(NULL, strings);
	if (finding->lost) {
		say(&writer, "events were lost here, perhaps frames too; record with a larger "
			     "--cpu-buffer or fewer events");
		end_line(&writer);
	} else {
		say_subject(&writer, &subject);
		why->by = keep_thread(writer.by, strings);
		say_whereabouts(&writer, &subject);
		say_chain(&writer, &subject, 0);
		say_others(&writer, finding->path, cause);
	}
	g_ptr_array_add(writer.lines, NULL);
	why->evidence = (char **)g_ptr_array_free(writer.lines, false);
}
