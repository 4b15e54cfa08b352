#include "analysis/frames/find/clients.h"

#include "analysis/frames/find/activity.h"
#include "common/util/units.h"

/* Without flips, a pause of this length ends the jobs of one frame. */
#define JOB_BURST_NS (4 * NS_PER_MS)
/* A frame reaches the display within this. */
#define LONGEST_LATENCY_NS (100 * NS_PER_MS)

struct moment {
	uint64_t ts_ns, order;
	const struct thread *thread;
};

/* Each array is of struct moment. */
struct client {
	const struct thread *process;
	const struct thread *sender, *server; /* of its latest wake-up */
	GArray *wakes, *jobs;
	/* The ends of its runs beside the compositor, which needed no waking for a frame then. */
	GArray *chances;
};

struct client_finder {
	const struct display_finder *displays;
	GPtrArray *clients;
	GHashTable *by_process;
	GArray *slept_ns; /* by thread.index: since when it sleeps, or 0 while it is awake */
	uint64_t order;
};

static void client_free(void *pointer)
{
	struct client *client = pointer;

	g_array_unref(client->wakes);
	g_array_unref(client->jobs);
	g_array_unref(client->chances);
	g_free(client);
}

static struct client *client_of(struct client_finder *finder, const struct thread *thread)
{
	struct client *client = g_hash_table_lookup(finder->by_process, thread->process);

	if (!client) {
		client = g_new(struct client, 1);
		*client = (struct client){ thread->process, .wakes = NEW_ARRAY(struct moment),
					   .jobs = NEW_ARRAY(struct moment),
					   .chances = NEW_ARRAY(struct moment) };
		g_ptr_array_add(finder->clients, client);
		g_hash_table_insert(finder->by_process, (void *)thread->process, client);
	}
	return client;
}

static uint64_t *slept_ns(struct client_finder *finder, const struct thread *thread)
{
	if (thread->index >= finder->slept_ns->len)
		g_array_set_size(finder->slept_ns, thread->index + 1);
	return &g_array_index(finder->slept_ns, uint64_t, thread->index);
}

static void on_wakeup(void *context, const struct wakeup *wakeup)
{
	struct client_finder *finder = context;
	const struct thread *waker = wakeup->waker;
	const struct moment moment = { wakeup->ts_ns, finder->order, waker };

	*slept_ns(finder, wakeup->thread) = 0;
	if (wakeup->by_interrupt || !waker->tid || waker->process == wakeup->thread->process ||
	    !display_finder_is_compositor(finder->displays, wakeup->thread->process) ||
	    thread_is_kernel(waker))
		return;

	struct client *client = client_of(finder, waker);

	client->sender = waker;
	client->server = wakeup->thread;
	g_array_append_val(client->wakes, moment);
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	struct client_finder *finder = context;
	const struct client *client =
		g_hash_table_lookup(finder->by_process, span->thread->process);
	const struct moment moment = { span->end_ns, finder->order, span->thread };

	if (span->end_state != THREAD_SLEEPING)
		return;
	*slept_ns(finder, span->thread) = span->end_ns;
	if (client && client->sender == span->thread &&
	    (*slept_ns(finder, client->server) ?: UINT64_MAX) > span->start_ns)
		g_array_append_val(client->chances, moment);
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	struct client_finder *finder = context;
	const struct moment moment = { job->submit_ns, finder->order, job->submitter };

	if (job->submitter && job->submitter->tid && !thread_is_kernel(job->submitter))
		g_array_append_val(client_of(finder, job->submitter)->jobs, moment);
}

static struct frame_mark mark_at(const struct moment *moment)
{
	return (struct frame_mark){ moment->ts_ns, moment->ts_ns, moment->order,
				    .thread = moment->thread, .tid = moment->thread->tid };
}

static size_t next_flip(const struct draft *display, uint64_t ts_ns)
{
	return FIRST_FROM(display->marks, struct frame_mark, ts_ns, ts_ns);
}

