#include "analysis/frames/causes/obstacles.h"

#include "analysis/read/trace.h"

/* By then an idle CPU has pulled any thread that it may run from a busy one. */
#define BALANCED_NS (20 * NS_PER_MS)

struct known_site {
	const char *function;
	enum step_kind kind;
	const char *activity;
};

#define AT_LIMIT "held back at its cgroup's memory limit"
#define FAULTING "waiting for major faults"
#define MIGRATING "waiting for pages that were being moved"

/* The first that is anywhere in a stack decides. Each matches the start of a name. */
static const struct known_site known_sites[] = {
	{ " __refrigerator", STEP_STOPPED, NULL },
	{ " mem_cgroup_handle_over_high", STEP_MEMORY, AT_LIMIT },
	{ " __mem_cgroup_handle_over_high", STEP_MEMORY, AT_LIMIT },
	{ " try_charge", STEP_MEMORY, AT_LIMIT },
	{ " mem_cgroup_oom", STEP_MEMORY, AT_LIMIT },
	{ " __alloc_pages_slowpath", STEP_MEMORY, "waiting for free memory" },
	{ " try_to_free_pages", STEP_MEMORY, "waiting for free memory" },
	{ " throttle_direct_reclaim", STEP_MEMORY, "waiting for free memory" },
	{ " reclaim_throttle", STEP_MEMORY, "waiting for free memory" },
	{ " shrink_inactive_list", STEP_MEMORY, "waiting for free memory" },
	{ " migration_entry_wait", STEP_MEMORY, MIGRATING },
	{ " __migration_entry_wait", STEP_MEMORY, MIGRATING },
	{ " do_swap_page", STEP_MEMORY, "waiting for pages to come back from swap" },
	{ " filemap_fault", STEP_MEMORY, FAULTING },
	{ " __lock_page_or_retry", STEP_MEMORY, FAULTING },
	{ " __folio_lock_or_retry", STEP_MEMORY, FAULTING },
	{ " io_schedule", STEP_DISK, NULL },
	{ " blk_io_schedule", STEP_DISK, NULL },
	{ " balance_dirty_pages", STEP_DISK, NULL },
	{ " jbd2_log_wait_commit", STEP_DISK, NULL },
	{ " wait_transaction_locked", STEP_DISK, NULL },
	{ " submit_bio_wait", STEP_DISK, NULL },
	{ " xlog_wait", STEP_DISK, NULL },
	{ " btrfs_commit_transaction", STEP_DISK, NULL },
	{ " request_wait_answer", STEP_DISK, NULL },
	{ " rpc_wait_bit_killable", STEP_DISK, NULL },
};

static const struct known_site *know_site(const struct named_site *site)
{
	for (size_t i = 0; site && i < ARRAY_SIZE(known_sites); i++)
		if (strstr(site->functions, known_sites[i].function))
			return &known_sites[i];
	return NULL;
}

enum step_kind site_kind(const struct named_site *site)
{
	const struct known_site *known = know_site(site);

	return known ? known->kind : STEP_SLEEP;
}

const struct named_site *site_of(const struct timeline *timeline, const struct state_span *sleep)
{
	struct tape *sites = conditions_of(timeline->conditions, THREAD_SITES, sleep->thread->tid);
	const size_t i = TAPE_FIRST_FROM(sites, struct named_site, start_ns, sleep->start_ns);
	const struct named_site *site =
		i < tape_length(sites) ? TAPE_AT(sites, struct named_site, i) : NULL;

	return site && site->start_ns == sleep->start_ns ? site : NULL;
}

/* Adds the end of `step`, with `part` in its place for that time, and leaves the rest in it. */
static void carve(GArray *path, struct step *step, struct step part, struct interval within,
		  void (*add_rest)(const struct timeline *, GArray *, struct step),
		  const struct timeline *timeline)
{
	struct step after = *step;

	after.start_ns = MAX(step->start_ns, within.end_ns);
	if (after.end_ns > after.start_ns)
		add_rest(timeline, path, after);
	path_add_within(path, part, within.start_ns, within.end_ns);
	step->end_ns = CLAMP(within.start_ns, step->start_ns, step->end_ns);
}

