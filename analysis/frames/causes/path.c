#include "analysis/frames/causes/path.h"

#include "analysis/frames/causes/device_waits.h"
#include "analysis/model/sorted.h"
#include "common/util/units.h"

/*
 * How far a wake-up may be from the event that caused it. Hardware takes microseconds and an
 * emulator tens of them. More is allowed where something else makes chance unlikely: the sleep is
 * uninterruptible, or the event is the one that usually wakes the thread.
 */
#define NEAR_NS (150 * NS_PER_US)
#define LOOSELY_NEAR_NS (2 * NS_PER_MS)

#define CAUSES(a, b) (1u << (a) | 1u << (b))
#define GPU_CAUSES CAUSES(CAUSE_GPU, CAUSE_FENCE)
#define KERNEL_CAUSES (GPU_CAUSES | CAUSES(CAUSE_IO, CAUSE_PREEMPTED))

enum {
	MAX_DEPTH = 3 /* of helpers that work for helpers */
};

struct walk {
	const struct habits *habits;
	const struct timeline *timeline;
	GArray *path;
	uint64_t start_ns; /* where it stops */
	unsigned int depth;
	bool follow; /* move on to the stage of the pipeline that fed this one */
};

static void walk_back(const struct walk *walk, const struct thread *thread, uint64_t end_ns);

enum frame_cause step_cause(const struct step *step)
{
	static const enum frame_cause causes[] = {
		[STEP_RUNNING] = CAUSE_CPU,     [STEP_RUNNABLE] = CAUSE_PREEMPTED,
		[STEP_SLEEP] = CAUSE_BLOCKED,   [STEP_DISK] = CAUSE_IO,
		[STEP_FENCE] = CAUSE_FENCE,     [STEP_GPU_QUEUED] = CAUSE_GPU,
		[STEP_GPU_RUNNING] = CAUSE_GPU, [STEP_DISPLAY] = CAUSE_UNKNOWN,
		[STEP_UNSEEN] = CAUSE_UNKNOWN,
	};

	return causes[step->kind];
}

static bool woken_during(const struct timeline *timeline, const struct thread *thread,
			 const struct thread *waker, const struct interval *interval)
{
	const struct thread_history *history = timeline_thread(timeline, thread);

	if (!history)
		return false;
	for (size_t i = FIRST_FROM(history->states, struct state_span, end_ns, interval->start_ns);
	     i < history->states->len; i++) {
		const struct state_span *span =
			&g_array_index(history->states, struct state_span, i);

		if (span->end_ns > interval->end_ns)
			break;
		if (span->waker == waker && !span->woken_by_interrupt &&
		    span->state != THREAD_RUNNABLE)
			return true;
	}
	return false;
}

bool habits_usual_waker(const struct habits *habits, const struct thread *thread,
			const struct thread *waker)
{
	size_t count = 0;

	for (size_t i = 0; i < habits->on_time->len; i++)
		count += woken_during(habits->timeline, thread, waker,
				      &g_array_index(habits->on_time, struct interval, i));
	return count > habits->on_time->len / 2;
}

/*
 * The thread that committed a flip. An interrupt reports most flips, and just before that it wakes
 * the committer, which waits uninterruptibly for the hardware.
 */
static const struct thread *committer_of(const struct timeline *timeline, const struct cue *flip)
{
	GArray *wakes = timeline->wakes;
	const struct thread *reporter =
		model_find_thread_at(timeline->model, flip->tid, flip->ts_ns);

	if (flip->tid && !flip->in_interrupt && reporter &&
	    !g_str_has_prefix(reporter->name, "irq/"))
		return reporter;
	for (size_t i = FIRST_FROM(wakes, struct wake, ts_ns, flip->ts_ns + 1); i-- > 0;) {
		const struct wake *wake = &g_array_index(wakes, struct wake, i);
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

/* Adds `wait`, with those steps of `helper` in its place whose causes are in the mask `causes`. */
static void add_through(const struct walk *walk, struct step wait, const struct thread *helper,
			unsigned int causes)
{
	g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));
	struct walk inner = { walk->habits, walk->timeline, steps, wait.start_ns,
			      .depth = walk->depth + 1 };

	if (walk->depth < MAX_DEPTH)
		walk_back(&inner, helper, wait.end_ns);
	for (size_t i = 0; i < steps->len; i++) {
		const struct step *step = step_at(steps, i);

		if (!(causes >> step_cause(step) & 1))
			continue;
		path_add_from(walk->path, wait, step->end_ns);
		g_array_append_vals(walk->path, step, 1);
		wait.end_ns = step->start_ns;
	}
	path_add(walk->path, wait);
}

