/* The frames of displays and of applications, and which threads are behind them. */
#pragma once

#include "common/frames/flips.h"
#include "daemon/sources/hitches/judge.h"

enum {
	SCREEN_READERS = 16
};

/* What last happened on one CPU. */
struct screen_cpu {
	struct wakeup wakeup;
	struct wakeup flip; /* one that has woken nobody yet; `waker` fired it */
};

/* Set the first two members, and zero the rest. */
struct screen {
	struct judge *judge;
	struct screen_cpu *cpus; /* zeroed */
	struct vblank_requests requests;
	struct flip_tracker tracker; /* give it vblanks directly */
	/* Private. */
	uint32_t readers[SCREEN_READERS]; /* the processes that the latest flips woke */
	uint64_t reader_count;
	uint32_t compositor_tid, compositor_pid;
};

/* Starts it, or starts it anew. */
void screen_reset(struct screen *screen);

/* `origin` is the event's time, CPU and context, with the thread that fired it as `waker`. */
void screen_flip(struct screen *screen, const struct wakeup *origin, struct flip_report report);
/* Call it before threads_wake(). */
void screen_wakeup(struct screen *screen, const struct wakeup *wakeup);
void screen_present(struct screen *screen, uint32_t tid, const struct present *present);