static void add_plain(UNUSED const struct timeline *timeline, GArray *path, struct step step)
{
	path_add(path, step);
}

static void add_with_reclaim(const struct timeline *timeline, GArray *path, struct step step)
{
	struct tape *all = conditions_of(timeline->conditions, THREAD_RECLAIMS, step.thread->tid);

	for (size_t i = TAPE_FIRST_FROM(all, struct reclaim, start_ns, step.end_ns); i-- > 0;) {
		const struct reclaim *reclaim = TAPE_AT(all, struct reclaim, i);
		struct step part = step;

		if (reclaim->end_ns <= step.start_ns)
			break;
		part.kind = STEP_MEMORY;
		part.activity = reclaim->activity;
		carve(path, &step, part, (struct interval){ reclaim->start_ns, reclaim->end_ns },
		      add_plain, timeline);
	}
	path_add(path, step);
}

static void add_with_interrupts(const struct timeline *timeline, struct tape *all, GArray *path,
				struct step step,
				void (*add_rest)(const struct timeline *, GArray *, struct step))
{
	for (size_t i = TAPE_FIRST_FROM(all, struct interruption, start_ns, step.end_ns);
	     i-- > 0;) {
		const struct interruption *one = TAPE_AT(all, struct interruption, i);
		struct step part = step;

		if (one->end_ns <= step.start_ns)
			break;
		part.kind = STEP_INTERRUPTED;
		part.paced = false;
		part.interruption = one;
		carve(path, &step, part, (struct interval){ one->start_ns, one->end_ns }, add_rest,
		      timeline);
	}
	add_rest(timeline, path, step);
}

void path_add_running(const struct timeline *timeline, GArray *path, struct step step)
{
	step.kind = STEP_RUNNING;
	step.cpu = step.span->cpu;
	add_with_interrupts(timeline,
			    conditions_of(timeline->conditions, CPU_INTERRUPTIONS, step.cpu), path,
			    step, add_with_reclaim);
}

GArray *path_with_standstills(const struct timeline *timeline, GArray *path)
{
	struct tape *all = conditions_of(timeline->conditions, STANDSTILLS, 0);

	if (!all)
		return g_array_ref(path);

	GArray *carved = path_new();

	for (size_t i = 0; i < path->len; i++) {
		const struct step *step = step_at(path, i);

		/* Whatever else held a thread that long would have held it anyway. */
		if (step->kind == STEP_STOPPED || step->kind == STEP_THROTTLED)
			path_add(carved, *step);
		else
			add_with_interrupts(timeline, all, carved, *step, add_plain);
	}
	return carved;
}

static bool woke_anyone(const struct timeline *timeline, uint32_t cpu, uint64_t from_ns,
			uint64_t to_ns)
{
	struct tape *wakes = timeline->wakes;

	for (size_t i = TAPE_FIRST_FROM(wakes, struct wake, ts_ns, from_ns);
	     i < tape_length(wakes) && TAPE_PEEK(wakes, struct wake, i)->ts_ns < to_ns; i++)
		if (TAPE_PEEK(wakes, struct wake, i)->cpu == cpu)
			return true;
	return false;
}

static bool any_cpu_was_busy(const struct timeline *timeline, const struct state_span *wait)
{
	const uint64_t length_ns = wait->end_ns - wait->start_ns;

	for (uint32_t cpu = 0; cpu < conditions_machine(timeline->conditions)->cpu_count; cpu++)
		if (timeline_load(timeline, cpu, wait).busy_ns > length_ns - length_ns / 10)
			return true;
	return false;
}