/* The disk request for which a thread slept, or NULL. */
static const struct cue *disk_cue(const struct timeline *timeline, const struct state_span *sleep,
				  const struct wake *wake)
{
	const struct thread *waker = waking_thread(sleep);
	bool uninterruptible = sleep->state == THREAD_BLOCKED || sleep->state == THREAD_IO_WAIT;
	GArray *cues = timeline->cues[CUE_DISK];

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
	for (size_t i = FIRST_FROM(cues, struct cue, ts_ns, sleep->end_ns + 1); i-- > 0;) {
		const struct cue *cue = &g_array_index(cues, struct cue, i);

		if (cue->ts_ns < sleep->start_ns)
			break;
		if (cue->request.issuer == sleep->thread->tid ||
		    sleep->end_ns - cue->ts_ns <= NEAR_NS)
			return cue;
	}
	return NULL;
}

/* Whether the thread wakes just after a flip in most frames on time. */
static bool reads_flips(const struct habits *habits, const struct thread *thread)
{
	GArray *wakes = timeline_thread(habits->timeline, thread)->wakes;
	size_t count = 0;

	for (size_t n = 0; n < habits->on_time->len; n++) {
		const struct interval *frame = &g_array_index(habits->on_time, struct interval, n);
		size_t last = FIRST_FROM(wakes, struct wake, ts_ns, frame->end_ns);
		bool found = false;

		for (size_t i = FIRST_FROM(wakes, struct wake, ts_ns, frame->start_ns);
		     i < last && !found; i++) {
			const struct wake *wake = &g_array_index(wakes, struct wake, i);

			found = timeline_cue(habits->timeline, CUE_FLIP, wake->cpu,
					     minus(wake->ts_ns, NEAR_NS), wake->ts_ns);
		}
		count += found;
	}
	return count > habits->on_time->len / 2;
}

/* The flip that ended a sleep, or NULL. It wakes its committer first, and its reader after. */
static const struct cue *flip_cue(const struct habits *habits, const struct state_span *sleep,
				  const struct wake *wake)
{
	const struct thread *waker = waking_thread(sleep);
	uint64_t ahead_ns = sleep->state == THREAD_BLOCKED ? LOOSELY_NEAR_NS : 0;
	const struct cue *cue =
		timeline_cue(habits->timeline, CUE_FLIP, wake->cpu,
			     minus(wake->ts_ns, LOOSELY_NEAR_NS), wake->ts_ns + ahead_ns);

	if (cue && minus(wake->ts_ns, cue->ts_ns) > NEAR_NS && !reads_flips(habits, sleep->thread))
		return NULL;
	return cue && (!waker || (waker->tid == cue->tid && cue->ts_ns <= wake->ts_ns)) ? cue
											: NULL;
}

static bool is_idle_worker(const struct state_span *span)
{
	return span->state == THREAD_SLEEPING && thread_is_kernel(span->thread);
}

/*
 * A queued flip can be held by its fence well before the program sleeps for it. The fence then set
 * the time of the flip, whatever the program did meanwhile. Returns since when, or `ts_ns`.
 */
static uint64_t held_since(const struct walk *walk, const struct thread *committer, uint64_t ts_ns)
{
	const struct state_span *span;

	for (uint64_t at_ns = ts_ns; thread_is_kernel(committer) && at_ns > walk->start_ns;
	     at_ns = span->start_ns) {
		span = timeline_state_before(walk->timeline, committer, at_ns);
		if (!span || span->end_ns < at_ns)
			break;

		struct step step = { span->start_ns, span->end_ns, .thread = committer };
		const struct fence_wait *wait = own_fence_wait(walk->timeline, &step);

		if (wait)
			return CLAMP(wait->start_ns, walk->start_ns, ts_ns);
		if (is_idle_worker(span))
			break;
	}
	return ts_ns;
}

