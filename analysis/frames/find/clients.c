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
	uint64_t ts_ns;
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
	struct tape *wakes, *jobs, *chances; /* struct moment */
	GArray *commit_runs;                 /* uint64_t: the lengths of the runs that woke it */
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
	struct shelf *shelf;
};

static void client_free(void *pointer)
{
	struct client *client = pointer;

	g_array_unref(client->commit_runs);
	g_free(client);
}

static struct client *client_of(struct client_finder *finder, const struct thread *thread)
{
	struct client *client = g_hash_table_lookup(finder->by_process, thread->process);

	if (!client) {
		client = g_new(struct client, 1);
		*client = (struct client){ thread->process, .commit_runs = NEW_ARRAY(uint64_t) };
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
		TAPE_ADD(finder->shelf, &client_of(finder, thread)->chances, &runner->run);
	*runner = (struct runner){ answers ? waker : runner->server,
				   .run = { .thread = thread, .prompted = answers } };
	if (wakeup->by_interrupt || !serves(finder, thread, waker))
		return;

	const struct moment moment = { wakeup->ts_ns, .thread = waker };

	runner = runner_of(finder, waker);
	runner->server = thread;
	runner->woke_server = true;
	TAPE_ADD(finder->shelf, &client_of(finder, waker)->wakes, &moment);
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
	const struct moment moment = { job->submit_ns, .thread = job->submitter };

	if (job->submitter && job->submitter->tid && !thread_is_kernel(job->submitter))
		TAPE_ADD(finder->shelf, &client_of(finder, job->submitter)->jobs, &moment);
}

static struct frame_mark mark_at(const struct moment *moment)
{
	return (struct frame_mark){ moment->ts_ns, moment->ts_ns, .thread = moment->thread,
				    .tid = moment->thread->tid };
}

static size_t next_flip(const struct draft *display, uint64_t ts_ns)
{
	return FIRST_FROM(display->marks, struct frame_mark, ts_ns, ts_ns);
}

/* What reaches the display with one flip is one frame, and what no flip follows is none. */
static void add_frames(struct draft *draft, struct tape *moments, const struct draft *display)
{
	size_t flip = 0, latest_flip = SIZE_MAX;
	uint64_t latest_ns = 0;

	for (size_t i = 0; i < tape_length(moments); i++) {
		const struct moment *moment = TAPE_PEEK(moments, struct moment, i);
		const uint64_t ts_ns = moment->ts_ns, earlier_ns = TAKE_VALUE(latest_ns, ts_ns);

		if (display && flip < display->marks->len &&
		    draft_mark(display, flip)->ts_ns < ts_ns)
			flip = next_flip(display, ts_ns);
		if (display && (flip == display->marks->len || flip == latest_flip ||
				draft_mark(display, flip)->ts_ns - ts_ns > LONGEST_LATENCY_NS))
			continue;
		if (!display && i && ts_ns - earlier_ns < JOB_BURST_NS)
			continue;
		latest_flip = flip;

		const struct frame_mark mark = mark_at(moment);

		g_array_append_val(draft->marks, mark);
	}
}

/* The compositor also wakes a client for input, and to say that a frame was shown: short runs. */
static void add_silent_commits(struct shelf *shelf, struct client *client)
{
	const uint64_t least_ns = client->commit_runs->len >= FEWEST_COMMITS
					  ? MIN(median_of(client->commit_runs) / 2, LONG_RUN_NS)
					  : LONG_RUN_NS;

	for (size_t i = 0; i < tape_length(client->chances); i++) {
		const struct moment *chance = TAPE_PEEK(client->chances, struct moment, i);

		if (!chance->prompted || chance->ran_ns >= least_ns)
			TAPE_ADD(shelf, &client->wakes, chance);
	}
}

int client_finder_finish(struct client_finder *finder, struct error *err)
{
	for (size_t i = 0; i < finder->clients->len; i++) {
		struct client *client = finder->clients->pdata[i];

		if (shelf_check(finder->shelf, err) < 0)
			return error_result(err);
		add_silent_commits(finder->shelf, client);
		if (TAPE_SORT(&client->wakes, struct moment, ts_ns, err) < 0 ||
		    TAPE_SORT(&client->jobs, struct moment, ts_ns, err) < 0 ||
		    shelf_check(finder->shelf, err) < 0)
			return error_result(err);
	}
	return 0;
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
		if (display && tape_length(client->wakes) * 8 >= tape_length(client->jobs)) {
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

struct client_finder *client_finder_new(struct model *model, struct shelf *shelf,
					const struct display_finder *displays)
{
	struct client_finder *finder = g_new(struct client_finder, 1);

	*finder = (struct client_finder){
		.displays = displays,
		.shelf = shelf,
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

bool client_finder_has_clients(const struct client_finder *finder)
{
	return finder->clients->len;
}

void client_finder_free(struct client_finder *finder)
{
	g_ptr_array_unref(finder->clients);
	g_hash_table_unref(finder->by_process);
	g_array_unref(finder->runners);
	g_free(finder);
}
