#include "analysis/frames/find/activity.h"

#include <fnmatch.h>

#include "analysis/model/holdups.h"
#include "common/util/macros.h"

enum {
	KTHREADD_PID = 2
};

struct thread_activity {
	const struct thread *thread;
	struct thread_watch watch;
	GArray *holds[HOLD_KINDS]; /* struct interval, or NULL; merged at the end */
	GArray *slices; /* struct interval, or NULL: those as long as a hold; sorted at the end */
	bool exited;
};

struct activity {
	GPtrArray *threads; /* struct thread_activity or NULL, by thread.index */
	struct hold stuck_commit;
	struct stop thaw; /* the latest */
};

/* Only ringtap's own traces name a thread's parent, so the usual names count too. */
bool thread_is_kernel(const struct thread *thread)
{
	static const char *const prefixes[] = {
		"kworker/", "ksoftirqd/", "irq/", "jbd2/", "crtc_commit", "crtc_event", "kgsl",
	};

	if (thread->ppid == KTHREADD_PID)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (*thread->name == *prefixes[i] && g_str_has_prefix(thread->name, prefixes[i]))
			return true;
	return *thread->name == 'c' && !fnmatch("card?-crtc*", thread->name, 0);
}

static void keep_hold(void *context, const struct hold *hold)
{
	GArray **holds = &((struct thread_activity *)context)->holds[hold->kind];
	const struct interval interval = { hold->start_ns, hold->end_ns };

	if (!*holds)
		*holds = NEW_ARRAY(struct interval);

	struct interval *last =
		(*holds)->len ? &g_array_index(*holds, struct interval, (*holds)->len - 1) : NULL;

	if (last && last->start_ns == interval.start_ns)
		last->end_ns = MAX(last->end_ns, interval.end_ns);
	else
		g_array_append_val(*holds, interval);
}

static struct thread_activity *find(const struct activity *activity, const struct thread *thread)
{
	return thread && thread->index < activity->threads->len
		       ? activity->threads->pdata[thread->index]
		       : NULL;
}

static struct thread_activity *add(struct activity *activity, const struct thread *thread)
{
	struct thread_activity *own = g_new(struct thread_activity, 1);

	*own = (struct thread_activity){ thread, .watch = { keep_hold, .context = own } };
	if (thread->index >= activity->threads->len)
		g_ptr_array_set_size(activity->threads, (int)thread->index + 1);
	activity->threads->pdata[thread->index] = own;
	return own;
}

static inline struct thread_activity *find_or_add(struct activity *activity,
						  const struct thread *thread)
{
	return find(activity, thread) ?: add(activity, thread);
}

static enum waker_kind waker_of(const struct state_span *sleep)
{
	if (!sleep->waker)
		return WAKER_OUTSIDE;
	if (sleep->woken_by_interrupt || !sleep->waker->tid)
		return WAKER_INTERRUPT;
	return sleep->waker->process == sleep->thread->process ? WAKER_SIBLING : WAKER_OUTSIDE;
}

static void on_state_span(void *context, const struct state_span *span)
{
	struct thread_watch *watch = &find_or_add(context, span->thread)->watch;

	if (span->state != THREAD_SLEEPING) {
		thread_watch_busy(watch, span->start_ns, span->end_ns);
		return;
	}

	const struct stop *thaw = &((struct activity *)context)->thaw;
	const enum waker_kind waker = waker_of(span);

	/* A frozen thread seems to sleep. Systems also freeze programs that have nothing to draw.
	 */
	if (thaw->sender && thaw->sender == span->waker && span->end_ns - thaw->ts_ns <= FREEZER_NS)
		keep_hold(watch->context,
			  &(struct hold){ span->start_ns, span->end_ns, HOLD_WAITING });
	thread_watch_sleep(watch, span->start_ns, span->end_ns, waker,
			   waker == WAKER_SIBLING ? &find_or_add(context, span->waker)->watch
						  : NULL);
}

static void on_stop(void *context, const struct stop *stop)
{
	if (stop->kind == STOP_THAW)
		((struct activity *)context)->thaw = *stop;
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	if (span->end_state == THREAD_DEAD)
		find_or_add(context, span->thread)->exited = true;
}

static void on_slice(void *context, const struct slice *slice)
{
	const struct interval interval = { slice->start_ns, slice->end_ns };

	if (slice->kind != SLICE_THREAD || slice->end_ns < slice->start_ns + HOLD_SHORTEST_NS)
		return;

	struct thread_activity *own = find_or_add(context, slice->thread);

	if (!own->slices)
		own->slices = NEW_ARRAY(struct interval);
	g_array_append_val(own->slices, interval);
}

static void add_device_wait(struct activity *activity, const struct thread *thread,
			    uint64_t start_ns, uint64_t end_ns)
{
	if (thread && end_ns >= start_ns + HOLD_SHORTEST_NS)
		keep_hold(find_or_add(activity, thread),
			  &(struct hold){ start_ns, end_ns, HOLD_BUSY });
}

static void on_fence_wait(void *context, const struct fence_wait *wait)
{
	struct activity *activity = context;
	struct hold *stuck = &activity->stuck_commit;

	add_device_wait(activity, wait->thread, wait->start_ns, wait->end_ns);
	if (wait->unfinished && thread_is_kernel(wait->thread) &&
	    wait->end_ns - wait->start_ns > stuck->end_ns - stuck->start_ns)
		*stuck = (struct hold){ wait->start_ns, wait->end_ns, HOLD_BUSY };
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	add_device_wait(context, job->submitter, job->submit_ns, job->end_ns);
}