static void add_flip_wait(const struct walk *walk, struct step step)
{
	const struct thread *committer = committer_of(walk->timeline, step.cue);
	uint64_t period_ns = walk->habits->period_ns;

	if (committer && committer != step.thread) {
		/* After the flip the committer is idle, or at work on something else. */
		path_add_from(walk->path, step, step.cue->ts_ns);
		step.end_ns = CLAMP(step.cue->ts_ns, step.start_ns, step.end_ns);
		step.start_ns = held_since(walk, committer, step.start_ns);
		add_through(walk, step, committer, KERNEL_CAUSES | 1u << CAUSE_CPU);
		return;
	}
	if (committer)
		step.kind = STEP_DISPLAY;
	if (committer && step_duration_ns(&step) <= period_ns + period_ns / 4)
		path_add(walk->path, step);
	else
		path_add_unexplained(walk->habits, walk->path, step, true);
}

/* Adds a sleep if the trace shows it to be for a fence, a disk or a flip. */
static bool add_device_wait(const struct walk *walk, struct step step)
{
	const struct state_span *sleep = step.span;
	const struct wake *wake = timeline_wake_of(walk->timeline, sleep);
	const struct fence_wait *wait = own_fence_wait(walk->timeline, &step);
	const struct cue *signal = NULL;

	if (wait && overlap_ns(wait->start_ns, wait->end_ns, step.start_ns, step.end_ns) >
			    step_duration_ns(&step) / 2) {
		step.kind = STEP_FENCE;
		step.fence = &wait->fence;
		path_add_fence(walk->habits, walk->path, step, MIN(wait->end_ns, sleep->end_ns));
		return true;
	}
	step.cue = disk_cue(walk->timeline, sleep, wake);
	if (step.cue || sleep->state == THREAD_IO_WAIT) {
		step.kind = STEP_DISK;
		path_add(walk->path, step);
		return true;
	}
	if (!wake)
		return false;
	step.cue = flip_cue(walk->habits, sleep, wake);
	if (step.cue) {
		add_flip_wait(walk, step);
		return true;
	}
	/* Polling a sync file leaves no wait event: only the signal, just before the wake-up. */
	signal = timeline_cue(walk->timeline, CUE_FENCE, wake->cpu, minus(wake->ts_ns, NEAR_NS),
			      wake->ts_ns);
	if (!signal || signal->in_interrupt != sleep->woken_by_interrupt ||
	    (sleep->waker && sleep->waker->tid != signal->tid))
		return false;
	step.kind = STEP_FENCE;
	step.fence = &signal->fence;
	path_add_fence(walk->habits, walk->path, step, signal->ts_ns);
	return true;
}

/* The thread whose work a sleeping one took over, or NULL if the sleep is its own affair. */
static const struct thread *previous_stage(const struct walk *walk, const struct step *step)
{
	const struct thread *waker = waking_thread(step->span);

	if (!walk->follow || !waker || step->span->end_ns != step->end_ns)
		return NULL;

	const struct state_span *then = timeline_state_before(walk->timeline, waker, step->end_ns);

	if (!then || then->state != THREAD_RUNNING || then->end_ns < step->end_ns)
		return NULL;
	if (is_idle_worker(step->span) || habits_usual_waker(walk->habits, step->thread, waker))
		return waker;
	return NULL;
}

/* Adds a sleep that no event explains, looking through its waker for a device behind it. */
static void add_sleep(const struct walk *walk, struct step step)
{
	const struct thread *waker = waking_thread(step.span);
	size_t before = walk->path->len;

	if (waker && !thread_is_kernel(waker)) {
		if (habits_usual_waker(walk->habits, step.thread, waker))
			add_through(walk, step, waker, GPU_CAUSES);
		else
			path_add(walk->path, step);
		return;
	}
	if (waker) {
		add_through(walk, step, waker, KERNEL_CAUSES);
		for (size_t i = before; i < walk->path->len; i++) {
			const struct step *added = step_at(walk->path, i);

			if (added->kind != STEP_SLEEP &&
			    step_duration_ns(added) > step_duration_ns(&step) / 10)
				return;
		}
		/* The kernel thread explains next to nothing of it. */
		g_array_set_size(walk->path, before);
	}
	path_add_unexplained(walk->habits, walk->path, step, false);
}

/* Who gave an idle worker its work: its waker, else by guess the presenter. Or NULL. */
static const struct thread *giver_of_work(const struct walk *walk, const struct step *step)
{
	const struct thread *giver = previous_stage(walk, step);
	const struct thread *presenter = walk->habits->presenter;

	if (!giver && walk->follow && presenter && presenter != step->thread &&
	    !thread_is_kernel(presenter))
		return presenter;
	return giver;
}

