/*
 * From Android 12, SurfaceFlinger states each frame's deadline and whether it was met. That
 * verdict replaces ours. The frames found from slices still tell which threads drew.
 */
#include "analysis/frames/adapters/beat.h"
#include "common/util/units.h"

enum {
	EXPECTED_SURFACE,
	EXPECTED_DISPLAY,
	ACTUAL_SURFACE,
	ACTUAL_DISPLAY,
};

enum {
	TOKEN,
	DURATION,
	JANK,
};

enum {
	SF_SCHEDULING = 1 << 1,
	DISPLAY_HAL = 1 << 3,
	SF_CPU_DEADLINE_MISSED = 1 << 4,
	SF_GPU_DEADLINE_MISSED = 1 << 5,
	APP_DEADLINE_MISSED = 1 << 6,
	SF_FAULTS = SF_SCHEDULING | DISPLAY_HAL | SF_CPU_DEADLINE_MISSED | SF_GPU_DEADLINE_MISSED,
};

struct process {
	const struct thread *thread;
	const struct draft *found; /* from slices, or NULL */
	GHashTable *expected;      /* notes, by token */
	GHashTable *marks;         /* 1 more than the index, by token */
	struct draft *draft;
};

static void process_free(void *pointer)
{
	struct process *process = pointer;

	g_hash_table_unref(process->expected);
	g_hash_table_unref(process->marks);
	g_free(process);
}

static struct process *process_of(GHashTable *processes, const struct thread *thread,
				  const GPtrArray *drafts)
{
	struct process *process = g_hash_table_lookup(processes, thread);

	if (process)
		return process;
	process = g_new(struct process, 1);
	*process = (struct process){ thread, NULL, g_hash_table_new(g_int64_hash, g_int64_equal),
				     g_hash_table_new(g_int64_hash, g_int64_equal) };
	for (size_t i = 0; i < drafts->len; i++) {
		const struct draft *draft = drafts->pdata[i];

		if (draft->process == thread && draft->on_demand && draft->marks->len)
			process->found = draft;
	}
	g_hash_table_insert(processes, (void *)thread, process);
	return process;
}

static uint64_t duration_of(const struct note *note)
{
	return MAX((int64_t)note->values[DURATION], 0);
}

/* The frame ends when the GPU has, so the threads' part is the last that was over by then. */
static struct frame_mark drawn_mark(const struct draft *found, const struct note *actual)
{
	const uint64_t end_ns = actual->start_ns + duration_of(actual);
	const size_t after =
		found ? FIRST_FROM(found->marks, struct frame_mark, event_ns, end_ns + NS_PER_MS)
		      : 0;
	const struct frame_mark *near = found ? draft_mark(found, minus(after, 1)) : NULL;
	struct frame_mark mark = { .event_ns = end_ns };

	if (after && near->event_ns >= actual->start_ns) {
		mark = *near;
	} else if (near) {
		mark.thread = near->thread;
		mark.helper = near->helper;
		mark.tid = near->tid;
	}
	mark.ts_ns = mark.work_end_ns = end_ns;
	mark.event_ns = MIN(mark.event_ns, end_ns);
	return mark;
}

static void add_frame(struct process *process, const struct note *actual, GArray *beat)
{
	const struct note *expected =
		g_hash_table_lookup(process->expected, &actual->values[TOKEN]);
	const size_t known =
		GPOINTER_TO_SIZE(g_hash_table_lookup(process->marks, &actual->values[TOKEN]));
	struct frame_mark mark = drawn_mark(process->found, actual);
	GArray *marks = process->draft->marks;

	mark.refresh_ns = mark.refresh_ns ?: MIN(beat_refresh_ns(beat, mark.ts_ns), BEAT_60_HZ_NS);
	mark.work_start_ns = MIN(actual->start_ns, (expected ?: actual)->start_ns);
	mark.demand = (struct demand){
		.budget_ns =
			expected ? expected->start_ns + duration_of(expected) - mark.work_start_ns
				 : 0,
		.missed = actual->values[JANK] &
			  (actual->sign == ACTUAL_DISPLAY ? SF_FAULTS : APP_DEADLINE_MISSED),
		.judged = true,
	};
	if (!known) {
		g_array_append_val(marks, mark);
		g_hash_table_insert(process->marks, (void *)&actual->values[TOKEN],
				    GSIZE_TO_POINTER(marks->len));
		return;
	}

	/* Another window of the same refresh. */
	struct frame_mark *first = draft_mark(process->draft, known - 1);

	mark.demand.missed |= first->demand.missed;
	first->demand.missed = mark.demand.missed;
	if (mark.ts_ns > first->ts_ns)
		*first = mark;
}

static void conclude(UNUSED void *thread, void *value, void *drafts)
{
	const struct process *process = value;
	struct draft *draft = process->draft;

	if (!draft)
		return;
	for (size_t i = 1; i < draft->marks->len; i++) {
		struct frame_mark *mark = draft_mark(draft, i);

		mark->ts_ns = MAX(mark->ts_ns, mark[-1].ts_ns);
	}
	draft->refresh_ns = draft_usual_refresh_ns(draft);
	if (process->found &&
	    process->found->next.work_start_ns > draft_mark(draft, draft->marks->len - 1)->ts_ns)
		draft->next = process->found->next;
	if (process->found)
		g_ptr_array_remove(drafts, (void *)process->found);
}

/* Buffers that are queued without Choreographer have no token, and so no deadline. */
static void find(GArray *notes, GPtrArray *drafts)
{
	g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	g_autoptr(GArray) beat = beat_of_sign(notes, EXPECTED_DISPLAY);

	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);

		if (note->sign <= EXPECTED_DISPLAY)
			g_hash_table_insert(
				process_of(processes, note->thread->process, drafts)->expected,
				(void *)&note->values[TOKEN], (void *)note);
	}
	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);

		if (note->sign < ACTUAL_SURFACE || (int64_t)note->values[TOKEN] <= 0)
			continue;

		struct process *process = process_of(processes, note->thread->process, drafts);

		if (!process->draft) {
			process->draft = draft_add(
				drafts,
				note->sign == ACTUAL_DISPLAY ? DRAFT_COMPOSITOR : DRAFT_APPLICATION,
				process->thread, note->name, "Android's frame timeline");
			process->draft->on_demand = true;
		}
		add_frame(process, note, beat);
	}
	g_hash_table_foreach(processes, conclude, drafts);
}

#define FIELDS                                                                                     \
	{                                                                                          \
		[TOKEN] = "token", "dur_ns", "jank_type"                                           \
	}

const struct adapter frame_timeline_adapter = {
	(const struct sign[]){
		[EXPECTED_SURFACE] = { SIGN_EVENT, "expected_surface_frame", .fields = FIELDS },
		[EXPECTED_DISPLAY] = { SIGN_EVENT, "expected_display_frame", .fields = FIELDS },
		[ACTUAL_SURFACE] = { SIGN_EVENT, "actual_surface_frame", .fields = FIELDS },
		[ACTUAL_DISPLAY] = { SIGN_EVENT, "actual_display_frame", .fields = FIELDS },
		{},
	},
	find,
};
