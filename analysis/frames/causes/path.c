#include "analysis/frames/causes/path.h"

#include "analysis/frames/causes/cues.h"
#include "analysis/frames/causes/device_waits.h"
#include "analysis/frames/causes/feeders.h"
#include "analysis/frames/causes/obstacles.h"

#define CAUSES(a, b) (1u << (a) | 1u << (b))
#define GPU_CAUSES CAUSES(CAUSE_GPU, CAUSE_FENCE)
/* What the system does to a thread is the cause, whoever waits for that thread. */
#define SYSTEM_CAUSES                                                                              \
	(CAUSES(CAUSE_IO, CAUSE_PREEMPTED) | CAUSES(CAUSE_STOPPED, CAUSE_THROTTLED) |              \
	 CAUSES(CAUSE_MEMORY, CAUSE_INTERRUPTS))

enum {
	MAX_DEPTH = 3 /* of helpers that work for helpers */
};

struct walk {
	struct habits *habits;
	const struct timeline *timeline;
	GArray *path;
	uint64_t start_ns; /* where it stops */
	unsigned int depth;
	bool follow;                 /* move on to the stage of the pipeline that fed this one */
	const struct thread *helper; /* a thread that is known to be such a stage, or NULL */
};

static const struct thread *walk_back(const struct walk *walk, const struct thread *thread,
				      uint64_t end_ns);

/*
 * Adds `wait`, with those steps of `helper` in its place whose causes are in the mask `causes`.
 * Adds nothing, and returns false, unless they take `least_ns`.
 */
