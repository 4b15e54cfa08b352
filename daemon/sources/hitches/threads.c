#include "daemon/sources/hitches/threads.h"

#include "daemon/sources/threads/process_scan.h"
#include "daemon/util/files.h"

enum {
	MAX_THREADS = 16384,
	KTHREADD_PID = 2,
};

/* Holds of one kind that touch are one, as they are in a report. */
static void keep_hold(void *context, const struct hold *hold)
{
	struct followed_thread *thread = context;

	for (size_t i = 0; i < MIN(thread->hold_count, THREAD_RECENT_HOLDS); i++) {
		struct hold *kept = &thread->holds[i];

		if (kept->kind == hold->kind && kept->start_ns <= hold->end_ns &&
		    hold->start_ns <= kept->end_ns) {
			kept->start_ns = MIN(kept->start_ns, hold->start_ns);
			kept->end_ns = MAX(kept->end_ns, hold->end_ns);
			return;
		}
	}
	thread->holds[thread->hold_count++ % THREAD_RECENT_HOLDS] = *hold;
}

struct followed_thread *threads_find(const struct threads *threads, uint32_t tid)
{
	struct followed_thread *thread;

	HASH_FIND_BYHASHVALUE(hh, threads->table, &tid, sizeof(tid), tid, thread);
	return thread;
}

static struct followed_thread *add_thread(struct threads *threads, uint32_t tid,
					  const struct followed_thread *kin)
{
	struct followed_thread *thread = threads_find(threads, tid);

	if (thread || HASH_COUNT(threads->table) == MAX_THREADS ||
	    !(thread = malloc(sizeof(*thread))))
		return thread;
	*thread = (struct followed_thread){ tid, kin->pid, .is_kernel = kin->is_kernel,
					    .is_filtered_out = kin->is_filtered_out,
					    .watch = { keep_hold, .context = thread } };
	memcpy(thread->name, kin->name, sizeof(thread->name));
	HASH_ADD_BYHASHVALUE(hh, threads->table, tid, sizeof(tid), tid, thread);
	if (!thread->hh.tbl)
		free(TAKE(thread));
	return thread;
}

static bool passes_filter(const struct threads *threads, uint32_t tid)
{
	CLEANUP(freep) char *tids = file_read_text(threads->filter_dir, "set_event_pid");

	for (char *at = tids; at && *at; at += !!*at)
		if (strtoul(at, &at, 10) == tid)
			return true;
	return false;
}

/* One that has ended by now passes for a process of its own. */
static void read_process(struct followed_thread *thread, struct string_list *tids)
{
	char path[48], text[512];
	const char *process, *parent;

	snprintf(path, sizeof(path), "/proc/%u/status", thread->tid);
	if (!process_scan_is_possible() ||
	    file_read_short(AT_FDCWD, path, text, sizeof(text)) < 0 ||
	    !(process = strstr(text, "\nTgid:")) || !(parent = strstr(text, "\nPPid:")))
		return;
	thread->pid = strtoul(process + strlen("\nTgid:"), NULL, 10);
	thread->is_kernel = strtoul(parent + strlen("\nPPid:"), NULL, 10) == KTHREADD_PID;
	snprintf(path, sizeof(path), "/proc/%u/comm", thread->pid);
	file_read_short(AT_FDCWD, path, thread->name, sizeof(thread->name));
	*strchrnul(thread->name, '\n') = '\0';
	snprintf(path, sizeof(path), "/proc/%u/task", thread->pid);
	directory_list(AT_FDCWD, path, tids);
}

struct followed_thread *threads_follow(struct threads *threads, uint32_t tid)
{
	struct followed_thread *thread = threads_find(threads, tid);

	if (thread || !tid || HASH_COUNT(threads->table) == MAX_THREADS)
		return thread;

	CLEANUP(string_list_clear) struct string_list siblings = { 0 };
	struct followed_thread kin = { .tid = tid, .pid = tid };

	kin.is_filtered_out = threads->filter_dir >= 0 && !passes_filter(threads, tid);
	read_process(&kin, &siblings);
	thread = add_thread(threads, tid, &kin);
	for (size_t i = 0; i < siblings.count; i++)
		add_thread(threads, strtoul(siblings.items[i], NULL, 10), &kin);
	return thread;
}

void threads_forget(struct threads *threads)
{
	struct followed_thread *thread = threads->table;

	HASH_CLEAR(hh, threads->table);
	while (thread)
		free(TAKE_VALUE(thread, thread->hh.next));
}

/* Tells `watch` of the thread's present state, up to `now_ns`. */
static void account(const struct followed_thread *thread, struct thread_watch *watch,
		    uint64_t now_ns)
{
	if (thread->state == THREAD_SLEEPING)
		thread_watch_sleep(watch, thread->since_ns, now_ns, WAKER_OUTSIDE, NULL);
	else if (thread->state != THREAD_UNKNOWN)
		thread_watch_busy(watch, thread->since_ns, now_ns);
}

