#include "analysis/frames/find/clients.h"

#include "analysis/frames/find/activity.h"
#include "common/util/units.h"

/* Without flips, a pause of this length ends the jobs of one frame. */
#define JOB_BURST_NS (4 * NS_PER_MS)
/* A frame reaches the display within this. */
#define LONGEST_LATENCY_NS (100 * NS_PER_MS)

/* A commit is this close to the end of the run that makes it. */
#define COMMIT_NS (2 * NS_PER_MS)
/* No program needs this long to read an event and draw nothing. */
#define LONG_RUN_NS (4 * NS_PER_MS)

enum {
	FEWEST_COMMITS = 5 /* to tell how long the run of a commit is */
};

struct moment {
	uint64_t ts_ns, order;
	const struct thread *thread;
	uint64_t ran_ns; /* since the thread woke */
	bool prompted;   /* by the compositor */
};

/*
 * A commit wakes the compositor only if that is asleep. So a run is a chance of a commit if the
 * compositor was awake at its end, and the thread then slept until the compositor answered.
 */
struct client {
	const struct thread *process;
	GArray *wakes, *jobs, *chances; /* struct moment */
	GArray *commit_runs;            /* uint64_t: the lengths of the runs that woke it */
};

/* A thread, since it last woke. */
struct runner {
	const struct thread *server; /* the compositor's thread that it last dealt with, or NULL */
	uint64_t slept_ns;           /* 0 while it is awake */
	struct moment run;
	bool woke_server, is_chance;
};

struct client_finder {
	const struct display_finder *displays;
	GPtrArray *clients;
	GHashTable *by_process;
	GArray *runners; /* by thread.index */
	uint64_t order;
};

static void client_free(void *pointer)
{
	struct client *client = pointer;

	g_array_unref(client->wakes);
	g_array_unref(client->jobs);
	g_array_unref(client->chances);
	g_array_unref(client->commit_runs);
	g_free(client);
}

static struct client *client_of(struct client_finder *finder, const struct thread *thread)
{
	struct client *client = g_hash_table_lookup(finder->by_process, thread->process);

	if (!client) {
		client = g_new(struct client, 1);
		*client = (struct client){ thread->process, .wakes = NEW_ARRAY(struct moment),
					   .jobs = NEW_ARRAY(struct moment),
					   .chances = NEW_ARRAY(struct moment),
					   .commit_runs = NEW_ARRAY(uint64_t) };
		g_ptr_array_add(finder->clients, client);
		g_hash_table_insert(finder->by_process, (void *)thread->process, client);
	}
	return client;
}

/* The result is good until the next call. */
static struct runner *runner_of(struct client_finder *finder, const struct thread *thread)
{
	if (thread->index >= finder->runners->len)
		g_array_set_size(finder->runners, thread->index + 1);
	return &g_array_index(finder->runners, struct runner, thread->index);
}

static bool serves(const struct client_finder *finder, const struct thread *server,
		   const struct thread *client)
{
	return client->tid && server->process != client->process &&
	       display_finder_is_compositor(finder->displays, server->process) &&
	       !thread_is_kernel(client);
}

static void on_wakeup(void *context, const struct wakeup *wakeup)
{
	struct client_finder *finder = context;
	const struct thread *waker = wakeup->waker, *thread = wakeup->thread;
	const bool answers = !wakeup->by_interrupt && serves(finder, waker, thread);
	struct runner *runner = runner_of(finder, thread);

	if (answers && runner->is_chance)
		g_array_append_val(client_of(finder, thread)->chances, runner->run);
	*runner = (struct runner){ answers ? waker : runner->server,
				   .run = { .thread = thread, .prompted = answers } };
	if (wakeup->by_interrupt || !serves(finder, thread, waker))
		return;

	const struct moment moment = { wakeup->ts_ns, finder->order, .thread = waker };

	runner = runner_of(finder, waker);
	runner->server = thread;
	runner->woke_server = true;
	g_array_append_val(client_of(finder, waker)->wakes, moment);
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	struct client_finder *finder = context;
	const struct thread *server = runner_of(finder, span->thread)->server;
	const uint64_t server_slept_ns = server ? runner_of(finder, server)->slept_ns : 0;
	struct runner *runner = runner_of(finder, span->thread);

	runner->run.ran_ns += span->end_ns - span->start_ns;
	if (span->end_state != THREAD_SLEEPING)
		return;
	runner->slept_ns = runner->run.ts_ns = span->end_ns;
	runner->run.order = finder->order;
	runner->run.thread = span->thread;
	if (runner->woke_server)
		g_array_append_val(client_of(finder, span->thread)->commit_runs,
				   runner->run.ran_ns);
	else if (server)
		runner->is_chance =
			!server_slept_ns ||
			server_slept_ns > MAX(span->start_ns, minus(span->end_ns, COMMIT_NS));
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	struct client_finder *finder = context;
	const struct moment moment = { job->submit_ns, finder->order, .thread = job->submitter };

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

/* The compositor also wakes a client for input, and to say that a frame was shown: short runs. */
static void add_silent_commits(const struct client *client)
{
	const uint64_t least_ns = client->commit_runs->len >= FEWEST_COMMITS
					  ? MIN(median_of(client->commit_runs) / 2, LONG_RUN_NS)
					  : LONG_RUN_NS;

	for (size_t i = 0; i < client->chances->len; i++) {
		const struct moment *chance = &g_array_index(client->chances, struct moment, i);

		if (!chance->prompted || chance->ran_ns >= least_ns)
			g_array_append_vals(client->wakes, chance, 1);
	}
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
		add_silent_commits(client);
		if (display && client->wakes->len * 8 >= client->jobs->len) {
			draft = draft_add(drafts, DRAFT_WITNESS, client->process, "sched_waking",
					  "its exchanges with the compositor");
			add_frames(draft, client->wakes, display);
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
		.runners = g_array_new(false, true, sizeof(struct runner)),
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
	g_array_unref(finder->runners);
	g_free(finder);
}