/* What reaches the display with one flip is one frame, and what no flip follows is none. */
static void add_frames(struct draft *draft, GArray *moments, const struct draft *display)
{
	size_t latest_flip = SIZE_MAX;

	g_array_sort(moments, compare_times);
	for (size_t i = 0; i < moments->len; i++) {
		const struct moment *moment = &g_array_index(moments, struct moment, i);
		const struct frame_mark mark = mark_at(moment);
		const size_t flip = display ? next_flip(display, moment->ts_ns) : 0;

		if (display && (flip == display->marks->len || flip == latest_flip ||
				draft_mark(display, flip)->ts_ns - mark.ts_ns > LONGEST_LATENCY_NS))
			continue;
		if (!display && i && moment->ts_ns - moment[-1].ts_ns < JOB_BURST_NS)
			continue;
		latest_flip = flip;
		g_array_append_val(draft->marks, mark);
	}
}

/* The chance nearest to `ts_ns` within `tolerance_ns`, or NULL. */
static const struct moment *chance_near(GArray *chances, uint64_t ts_ns, uint64_t tolerance_ns)
{
	const size_t next = FIRST_FROM(chances, struct moment, ts_ns, ts_ns);
	const struct moment *best = NULL;

	for (size_t i = minus(next, 1); i <= next && i < chances->len; i++) {
		const struct moment *chance = &g_array_index(chances, struct moment, i);

		if (is_near(chance->ts_ns, ts_ns, tolerance_ns)) {
			best = chance;
			tolerance_ns = MAX(chance->ts_ns, ts_ns) - MIN(chance->ts_ns, ts_ns);
		}
	}
	return best;
}

/* Where a frame was due and none woke the compositor, a chance at that time is taken for it. */
static void add_silent_frames(struct draft *draft, GArray *chances)
{
	g_autoptr(GArray) intervals = NEW_ARRAY(uint64_t);
	const size_t count = draft->marks->len;

	for (size_t i = 1; i < count; i++) {
		uint64_t interval_ns =
			draft_mark(draft, i)->ts_ns - draft_mark(draft, i - 1)->ts_ns;

		g_array_append_val(intervals, interval_ns);
	}

	const uint64_t pace_ns = median_of(intervals);

	for (size_t i = 1; i < count && pace_ns; i++) {
		const uint64_t end_ns = draft_mark(draft, i)->ts_ns;
		uint64_t at_ns = draft_mark(draft, i - 1)->ts_ns;
		const struct moment *chance;

		while (at_ns + pace_ns + pace_ns / 2 < end_ns &&
		       (chance = chance_near(chances, at_ns + pace_ns, pace_ns / 3))) {
			const struct frame_mark mark = mark_at(chance);

			g_array_append_val(draft->marks, mark);
			at_ns = chance->ts_ns;
		}
	}
	g_array_sort(draft->marks, compare_times);
}

void client_finder_draft(struct client_finder *finder, const struct draft *display, bool infer,
			 GPtrArray *drafts)
{
	for (size_t i = 0; i < finder->clients->len; i++) {
		const struct client *client = finder->clients->pdata[i];
		struct draft *draft;

		if (drafts_have(drafts, client->process) ||
		    display_finder_is_compositor(finder->displays, client->process))
			continue;
		if (display && client->wakes->len * 8 >= client->jobs->len) {
			draft = draft_add(drafts, DRAFT_WITNESS, client->process, "sched_waking",
					  "its wake-ups of the compositor");
			add_frames(draft, client->wakes, display);
			add_silent_frames(draft, client->chances);
		} else {
			draft = draft_add(drafts, DRAFT_WITNESS, client->process, "GPU jobs",
					  "its GPU submissions");
			add_frames(draft, client->jobs, display);
		}
		if (infer && draft_is_regular(draft))
			draft->kind = DRAFT_INFERRED;
	}
}

struct client_finder *client_finder_new(struct model *model, const struct display_finder *displays)
{
	struct client_finder *finder = g_new(struct client_finder, 1);

	*finder = (struct client_finder){
		.displays = displays,
		.clients = g_ptr_array_new_with_free_func(client_free),
		.by_process = g_hash_table_new(NULL, NULL),
		.slept_ns = g_array_new(false, true, sizeof(uint64_t)),
	};
	model_add_sink(model, &(struct model_sink){ .context = finder,
						    .wakeup = on_wakeup,
						    .cpu_span = on_cpu_span,
						    .gpu_job = on_gpu_job });
	return finder;
}

void client_finder_set_order(struct client_finder *finder, uint64_t order)
{
	finder->order = order;
}

void client_finder_free(struct client_finder *finder)
{
	g_ptr_array_unref(finder->clients);
	g_hash_table_unref(finder->by_process);
	g_array_unref(finder->slept_ns);
	g_free(finder);
}
