/*
 * The recent holds of the threads that have a part in frames. A thread is followed from when it
 * first shows one until it exits, with all others of its process. Give facts in the order of time.
 */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "common/frames/judgement.h"

enum {
	THREAD_RECENT_HOLDS = 16,
	THREAD_NAME_SIZE = 16,
};

enum thread_state {
	THREAD_UNKNOWN,
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_SLEEPING, /* interruptibly */
	THREAD_BLOCKED,  /* uninterruptibly, or stopped */
	THREAD_DEAD,
};

struct followed_thread {
	uint32_t tid, pid;
	char name[THREAD_NAME_SIZE]; /* of its process */
	bool is_kernel;
	/* Private. */
	bool is_filtered_out;
	enum thread_state state;
	uint32_t cpu;
	uint64_t since_ns, fence_ns; /* the second is 0 unless it waits for one */
	struct thread_watch watch;
	struct hold holds[THREAD_RECENT_HOLDS];
	size_t hold_count;
	UT_hash_handle hh;
};

struct wakeup {
	uint64_t ts_ns;
	uint32_t cpu, waker, tid;
	bool by_interrupt;
};

/* Set the first two members, and zero the rest. */
struct threads {
	uint32_t *running; /* for each CPU, zeroed */
	int filter_dir;    /* of the instance whose pid filter the scheduler's events pass, or -1 */
	struct followed_thread *table;
	bool has_switches;
};

/* NULL if it is not followed, or has exited. */
struct followed_thread *threads_find(const struct threads *threads, uint32_t tid);
/* NULL for the idle thread, and when there is no room. */
struct followed_thread *threads_follow(struct threads *threads, uint32_t tid);
void threads_forget(struct threads *threads);

/* An event came from that thread on that CPU. */
void threads_see(struct threads *threads, uint64_t ts_ns, uint32_t cpu, uint32_t tid);
void threads_switch_out(struct threads *threads, uint64_t ts_ns, uint32_t tid,
			enum thread_state state);
void threads_switch_in(struct threads *threads, uint64_t ts_ns, uint32_t cpu, uint32_t tid);
void threads_wake(struct threads *threads, const struct wakeup *wakeup);
/* `parent` has made another thread of its process. */
void threads_clone(struct threads *threads, uint32_t parent, uint32_t tid);
void threads_fence_wait(struct threads *threads, uint64_t ts_ns, uint32_t tid, bool begins);

/* Gives `gap` the holds of `thread`, which may be NULL, up to `now_ns`. */
void thread_add_holds(const struct followed_thread *thread, uint64_t now_ns, bool with_unseen,
		      struct gap *gap);
/* Gives a display's open gap the waits for a fence that kernel threads have begun within it. */
void threads_add_commits(const struct threads *threads, struct gap *gap);
