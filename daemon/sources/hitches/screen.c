#include "daemon/sources/hitches/screen.h"

#include "common/util/macros.h"
#include "common/util/units.h"

/* From a flip to the wake-ups of its own interrupt. An emulator takes this long. */
#define SAME_INTERRUPT_NS NS_PER_MS
/* A frame reaches the display within this. */
#define LONGEST_LATENCY_NS (100 * NS_PER_MS)

static void on_shown(void *context, const struct shown_flip *flip)
{
	struct screen *screen = context;
	struct judge *judge = screen->judge;
	const bool has_compositor = threads_find(&judge->threads, screen->compositor_tid);
	struct series *series;

	if (flip->driver != flip_tracker_source(&screen->tracker))
		return;
	series = series_use(&judge->series, SERIES_DISPLAY, flip->display, judge->now_ns);
	series->refresh_ns = flip->refresh_ns;
	judge_frame(judge, series,
		    &(struct mark){ flip->ts_ns, has_compositor ? screen->compositor_tid : 0,
				    .helper = flip->cookie });
}

void screen_reset(struct screen *screen)
{
	screen->requests.count = 0;
	memset(&screen->tracker, 0, sizeof(screen->tracker));
	screen->tracker.shown = on_shown;
	screen->tracker.context = screen;
	screen->reader_count = screen->compositor_tid = screen->compositor_pid = 0;
}

/* A compositor that is awake at a flip is not woken, and another thread may be by chance. */
static void count_reader(struct screen *screen, const struct followed_thread *thread)
{
	size_t own = 0, count;

	if (!threads_find(&screen->judge->threads, screen->compositor_tid))
		screen->reader_count = 0;
	screen->readers[screen->reader_count++ % SCREEN_READERS] = thread->pid;
	count = MIN(screen->reader_count, SCREEN_READERS);
	for (size_t i = 0; i < count; i++)
		own += screen->readers[i] == thread->pid;
	if (own > count / 3) {
		screen->compositor_tid = thread->tid;
		screen->compositor_pid = thread->pid;
	}
}

/* What reaches the display with one flip is one frame, and what no flip follows is none. */
static void confirm_witnesses(struct judge *judge)
{
	for (size_t i = 0; i < judge->series.count; i++) {
		struct series *series = &judge->series.items[i];

		if (series->kind == SERIES_WITNESS && series->wakeup.ts_ns &&
		    judge->now_ns - series->wakeup.ts_ns <= LONGEST_LATENCY_NS) {
			series_add(series, &series->wakeup);
			series->wakeup.ts_ns = 0;
		}
	}
}

/* A flip wakes its committer just before it is reported. One that blocks is the compositor. */
void screen_flip(struct screen *screen, const struct wakeup *origin, struct flip_report report)
{
	struct screen_cpu *cpu = &screen->cpus[origin->cpu];
	const struct followed_thread *committer = NULL;

	if (origin->waker && !origin->by_interrupt)
		committer = threads_follow(&screen->judge->threads, origin->waker);
	else if (cpu->wakeup.by_interrupt && origin->ts_ns - cpu->wakeup.ts_ns < SAME_INTERRUPT_NS)
		committer = threads_follow(&screen->judge->threads, cpu->wakeup.tid);
	if (committer && committer->is_kernel)
		report.cookie = committer->tid;
	else if (committer)
		count_reader(screen, committer);
	cpu->flip = *origin;
	confirm_witnesses(screen->judge);
	flip_tracker_report(&screen->tracker, &report);
}

/* It wakes its reader just after. */
static void find_reader(struct screen *screen, struct screen_cpu *cpu, const struct wakeup *wakeup)
{
	const struct followed_thread *thread;

	if (wakeup->ts_ns - cpu->flip.ts_ns >= SAME_INTERRUPT_NS ||
	    wakeup->waker != cpu->flip.waker || wakeup->by_interrupt != cpu->flip.by_interrupt)
		return;
	thread = threads_follow(&screen->judge->threads, wakeup->tid);
	if (thread && !thread->is_kernel) {
		cpu->flip.ts_ns = 0;
		count_reader(screen, thread);
	}
}

static void note_witness(struct screen *screen, const struct wakeup *wakeup)
{
	struct judge *judge = screen->judge;
	const struct followed_thread *woken = threads_find(&judge->threads, wakeup->tid), *waker;
	const struct series *probed;
	struct series *series;

	if (!woken || woken->pid != screen->compositor_pid)
		return;
	waker = threads_follow(&judge->threads, wakeup->waker);
	if (!waker || waker->is_kernel || waker->pid == woken->pid)
		return;
	probed = series_find(&judge->series, SERIES_APPLICATION, waker->pid);
	if (probed && probed->count)
		return;
	series = series_use(&judge->series, SERIES_WITNESS, waker->pid, wakeup->ts_ns);
	if (wakeup->ts_ns - series->wakeup.ts_ns > LONGEST_LATENCY_NS)
		series->wakeup = (struct mark){ wakeup->ts_ns, .tid = waker->tid };
}

void screen_wakeup(struct screen *screen, const struct wakeup *wakeup)
{
	struct screen_cpu *cpu = &screen->cpus[wakeup->cpu];

	cpu->wakeup = *wakeup;
	find_reader(screen, cpu, wakeup);
	if (!wakeup->by_interrupt)
		note_witness(screen, wakeup);
}

void screen_present(struct screen *screen, uint32_t tid, const struct present *present)
{
	struct judge *judge = screen->judge;
	const struct followed_thread *thread = threads_follow(&judge->threads, tid);
	struct series *series;

	if (!thread)
		return;
	if ((series = series_find(&judge->series, SERIES_WITNESS, thread->pid)))
		series_remove(&judge->series, series);
	series = series_use(&judge->series, SERIES_APPLICATION, thread->pid, present->ts_ns);
	if (present_is_frame(&series->presents, present))
		judge_frame(judge, series, &(struct mark){ present->ts_ns, .tid = tid });
}
