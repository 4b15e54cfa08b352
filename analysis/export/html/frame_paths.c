#include "analysis/export/html/frame_paths.h"

#include <inttypes.h>

#include "analysis/frames/causes/account.h"
#include "analysis/frames/causes/verdict.h"
#include "analysis/frames/explain.h"

enum {
	/* To follow every frame, the analysis holds about 100 bytes for each event. */
	MAX_EVENTS_FOR_ALL_PATHS = 500000
};

/* viewer/page/steps.js has the words for each. */
static const char *const step_names[] = {
	[STEP_RUNNING] = "running",
	[STEP_RUNNABLE] = "runnable",
	[STEP_SLOW_WAKE] = "slowWake",
	[STEP_THROTTLED] = "throttled",
	[STEP_INTERRUPTED] = "interrupted",
	[STEP_MEMORY] = "memory",
	[STEP_STOPPED] = "stopped",
	[STEP_SLEEP] = "sleep",
	[STEP_TIMER] = "timer",
	[STEP_DISK] = "disk",
	[STEP_FENCE] = "fence",
	[STEP_GPU_QUEUED] = "gpuQueued",
	[STEP_GPU_RUNNING] = "gpuRunning",
	[STEP_DISPLAY] = "display",
	[STEP_UNSEEN] = "unseen",
};

struct kept_step {
	uint64_t start_ns, end_ns;
	const char *queue, *fence; /* "" for none */
	enum step_kind kind;
	int32_t tid, waker_tid; /* 0 for none */
	uint32_t cpu;
	bool paced, blamed;
};

struct frame_paths {
	struct path_listener listener;
	GHashTable *steps; /* a GArray of struct kept_step, by struct frame */
	GStringChunk *strings;
};

/* Whether the step is part of the time that the verdict names. */
static bool is_blamed(const struct step *step, const struct finding *finding)
{
	const struct expense *expense =
		finding && finding->kind != FINDING_LOST ? finding->expense : NULL;

	return expense && !step->paced && step->kind != STEP_UNSEEN &&
	       step_cause(step) == expense->cause && payer_of(step) == expense->thread &&
	       step->end_ns > step_at(finding->path, finding->path->len - 1)->start_ns;
}

static const char *keep_fence(GStringChunk *strings, uint64_t context, uint64_t seqno)
{
	g_autofree char *id = g_strdup_printf(FENCE_ID_FORMAT, context, seqno);

	return g_string_chunk_insert_const(strings, id);
}

static struct kept_step keep_step(GStringChunk *strings, const struct step *step,
				  const struct finding *finding)
{
	const bool is_sleep = step->span && (step->kind == STEP_SLEEP || step->kind == STEP_TIMER);
	const struct thread *waker = is_sleep ? waking_thread(step->span) : NULL;
	struct kept_step kept = {
		.start_ns = step->start_ns,
		.end_ns = step->end_ns,
		.queue = "",
		.fence = "",
		.kind = step->kind,
		.tid = step->thread ? step->thread->tid : 0,
		.waker_tid = waker ? waker->tid : 0,
		.cpu = step->cpu,
		.paced = step->paced,
		.blamed = is_blamed(step, finding),
	};

	if (step->job) {
		kept.queue = g_string_chunk_insert_const(strings, step->job->queue);
		kept.fence = keep_fence(strings, step->job->context, step->job->seqno);
	} else if (step->fence) {
		kept.fence = keep_fence(strings, step->fence->context, step->fence->seqno);
	}
	return kept;
}

static void keep_path(void *context, const struct frame *frame, GArray *path,
		      const struct finding *finding)
{
	struct frame_paths *paths = context;
	GArray *steps = g_array_sized_new(false, false, sizeof(struct kept_step), path->len);

	for (size_t i = path->len; i-- > 0;) {
		const struct kept_step kept = keep_step(paths->strings, step_at(path, i), finding);

		g_array_append_val(steps, kept);
	}
	g_hash_table_insert(paths->steps, (void *)frame, steps);
}

struct frame_paths *frame_paths_new(void)
{
	struct frame_paths *paths = g_new(struct frame_paths, 1);

	*paths = (struct frame_paths){
		.listener = { paths, keep_path, MAX_EVENTS_FOR_ALL_PATHS },
		.steps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.strings = g_string_chunk_new(1024),
	};
	return paths;
}

void frame_paths_free(struct frame_paths *paths)
{
	if (!paths)
		return;
	g_hash_table_unref(paths->steps);
	g_string_chunk_free(paths->strings);
	g_free(paths);
}

const struct path_listener *frame_paths_listener(const struct frame_paths *paths)
{
	return &paths->listener;
}

void frame_paths_write(const struct frame_paths *paths, const struct frame *frame,
		       struct model *model, struct tables *tables)
{
	const GArray *steps = g_hash_table_lookup(paths->steps, frame);

	for (size_t i = 0; steps && i < steps->len; i++) {
		const struct kept_step *step = &g_array_index(steps, struct kept_step, i);
		const enum frame_cause cause = step_cause(&(struct step){ .kind = step->kind });

		TABLES_ADD(tables, TABLE_STEPS, step->start_ns, step->end_ns,
			   tables_name(tables, step_names[step->kind]),
			   tables_name(tables, frame_cause_name(cause)), step->paced, step->blamed,
			   tid_cell(model, step->tid, step->start_ns),
			   tid_cell(model, step->waker_tid, step->end_ns), step->cpu,
			   tables_name(tables, step->queue), tables_name(tables, step->fence));
	}
}