const struct throttling *throttling_of(const struct timeline *timeline, const struct step *step)
{
	struct tape *all = conditions_of(timeline->conditions, THROTTLINGS, 0);
	const struct throttling *best = NULL;
	char pid[16];

	snprintf(pid, sizeof(pid), " %d ", thread_pid(step->thread));
	for (size_t i = 0; i < tape_length(all); i++) {
		const struct throttling *one = TAPE_AT(all, struct throttling, i);

		if (one->start_ns < step->span->end_ns && one->end_ns > step->span->start_ns &&
		    strstr(one->pids, pid) && (!best || strlen(one->cgroup) > strlen(best->cgroup)))
			best = one;
	}
	return best;
}

/*
 * No event marks a quota. But the scheduler leaves a CPU idle only if it may run nothing, so a
 * thread that waits through that is throttled, unless it was queued on another CPU.
 */
static enum step_kind judge_wait(const struct timeline *timeline, const struct step *step,
				 struct load first, struct load last, bool stayed)
{
	const struct state_span *wait = step->span;
	const uint64_t length_ns = wait->end_ns - wait->start_ns;
	const bool idle = MIN(first.idle_ns, last.idle_ns) > length_ns / 2;

	if (length_ns < WAKE_UP_NS || !first.idle_ns || !last.idle_ns)
		return STEP_RUNNABLE;
	if (wait->state == THREAD_PREEMPTED && stayed && first.chose_idle)
		return STEP_THROTTLED;
	/* No event in the default sets shows that it was moved to a busy CPU, and back. */
	if (any_cpu_was_busy(timeline, wait) && !throttling_of(timeline, step))
		return length_ns < BALANCED_NS || !idle ? STEP_RUNNABLE : STEP_SLOW_WAKE;
	if (first.chose_idle && last.chose_idle)
		return STEP_THROTTLED;
	if (!idle)
		return STEP_RUNNABLE;
	if (throttling_of(timeline, step) ||
	    (length_ns >= BALANCED_NS &&
	     woke_anyone(timeline, step->cpu, wait->start_ns + length_ns / 4,
			 wait->end_ns - length_ns / 4)))
		return STEP_THROTTLED;
	return STEP_SLOW_WAKE;
}

void path_add_runnable(const struct timeline *timeline, GArray *path, struct step step)
{
	const struct state_span *wait = step.span, *next = timeline_next(timeline, wait);
	const struct state_span *previous = timeline_previous(timeline, wait);
	const uint32_t from =
		wait->state == THREAD_RUNNABLE && previous ? previous->cpu : wait->cpu;
	const uint32_t to = next ? next->cpu : wait->cpu;
	const struct load first = timeline_load(timeline, from, wait);
	const struct load last = from == to ? first : timeline_load(timeline, to, wait);

	/* A thread can be moved while it waits. It waited where there was something ahead of it. */
	if (wait->state == THREAD_PREEMPTED)
		step.cpu = last.busy_ns > 2 * first.busy_ns ? to : from;
	else
		step.cpu = first.busy_ns > last.busy_ns + last.busy_ns / 4 && last.chose_idle ? from
											      : to;
	step.kind = judge_wait(timeline, &step, first, last, from == to);
	add_with_interrupts(timeline,
			    conditions_of(timeline->conditions, CPU_INTERRUPTIONS, step.cpu), path,
			    step, add_plain);
}

static const struct stop *stop_at(struct tape *stops, size_t index)
{
	return TAPE_AT(stops, struct stop, index);
}

/* The writing to a freezer by which the waker of `sleep` ended it, or NULL. */
static const struct stop *freezer_behind(struct tape *stops, const struct state_span *sleep,
					 enum stop_kind kind)
{
	for (size_t i = TAPE_FIRST_FROM(stops, struct stop, ts_ns, sleep->end_ns + 1); i-- > 0;) {
		const struct stop *stop = stop_at(stops, i);

		if (sleep->end_ns - stop->ts_ns > FREEZER_NS)
			break;
		if (stop->kind != STOP_SIGNAL && stop->sender &&
		    stop->sender == waking_thread(sleep))
			return stop->kind == kind ? stop : NULL;
	}
	return NULL;
}