/* A filter shows a bystander's switches only to and from the threads that it lets pass. */
static void enter(struct followed_thread *thread, enum thread_state state, uint64_t ts_ns)
{
	thread->state = thread->is_filtered_out ? THREAD_UNKNOWN : state;
	thread->since_ns = ts_ns;
}

/* Some kernels omit a switch now and then, and the run would seem to last for ever. */
void threads_see(struct threads *threads, uint64_t ts_ns, uint32_t cpu, uint32_t tid)
{
	struct followed_thread *thread;

	if (threads->running[cpu] == tid || !threads->has_switches)
		return;
	thread = threads_find(threads, threads->running[cpu]);
	if (thread && thread->state == THREAD_RUNNING && thread->cpu == cpu)
		thread->state = THREAD_UNKNOWN;
	threads_switch_in(threads, ts_ns, cpu, tid);
}

void threads_switch_out(struct threads *threads, uint64_t ts_ns, uint32_t tid,
			enum thread_state state)
{
	struct followed_thread *thread = threads_find(threads, tid);

	threads->has_switches = true;
	if (thread && state == THREAD_DEAD) {
		HASH_DELETE(hh, threads->table, thread);
		free(thread);
	} else if (thread) {
		account(thread, &thread->watch, ts_ns);
		enter(thread, state, ts_ns);
	}
}

void threads_switch_in(struct threads *threads, uint64_t ts_ns, uint32_t cpu, uint32_t tid)
{
	struct followed_thread *thread = threads_find(threads, tid);

	threads->running[cpu] = tid;
	if (!thread)
		return;
	if (thread->state != THREAD_RUNNING)
		account(thread, &thread->watch, ts_ns);
	enter(thread, THREAD_RUNNING, ts_ns);
	thread->cpu = cpu;
}

void threads_wake(struct threads *threads, const struct wakeup *wakeup)
{
	struct followed_thread *thread = threads_find(threads, wakeup->tid), *waker;
	enum waker_kind kind = WAKER_OUTSIDE;

	if (!thread || thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE)
		return;
	waker = threads_find(threads, wakeup->waker);
	if (wakeup->by_interrupt || !wakeup->waker)
		kind = WAKER_INTERRUPT;
	else if (waker && waker != thread && waker->pid == thread->pid)
		kind = WAKER_SIBLING;
	if (kind == WAKER_SIBLING && waker->state == THREAD_RUNNING)
		account(waker, &waker->watch, wakeup->ts_ns);
	if (thread->state == THREAD_SLEEPING)
		thread_watch_sleep(&thread->watch, thread->since_ns, wakeup->ts_ns, kind,
				   kind == WAKER_SIBLING ? &waker->watch : NULL);
	else
		account(thread, &thread->watch, wakeup->ts_ns);
	enter(thread, THREAD_RUNNABLE, wakeup->ts_ns);
}

void threads_clone(struct threads *threads, uint32_t parent, uint32_t tid)
{
	const struct followed_thread *kin = threads_find(threads, parent);

	if (kin)
		add_thread(threads, tid, kin);
}

void threads_fence_wait(struct threads *threads, uint64_t ts_ns, uint32_t tid, bool begins)
{
	struct followed_thread *thread = threads_follow(threads, tid);

	if (!thread)
		return;
	if (!begins && thread->fence_ns && ts_ns >= thread->fence_ns + HOLD_SHORTEST_NS)
		keep_hold(thread, &(struct hold){ thread->fence_ns, ts_ns, HOLD_BUSY });
	thread->fence_ns = begins ? ts_ns : 0;
}

static void add_to_gap(void *gap, const struct hold *hold)
{
	gap_add_hold(gap, hold);
}

void thread_add_holds(const struct followed_thread *thread, uint64_t now_ns, bool with_unseen,
		      struct gap *gap)
{
	const uint64_t unseen_ns = gap->held_ns[HOLD_UNSEEN];
	struct thread_watch watch;

	gap->unwatched |= !thread && with_unseen;
	if (!thread)
		return;
	/* On a copy, since the state is not over. */
	watch = thread->watch;
	watch.held = add_to_gap;
	watch.context = gap;
	account(thread, &watch, now_ns);
	thread_watch_flush(&watch, now_ns);
	for (size_t i = 0; i < MIN(thread->hold_count, THREAD_RECENT_HOLDS); i++)
		gap_add_hold(gap, &thread->holds[i]);
	if (thread->fence_ns)
		gap_add_hold(gap, &(struct hold){ thread->fence_ns, now_ns, HOLD_BUSY });
	if (!with_unseen)
		gap->held_ns[HOLD_UNSEEN] = unseen_ns;
}

void threads_add_commits(const struct threads *threads, struct gap *gap)
{
	for (const struct followed_thread *thread = threads->table; thread;
	     thread = thread->hh.next)
		if (thread->is_kernel && thread->fence_ns >= gap->start_ns)
			gap_add_hold(gap,
				     &(struct hold){ thread->fence_ns, gap->end_ns, HOLD_BUSY });
}