static bool add_through(const struct walk *walk, struct step wait, const struct thread *helper,
			unsigned int causes, uint64_t least_ns)
{
	g_autoptr(GArray) steps = path_new();
	struct walk inner = { walk->habits, walk->timeline, steps, wait.start_ns,
			      .depth = walk->depth + 1 };
	const size_t before = walk->path->len;
	uint64_t taken_ns = 0;

	if (walk->depth < MAX_DEPTH)
		walk_back(&inner, helper, wait.end_ns);
	for (size_t i = 0; i < steps->len; i++) {
		struct step step = *step_at(steps, i);

		if (!(causes >> step_cause(&step) & 1))
			continue;
		if (!step.waiter && wait.kind != STEP_DISPLAY) {
			step.waiter = wait.thread;
			step.polled = wait.polled;
		}
		path_add_from(walk->path, wait, step.end_ns);
		path_add(walk->path, step);
		taken_ns += step_duration_ns(&step);
		wait.end_ns = step.start_ns;
	}
	path_add(walk->path, wait);
	if (taken_ns < least_ns)
		g_array_set_size(walk->path, before);
	return taken_ns >= least_ns;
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

	step.kind = STEP_DISPLAY;
	if (committer && committer != step.thread) {
		/* After the flip the committer is idle, or at work on something else. */
		path_add_from(walk->path, step, step.cue->ts_ns);
		step.end_ns = CLAMP(step.cue->ts_ns, step.start_ns, step.end_ns);
		step.start_ns = held_since(walk, committer, step.start_ns);
		add_through(walk, step, committer, SYSTEM_CAUSES | GPU_CAUSES | 1u << CAUSE_CPU, 0);
	} else if (committer && step_duration_ns(&step) <= period_ns + period_ns / 4) {
		path_add(walk->path, step);
	} else {
		path_add_unexplained(walk->habits, walk->path, step, true);
	}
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
	if (step.cue || sleep->state == THREAD_IO_WAIT ||
	    site_kind(site_of(walk->timeline, sleep)) == STEP_DISK) {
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
	signal = fence_cue(walk->timeline, sleep, wake);
	if (!signal)
		return false;
	step.kind = STEP_FENCE;
	step.fence = &signal->fence;
	path_add_fence(walk->habits, walk->path, step, signal->ts_ns);
	return true;
}

/*
 * A display's server sleeps until a client has something to show. A busy one, such as Xorg, may
 * never do so in a frame on time, but its client then runs in each.
 */
static bool serves(const struct walk *walk, const struct thread *server,
		   const struct thread *client)
{
	const struct routine routine = habits_routine(walk->habits, server);

	if (client->process == server->process || thread_is_kernel(client))
		return false;
	return (routine.reads_flips && routine.takes_turns) ||
	       (walk->habits->displayed && server == walk->habits->drawer &&
		habits_routine(walk->habits, client).running_ns);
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
	if (is_idle_worker(step->span) || waker == walk->helper ||
	    habits_usual_waker(walk->habits, step->thread, waker))
		return waker;
	if (step->span->state == THREAD_SLEEPING && serves(walk, step->thread, waker))
		return waker;
	return NULL;
}

/* Adds a sleep, and the polling before it, if a thread that feeds this one was held up. */
static bool add_starved(const struct walk *walk, struct step step)
{
	const struct feeder feeder = feeder_of(walk->habits, &step, walk->start_ns);

	if (!feeder.thread)
		return false;
	step.start_ns = feeder.since_ns;
	step.polled = feeder.thread != waking_thread(step.span);
	return add_through(walk, step, feeder.thread, SYSTEM_CAUSES, step_duration_ns(&step) / 2);
}

/* Adds a sleep that no event explains, looking through its waker for what held that up. */
static void add_sleep(const struct walk *walk, struct step step)
{
	const struct thread *waker = waking_thread(step.span);
	const uint64_t length_ns = step_duration_ns(&step);
	const bool usual = waker && habits_usual_waker(walk->habits, step.thread, waker);

	if (add_starved(walk, step))
		return;
	if (waker && !thread_is_kernel(waker)) {
		if (add_through(walk, step, waker, SYSTEM_CAUSES | (usual ? GPU_CAUSES : 0),
				length_ns / 2))
			return;
		/* The path could not follow it, so the trace shows it as no more than a clock. */
		if (usual && walk->follow && step.span->state == THREAD_SLEEPING)
			step.kind = STEP_TIMER;
		if (usual)
			add_through(walk, step, waker, GPU_CAUSES, 0);
		else
			path_add(walk->path, step);
		return;
	}
	if (waker && add_through(walk, step, waker, SYSTEM_CAUSES | GPU_CAUSES, length_ns / 4))
		return;
	if (step.span->state == THREAD_SLEEPING)
		step.kind = STEP_TIMER;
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

/* Whether the sleep was ended only so that the thread could stop. */
static bool is_cut_short(const struct walk *walk, const struct step *sleep)
{
	for (size_t i = walk->path->len; sleep->span->state == THREAD_SLEEPING && i-- > 0;) {
		const struct step *later = step_at(walk->path, i);

		if (later->thread != sleep->thread ||
		    later->start_ns > sleep->end_ns + walk->habits->period_ns)
			break;
		if (later->kind == STEP_STOPPED)
			return waking_thread(sleep->span);
		if (later->kind == STEP_TIMER || later->kind == STEP_SLEEP)
			break;
	}
	return false;
}

/* Returns the thread in which the path goes on, or else adds the sleep and returns NULL. */
static const struct thread *cross_sleep(const struct walk *walk, struct step step)
{
	const struct thread *next = is_idle_worker(step.span) ? giver_of_work(walk, &step) : NULL;

	if (next || path_add_imposed_sleep(walk->timeline, walk->path, step) ||
	    add_device_wait(walk, step))
		return next;
	if (is_cut_short(walk, &step)) {
		step.kind = STEP_TIMER;
		step.paced = true;
		path_add(walk->path, step);
		return NULL;
	}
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

/* Adds steps from `end_ns` back to the start of the walk. Returns the thread that it is in then. */
static const struct thread *walk_back(const struct walk *walk, const struct thread *thread,
				      uint64_t end_ns)
{
	const uint64_t start_ns = walk->start_ns;
	const size_t before = walk->path->len;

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
			path_add_running(walk->timeline, walk->path, step);
		} else if (span->state == THREAD_RUNNABLE || span->state == THREAD_PREEMPTED) {
			path_add_runnable(walk->timeline, walk->path, step);
		} else {
			step.kind = STEP_SLEEP;

			const struct thread *next = cross_sleep(walk, step);

			if (next) {
				thread = next;
				continue;
			}
			/* What a helper did before it was last idle was for someone else. */
			if (walk->depth && is_idle_worker(span))
				break;
		}
		/* A wait may have reached further back than its sleep. */
		end_ns = step_at(walk->path, walk->path->len - 1)->start_ns;
	}
	walk->habits->steps_walked += walk->path->len - before;
	return thread;
}

const struct thread *path_last_thread(const struct habits *habits, const struct frame_mark *end)
{
	const struct cue flip = cue_of_mark(end);

	if (habits->displayed)
		return committer_of(habits->timeline, &flip) ?: habits->presenter;
	return model_find_thread_at(habits->timeline->model, end->tid, end->event_ns);
}

GArray *path_of_part(struct habits *habits, const struct frame_mark *end, struct interval part,
		     const struct thread **thread)
{
	const struct timeline *timeline = habits->timeline;
	g_autoptr(GArray) path = path_new();
	struct walk walk = {
		habits,
		timeline,
		path,
		part.start_ns,
		.follow = true,
		.helper = habits->displayed ? NULL : thread_of_mark(timeline, end, end->helper),
	};

	path_add_from(path,
		      (struct step){ end->event_ns, part.end_ns, STEP_DISPLAY, .thread = *thread },
		      part.start_ns);
	*thread = walk_back(&walk, *thread, MIN(end->event_ns, part.end_ns));
	return path_with_standstills(timeline, path);
}

GArray *path_of_frame(struct habits *habits, uint64_t start_ns, const struct frame_mark *end)
{
	const struct thread *thread = path_last_thread(habits, end);

	return path_of_part(habits, end, (struct interval){ start_ns, end->ts_ns }, &thread);
}

GArray *path_of_thread(struct habits *habits, const struct thread *thread, uint64_t start_ns,
		       uint64_t end_ns)
{
	GArray *path = path_new();

	walk_back(&(struct walk){ habits, habits->timeline, path, .start_ns = start_ns }, thread,
		  end_ns);
	return path;
}