static void thread_activity_free(void *pointer)
{
	struct thread_activity *own = pointer;

	for (size_t kind = 0; own && kind < HOLD_KINDS; kind++)
		if (own->holds[kind])
			g_array_unref(own->holds[kind]);
	if (own && own->slices)
		g_array_unref(own->slices);
	g_free(own);
}

struct activity *activity_new(struct model *model)
{
	struct activity *activity = g_new0(struct activity, 1);

	activity->threads = g_ptr_array_new_with_free_func(thread_activity_free);
	model_add_sink(model, &(struct model_sink){ .context = activity,
						    .state_span = on_state_span,
						    .cpu_span = on_cpu_span,
						    .slice = on_slice,
						    .stop = on_stop,
						    .fence_wait = on_fence_wait,
						    .gpu_job = on_gpu_job });
	return activity;
}

void activity_free(struct activity *activity)
{
	g_ptr_array_unref(activity->threads);
	g_free(activity);
}

void activity_finish(struct activity *activity, uint64_t end_ns)
{
	for (size_t i = 0; i < activity->threads->len; i++) {
		struct thread_activity *own = activity->threads->pdata[i];

		if (!own)
			continue;
		thread_watch_flush(&own->watch, own->exited ? 0 : end_ns);
		for (size_t kind = 0; kind < HOLD_KINDS; kind++)
			if (own->holds[kind])
				intervals_merge(own->holds[kind]);
		if (own->slices)
			g_array_sort(own->slices, compare_times);
	}
}

static void add_intervals(GArray *holds, enum hold_kind kind, struct gap *gap)
{
	if (!holds)
		return;
	for (size_t i = FIRST_FROM(holds, struct interval, end_ns, gap->start_ns); i < holds->len;
	     i++) {
		const struct interval *held = &g_array_index(holds, struct interval, i);

		if (held->start_ns >= gap->end_ns)
			break;
		gap_add_hold(gap, &(struct hold){ held->start_ns, held->end_ns, kind });
	}
}

void activity_add_holds(const struct activity *activity, const struct thread *thread,
			unsigned int kinds, struct gap *gap)
{
	const struct thread_activity *own = find(activity, thread);

	gap->unwatched |= !own && kinds >> HOLD_UNSEEN & 1;
	for (enum hold_kind kind = 0; own && kind < HOLD_KINDS; kind++)
		if (kinds >> kind & 1)
			add_intervals(own->holds[kind], kind, gap);
}

void activity_add_siblings(const struct activity *activity, const struct thread *thread,
			   struct gap *gap)
{
	for (size_t i = 0; thread && i < activity->threads->len; i++) {
		const struct thread_activity *other = activity->threads->pdata[i];

		if (other && other->thread->process == thread->process)
			add_intervals(other->holds[HOLD_BUSY], HOLD_UNCLEAR, gap);
	}
}

void activity_add_commits(const struct activity *activity, struct gap *gap)
{
	if (activity->stuck_commit.start_ns >= gap->start_ns)
		gap_add_hold(gap, &activity->stuck_commit);
}

/* Each part reaches ACTIVITY_JOIN_NS further than it lasts, so that merging joins near ones. */
static GArray *parts_within(const struct thread_activity *own, struct interval within)
{
	GArray *parts = NEW_ARRAY(struct interval), *holds = own->holds[HOLD_BUSY];

	for (size_t i = holds ? FIRST_FROM(holds, struct interval, end_ns, within.start_ns) : 0;
	     holds && i < holds->len; i++) {
		struct interval part = g_array_index(holds, struct interval, i);

		if (part.start_ns >= within.end_ns)
			break;
		part.end_ns += ACTIVITY_JOIN_NS;
		g_array_append_val(parts, part);
	}
	for (size_t i = own->slices ? FIRST_FROM(own->slices, struct interval, start_ns,
						 within.start_ns)
				    : 0;
	     own->slices && i < own->slices->len; i++) {
		struct interval part = g_array_index(own->slices, struct interval, i);

		if (part.start_ns >= within.end_ns)
			break;
		/* One that goes on around the next turn is the loop itself. */
		if (part.end_ns > within.end_ns)
			continue;
		part.end_ns += ACTIVITY_JOIN_NS;
		g_array_append_val(parts, part);
	}
	intervals_merge(parts);
	return parts;
}

struct interval activity_occupied(const struct activity *activity, const struct thread *thread,
				  struct interval within, uint64_t until_ns)
{
	const struct thread_activity *own = find(activity, thread);
	g_autoptr(GArray) parts = own ? parts_within(own, within) : NULL;
	struct interval longest = { 0 };

	for (size_t i = 0; parts && i < parts->len; i++) {
		const struct interval *part = &g_array_index(parts, struct interval, i);
		const struct interval cut = { MAX(part->start_ns, within.start_ns),
					      MIN(part->end_ns, within.end_ns) };

		if (cut.end_ns >= until_ns &&
		    cut.end_ns > cut.start_ns + longest.end_ns - longest.start_ns)
			longest = cut;
	}
	return longest;
}

bool activity_has_exited(const struct activity *activity, const struct thread *thread)
{
	const struct thread_activity *own = find(activity, thread);

	return own && own->exited;
}