static const struct stop *freezing_behind(const struct timeline *timeline, struct tape *stops,
					  const struct state_span *sleep)
{
	const struct stop *thaw = freezer_behind(stops, sleep, STOP_THAW);

	if (thaw) {
		size_t i = TAPE_FIRST_FROM(stops, struct stop, ts_ns, thaw->ts_ns);

		while (stop_at(stops, i) != thaw)
			i++;
		while (i-- > 0) {
			const struct stop *stop = stop_at(stops, i);

			if (stop->kind == STOP_FREEZE && stop->name == thaw->name)
				return stop->ts_ns <= sleep->start_ns ? stop : NULL;
		}
		return thaw;
	}
	if (sleep->waker)
		return NULL;
	/* Nobody has thawed it. A freezer wakes each thread, which then goes to sleep for good. */
	do
		sleep = timeline_previous(timeline, sleep);
	while (sleep && sleep->state != THREAD_SLEEPING);
	return sleep ? freezer_behind(stops, sleep, STOP_FREEZE) : NULL;
}

/* The thread's latest stop within a second before `span`, else its oldest state of that time. */
static const struct state_span *look_back(const struct timeline *timeline,
					  const struct state_span *span)
{
	const struct state_span *earlier = timeline_previous(timeline, span);

	while (earlier && earlier->state != THREAD_STOPPED &&
	       span->start_ns - earlier->start_ns < NS_PER_S &&
	       timeline_previous(timeline, earlier))
		earlier = timeline_previous(timeline, earlier);
	return earlier;
}

const struct stop *stop_behind(const struct timeline *timeline, const struct state_span *span)
{
	struct tape *stops = conditions_of(timeline->conditions, STOPS, 0);

	if (!tape_length(stops))
		return NULL;
	if (span->state != THREAD_STOPPED)
		return freezing_behind(timeline, stops, span);

	/* A signal from before an earlier stop is spent. */
	const struct state_span *earlier = look_back(timeline, span);

	for (size_t i = TAPE_FIRST_FROM(stops, struct stop, ts_ns, span->start_ns + 1); i-- > 0;) {
		const struct stop *stop = stop_at(stops, i);

		if (stop->ts_ns < minus(earlier ? earlier->end_ns : span->start_ns,
					earlier && earlier->state == THREAD_STOPPED ? 0 : NS_PER_S))
			break;
		if (stop->kind == STOP_SIGNAL && stop->target->process == span->thread->process)
			return stop;
	}
	return NULL;
}

static const struct reclaim *reclaim_around(const struct timeline *timeline,
					    const struct state_span *sleep)
{
	struct tape *all = conditions_of(timeline->conditions, THREAD_RECLAIMS, sleep->thread->tid);
	const size_t next = TAPE_FIRST_FROM(all, struct reclaim, start_ns, sleep->start_ns + 1);
	const struct reclaim *reclaim = next ? TAPE_AT(all, struct reclaim, next - 1) : NULL;

	return reclaim && reclaim->end_ns >= sleep->end_ns ? reclaim : NULL;
}

bool path_add_imposed_sleep(const struct timeline *timeline, GArray *path, struct step step)
{
	const struct state_span *sleep = step.span;
	const struct known_site *known = know_site(site_of(timeline, sleep));
	const struct reclaim *reclaim = reclaim_around(timeline, sleep);

	if (sleep->state == THREAD_STOPPED || (known && known->kind == STEP_STOPPED) ||
	    (sleep->state == THREAD_SLEEPING && stop_behind(timeline, sleep))) {
		step.kind = STEP_STOPPED;
	} else if (reclaim || (known && known->kind == STEP_MEMORY)) {
		step.kind = STEP_MEMORY;
		step.activity = reclaim ? reclaim->activity : known->activity;
	} else {
		return false;
	}
	path_add(path, step);
	return true;
}