/* Returns the thread in which the path goes on, or else adds the sleep and returns NULL. */
static const struct thread *cross_sleep(const struct walk *walk, struct step step)
{
	const struct thread *next = is_idle_worker(step.span) ? giver_of_work(walk, &step) : NULL;

	if (next || add_device_wait(walk, step))
		return next;
	next = previous_stage(walk, &step);
	if (!next)
		add_sleep(walk, step);
	return next;
}

/* Who woke a kernel thread at `ts_ns`, when the trace has not shown it before. Or NULL. */
static const struct thread *first_waker(const struct walk *walk, const struct thread *thread,
					uint64_t ts_ns)
{
	const struct state_span *next = timeline_state_before(walk->timeline, thread, ts_ns + 1);
	const struct thread *waker = next && next->start_ns == ts_ns ? waking_thread(next) : NULL;

	if (!waker || next->state != THREAD_RUNNABLE || !thread_is_kernel(thread))
		return NULL;

	const struct state_span *then = timeline_state_before(walk->timeline, waker, ts_ns);

	return then && then->state == THREAD_RUNNING && then->end_ns >= ts_ns ? waker : NULL;
}

/* Adds steps from `end_ns` back to the start of the walk. */
static void walk_back(const struct walk *walk, const struct thread *thread, uint64_t end_ns)
{
	const uint64_t start_ns = walk->start_ns;

	while (end_ns > start_ns) {
		const struct state_span *span =
			timeline_state_before(walk->timeline, thread, end_ns);
		struct step step = { start_ns, end_ns, STEP_UNSEEN, .thread = thread };

		if (!span || span->end_ns < end_ns) {
			if (walk->follow && first_waker(walk, thread, end_ns)) {
				thread = first_waker(walk, thread, end_ns);
				continue;
			}
			step.start_ns = span ? MAX(span->end_ns, start_ns) : start_ns;
			path_add_unexplained(walk->habits, walk->path, step, walk->follow);
			end_ns = step.start_ns;
			continue;
		}
		step.start_ns = MAX(span->start_ns, start_ns);
		step.span = span;
		if (span->state == THREAD_RUNNING) {
			step.kind = STEP_RUNNING;
			g_array_append_val(walk->path, step);
		} else if (span->state == THREAD_RUNNABLE || span->state == THREAD_PREEMPTED) {
			step.kind = STEP_RUNNABLE;
			g_array_append_val(walk->path, step);
		} else {
			step.kind = STEP_SLEEP;

			const struct thread *next = cross_sleep(walk, step);

			if (next) {
				thread = next;
				continue;
			}
			/* What a helper did before it was last idle was for someone else. */
			if (walk->depth && is_idle_worker(span))
				return;
		}
		/* The wait for a flip may have reached further back than its sleep. */
		end_ns = step_at(walk->path, walk->path->len - 1)->start_ns;
	}
}

GArray *path_of_frame(const struct habits *habits, uint64_t start_ns, const struct frame_mark *end)
{
	const struct timeline *timeline = habits->timeline;
	GArray *path = g_array_new(false, false, sizeof(struct step));
	struct walk walk = { habits, timeline, path, start_ns, .follow = habits->pipelined };
	const struct thread *thread =
		model_find_thread_at(timeline->model, end->tid, end->event_ns);

	if (habits->displayed) {
		struct cue flip = { end->event_ns, end->cpu, end->tid,
				    .in_interrupt = end->in_interrupt };

		thread = committer_of(timeline, &flip);
		if (!thread)
			thread = habits->presenter;
	}
	path_add_from(path,
		      (struct step){ end->event_ns, end->ts_ns, STEP_DISPLAY, .thread = thread },
		      start_ns);
	walk_back(&walk, thread, MIN(end->event_ns, end->ts_ns));
	return path;
}

GArray *path_of_thread(const struct habits *habits, const struct thread *thread, uint64_t start_ns,
		       uint64_t end_ns)
{
	GArray *path = g_array_new(false, false, sizeof(struct step));

	walk_back(&(struct walk){ habits, habits->timeline, path, .start_ns = start_ns }, thread,
		  end_ns);
	return path;
}
