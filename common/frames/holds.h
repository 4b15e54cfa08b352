/*
 * When a thread could not go on. Streaming, with one small struct for each thread, which the
 * caller keeps. judgement.h has the whole picture.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum hold_kind {
	/* Running, runnable, in an uninterruptible sleep or stopped, but for short naps. The
	 * caller makes more of this kind: a frame under way, a wait for a fence, a GPU job. */
	HOLD_BUSY,
	HOLD_WAITING, /* asleep, and woken at last through a thread of its process that was busy */
	HOLD_UNCLEAR, /* asleep until such a thread's own sleep ended: a lock, or a mere timer */
	HOLD_UNSEEN,  /* the trace does not say what it did */
	HOLD_KINDS,
};

struct hold {
	uint64_t start_ns, end_ns;
	enum hold_kind kind;
};

/* Zeroed, it has seen nothing. */
struct thread_watch {
	/* Gets each hold of HOLD_SHORTEST_NS or more, once it is over. */
	void (*held)(void *context, const struct hold *hold);
	void *context;
	/* Private. */
	uint64_t until_ns, credit_ns;
	struct hold busy;
	struct hold errand; /* the busy time of others that led to its latest wake-up */
	bool woke_itself;   /* no other process had a part in that wake-up */
};

#define HOLD_SHORTEST_NS UINT64_C(12000000)

/* Give a thread's states in order. Time that is skipped is HOLD_UNSEEN. */
void thread_watch_busy(struct thread_watch *watch, uint64_t start_ns, uint64_t end_ns);

enum waker_kind {
	WAKER_OUTSIDE, /* another process, a kernel thread, or not known */
	WAKER_INTERRUPT,
	WAKER_SIBLING, /* a thread of the same process */
};

/* An interruptible sleep. Give it as it ends, with `sibling` for WAKER_SIBLING. */
void thread_watch_sleep(struct thread_watch *watch, uint64_t start_ns, uint64_t end_ns,
			enum waker_kind waker, struct thread_watch *sibling);

/* Hands over what is still open, to judge a gap at `now_ns`. The watch can go on afterwards. */
void thread_watch_flush(const struct thread_watch *watch, uint64_t now_ns);
