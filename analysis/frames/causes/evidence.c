#include "analysis/frames/causes/evidence.h"

#include <inttypes.h>

#include "analysis/frames/causes/path.h"
#include "analysis/frames/causes/whereabouts.h"
#include "analysis/frames/causes/writer.h"

enum {
	MAX_CHAIN = 3 /* of threads that wait for each other */
};

static bool is_of(const struct step *step, const struct expense *expense)
{
	return !step->paced && step_cause(step) == expense->cause &&
	       payer_of(step) == expense->thread;
}

/* Where several threads share the expense, it is of the one that has most of it. */
static struct subject subject_of(GArray *path, const struct expense *expense)
{
	CLEANUP(tally_deinit) struct tally threads = { 0 };
	struct subject subject = { expense->cause, .steps = path_new(),
				   .usual_ns = expense->usual_ns };

	for (size_t i = 0; i < path->len; i++)
		if (is_of(step_at(path, i), expense))
			tally_add(&threads, step_at(path, i)->thread,
				  step_duration_ns(step_at(path, i)));
	subject.thread = tally_rank(&threads, 0).owner;
	for (size_t i = 0; i < path->len; i++) {
		const struct step *step = step_at(path, i);

		if (!is_of(step, expense) || step->thread != subject.thread)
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

static void say_unknown(struct writer *writer, const struct subject *subject)
{
	const struct coverage *has = &writer->timeline->has;

	blame(writer, "the trace does not tell");
	if (subject->longest && subject->longest->kind == STEP_SLOW_WAKE) {
		say_spent(writer, subject, "waited");
		say(writer, " for a CPU though its own was idle: that was slow to wake, or the "
			    "thread was moved or under a CPU quota");
		miss(writer, "power:cpu_idle");
		miss(writer, "sched:sched_migrate_task");
	} else if (subject->longest && subject->longest->kind == STEP_DISPLAY) {
		say(writer, "the frame was ready, and waited %.1f ms for the display",
		    in_ms(subject->ns));
		if (!conditions_known(writer->timeline->conditions, CPU_INTERRUPTIONS))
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
	static sayer *const sayers[CAUSE_COUNT] = {
		[CAUSE_CPU] = say_running,     [CAUSE_PREEMPTED] = say_preempted,
		[CAUSE_BLOCKED] = say_blocked, [CAUSE_IO] = say_disk,
		[CAUSE_GPU] = say_gpu,         [CAUSE_FENCE] = say_fence,
		[CAUSE_STOPPED] = say_stopped, [CAUSE_THROTTLED] = say_throttled,
		[CAUSE_MEMORY] = say_memory,   [CAUSE_INTERRUPTS] = say_interrupted,
		[CAUSE_UNKNOWN] = say_unknown,
	};

	writer->by = NULL;
	writer->advice = NULL;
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
	g_autofree char *growth = whereabouts_growth(writer->habits, subject->steps);

	if (slices) {
		say(writer, "in the slice %s", slices);
		end_line(writer);
	}
	if (functions) {
		say(writer, "in %s", functions);
		end_line(writer);
	}
	if (growth) {
		say(writer, "the call path that grew is %s", growth);
		end_line(writer);
	}
}

static void say_waiter(struct writer *writer, const struct subject *subject)
{
	const struct step *step = subject->longest;

	if (!step || !step->waiter || step->waiter == step->thread)
		return;
	say(writer,
	    step->polled ? "%s had nothing to do meanwhile, and went on when that ended"
			 : "%s waited for it",
	    label(step->waiter).text);
	end_line(writer);
}

/* Goes on to what the thread that ended a wait was doing in the meantime. */
static void say_chain(struct writer *writer, const struct subject *waiter, unsigned int depth)
{
	if (!writer->by || !waiter->longest || depth == MAX_CHAIN ||
	    (waiter->cause != CAUSE_BLOCKED && waiter->cause != CAUSE_FENCE))
		return;

	const struct step *wait = NULL;

	for (size_t i = 0; i < waiter->steps->len; i++) {
		const struct step *step = step_at(waiter->steps, i);

		if (step->span && waking_thread(step->span) == writer->by &&
		    (!wait || step_duration_ns(step) > step_duration_ns(wait)))
			wait = step;
	}
	wait = wait ?: waiter->longest;

	g_autoptr(GArray) path =
		path_of_thread(writer->habits, writer->by, wait->start_ns, wait->end_ns);
	g_autoptr(GArray) account = account_of(path);
	const struct expense *most = account_largest(account);

	if (!most || most->cause == CAUSE_UNKNOWN)
		return;

	CLEANUP(subject_deinit) struct subject subject = subject_of(path, most);

	say(writer, "meanwhile ");
	say_subject(writer, &subject);
	say_whereabouts(writer, &subject);
	say_chain(writer, &subject, depth + 1);
}

static void say_clock(struct writer *writer, const struct finding *finding)
{
	const struct slowdown *drop = &finding->slowdown;
	const char *unit = finding->expense->cause == CAUSE_GPU ? "GPU" : "CPU";

	say(writer, "the %s ran at %.0f MHz instead of %.0f MHz, which cost %.1f ms", unit,
	    drop->khz / 1000, drop->usual_khz / 1000, in_ms(drop->cost_ns));
	blame(writer, drop->cooling ? "the %s was slowed to cool it" : "the %s's clock was low",
	      unit);
	if (drop->cap_khz)
		say(writer, "; it was capped at %" PRIu64 " MHz", drop->cap_khz / 1000);
	if (drop->cooling)
		say(writer, "; the thermal device %s was at step %" PRIu64, drop->cooling->device,
		    drop->cooling->step);
	if (drop->cooling)
		writer->advice = "cool the device, or lighten its load";
}

static void say_theft(struct writer *writer, const struct theft *theft)
{
	say(writer, "a hypervisor took %.0f ms of CPU %u in the %.1f s around it",
	    in_ms(theft->stolen_ns), theft->cpu, in_ms(theft->end_ns - theft->start_ns) / 1000);
}

/* Says why the work went slowly, before the line that says how long it took. */
static void say_slowdown(struct writer *writer, const struct finding *finding,
			 const struct subject *subject)
{
	const struct slowdown *slowdown = &finding->slowdown;

	writer->advice = NULL;
	if (slowdown->cause == CAUSE_CLOCK) {
		say_clock(writer, finding);
	} else if (slowdown->cause == CAUSE_CORE) {
		say(writer, "%s ran on CPU %u, a little core, and frames on time had CPU %u",
		    label(subject->thread).text, slowdown->cpu, slowdown->usual_cpu);
		blame(writer, "%s ran on a little core", name_of_thread(subject->thread));
	} else {
		say_theft(writer, slowdown->theft);
		blame(writer, "a hypervisor took the CPU of %s", name_of_thread(subject->thread));
		writer->advice = "lighten the host's load, or give the guest CPUs of its own";
	}
	end_line(writer);
	g_ptr_array_insert(writer->lines, 0,
			   g_ptr_array_steal_index(writer->lines, writer->lines->len - 1));
}

static void say_deadline(struct writer *writer, const struct finding *finding)
{
	const struct thread *first = finding->stint.first;

	say(writer, "%s began %.1f ms before %s and needed %.1f",
	    first && first->tid == writer->why->thread.tid ? label(first).text : "the work",
	    in_ms(writer->why->had_ns), writer->habits->displayed ? "the vblank" : "it was due",
	    in_ms(writer->why->needed_ns));
}

/* Other causes that lost a good part of what the main one did. */
static void say_others(struct writer *writer, const struct finding *finding)
{
	const uint64_t main_ns =
		finding->kind == FINDING_GREW
			? account_excess_ns(finding->account, finding->expense->cause)
			: 0;

	for (enum frame_cause cause = 0; cause < CAUSE_UNKNOWN; cause++) {
		const struct expense *other = account_most_grown_of(finding->account, cause);

		if (!other || cause == finding->expense->cause ||
		    expense_excess_ns(other) < MAX(main_ns / 4, NS_PER_MS))
			continue;

		CLEANUP(subject_deinit) struct subject subject = subject_of(finding->path, other);

		say(writer, "also ");
		say_subject(writer, &subject);
	}
}

/* What the writer has last said becomes the verdict. */
static void conclude(struct writer *writer, GStringChunk *strings)
{
	struct frame_explanation *why = writer->why;

	why->by = keep_thread(writer->by, strings);
	why->culprit = g_string_chunk_insert_const(strings, writer->culprit->str);
	why->advice = writer->advice ?: cause_advice(why->cause);
}

static void say_expense(struct writer *writer, const struct finding *finding, GStringChunk *strings)
{
	CLEANUP(subject_deinit)
	struct subject subject = subject_of(finding->path, finding->expense);
	const struct gpu_job *job = subject.longest ? subject.longest->job : NULL;
	const struct slowdown *slowdown = &finding->slowdown;
	struct frame_explanation *why = writer->why;
	const bool is_tight = finding->kind == FINDING_NO_MARGIN;
	const bool has_deadline =
		why->needed_ns && finding->stint.first && subject.cause != CAUSE_UNKNOWN;

	why->cause = slowdown->cause;
	why->thread = keep_thread(job && job->submitter ? job->submitter : subject.thread, strings);
	if (is_tight && has_deadline) {
		say_deadline(writer, finding);
		say(writer, ": ");
	}
	say_subject(writer, &subject);
	if (is_tight && subject.cause != CAUSE_UNKNOWN) {
		blame(writer, "%s needs about all the time that it has",
		      name_of_thread(subject.thread));
		writer->advice = "have it start earlier, or do less for each frame";
	}
	if (slowdown->cause != subject.cause)
		say_slowdown(writer, finding, &subject);
	conclude(writer, strings);
	say_whereabouts(writer, &subject);
	say_waiter(writer, &subject);
	say_chain(writer, &subject, 0);
	say_others(writer, finding);
	if (why->cause == CAUSE_CPU && slowdown->theft &&
	    slowdown->theft->stolen_ns > expense_excess_ns(finding->expense) / 2) {
		say_theft(writer, slowdown->theft);
		say(writer, ", which may be part of that");
		end_line(writer);
	}
	if (!is_tight && has_deadline && why->needed_ns < 4 * writer->habits->period_ns) {
		say_deadline(writer, finding);
		end_line(writer);
	}
}

static void say_no_cause(struct writer *writer, const struct finding *finding)
{
	blame(writer, "the trace does not tell");
	if (finding->kind == FINDING_LOST) {
		say(writer, "events were lost here, perhaps frames too");
		writer->advice = "record with a larger --cpu-buffer or fewer events";
	} else if (finding->kind == FINDING_LATE_START) {
		say_deadline(writer, finding);
		say(writer,
		    "; it usually has %.1f, and the trace does not show why it was woken late",
		    in_ms(finding->usual_lead_ns));
		blame(writer, "%s was woken late", name_of_thread(finding->stint.first));
		miss(writer, "timer:hrtimer_expire_entry");
	} else {
		say(writer, "nothing that the frame waited for took much longer than usual, so the "
			    "program may have chosen to skip a turn");
	}
	end_line(writer);
}

static void sum_up(const struct finding *finding, struct frame_explanation *why)
{
	for (size_t i = 0; i < finding->account->len; i++) {
		const struct expense *expense = expense_at(finding->account, i);

		why->spent_ns[expense->cause] += expense->ns;
		why->usual_ns[expense->cause] += expense->usual_ns;
	}
	if (finding->expense) {
		why->spent_ns[finding->expense->cause] -= finding->slowdown.cost_ns;
		why->spent_ns[finding->slowdown.cause] += finding->slowdown.cost_ns;
	}
	why->needed_ns = finding->stint.end_ns - finding->stint.start_ns;
	why->had_ns = why->needed_ns ? finding->due_ns - finding->stint.start_ns : 0;
}

void evidence_write(struct habits *habits, const struct finding *finding,
		    struct frame_explanation *why, GStringChunk *strings)
{
	g_autoptr(GString) line = g_string_new(NULL), culprit = g_string_new(NULL);
	struct writer writer = { habits, habits->timeline,  why, g_ptr_array_new(),
				 line,   .culprit = culprit };

	sum_up(finding, why);
	if (finding->expense && finding->kind != FINDING_LOST) {
		say_expense(&writer, finding, strings);
	} else {
		why->cause = CAUSE_UNKNOWN;
		why->thread = keep_thread(finding->stint.first, strings);
		say_no_cause(&writer, finding);
		conclude(&writer, strings);
	}
	g_ptr_array_add(writer.lines, NULL);
	why->evidence = (char **)g_ptr_array_free(writer.lines, false);
}
