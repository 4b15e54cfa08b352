/*
 * An application's frames. Those of its views pass from a turn of the UI thread through
 * RenderThread's DrawFrame, one for each window, to a queued buffer. A game, Flutter or a video
 * decoder queues buffers from a thread of its own, which is a series of its own.
 */
#include "analysis/frames/adapters/android/android.h"

/* One thread, as far as the notes have been read. */
struct lane {
	const struct thread *thread;
	bool renders, queues; /* anywhere in the trace */
	GArray *turns;        /* struct note */
	/* Its latest DrawFrame, and the turn that asked for it. */
	const struct note *draw;
	const struct lane *asker;
	size_t asker_turn;
	uint64_t dequeued_ns, dequeue_start_ns, waited_ns, queued_ns;
	GArray *own_marks;
	const char *own_source;
};

struct app {
	const struct android *android;
	enum android_sign turn_sign;
	GPtrArray *lanes, *ui_lanes;
	GHashTable *by_thread;
	struct draft *views;
};

static void lane_free(void *pointer)
{
	struct lane *lane = pointer;

	g_array_unref(lane->turns);
	g_array_unref(lane->own_marks);
	g_free(lane);
}

static struct lane *lane_of(struct app *app, const struct thread *thread)
{
	struct lane *lane = g_hash_table_lookup(app->by_thread, thread);

	if (!lane) {
		lane = g_new(struct lane, 1);
		*lane = (struct lane){ thread, .turns = NEW_ARRAY(struct note),
				       .own_marks = NEW_ARRAY(struct frame_mark) };
		/* The category view has its slices. Without that, only its name tells. */
		lane->renders =
			!app->android->has_view && strcmp(thread->name, "RenderThread") == 0;
		g_ptr_array_add(app->lanes, lane);
		g_hash_table_insert(app->by_thread, (void *)thread, lane);
	}
	return lane;
}

static bool contains(const struct note *outer, const struct note *inner)
{
	return outer && (outer->unfinished || inner->start_ns <= outer->end_ns);
}

static const struct note *latest_turn(const struct lane *lane)
{
	return lane->turns->len ? note_at(lane->turns, lane->turns->len - 1) : NULL;
}

/* A UI thread waits in its turn until its DrawFrame has begun. From Android 12 both are numbered.
 */
static void find_asker(const struct app *app, struct lane *lane)
{
	lane->asker = NULL;
	for (size_t i = 0; i < app->ui_lanes->len; i++) {
		const struct lane *other = app->ui_lanes->pdata[i];
		const struct note *turn = latest_turn(other);
		const bool is_same = turn->values[0] != NOTE_NO_VALUE &&
				     turn->values[0] == lane->draw->values[0];

		if (is_same ||
		    (contains(turn, lane->draw) &&
		     (!lane->asker || turn->end_ns < latest_turn(lane->asker)->end_ns))) {
			lane->asker = other;
			lane->asker_turn = other->turns->len - 1;
		}
		if (is_same)
			break;
	}
}

/* `last` is the note that ends the work, and `start_ns` is its start if no turn asked for it. */
static void add_view_frame(struct app *app, struct lane *lane, const struct note *last,
			   const struct lane *asker, size_t turn, uint64_t start_ns)
{
	struct draft *views = app->views;
	struct frame_mark mark = mark_of(last);
	struct frame_mark *latest =
		views->marks->len ? draft_mark(views, views->marks->len - 1) : NULL;

	mark.ts_ns = mark.event_ns = last->end_ns;
	mark.work_start_ns = start_ns;
	mark.demand.waited_ns = TAKE_VALUE(lane->waited_ns, 0);
	android_set_refresh(app->android, VSYNC_APP, &mark);
	if (asker)
		android_set_turn(app->android, VSYNC_APP, asker->turns, turn, &mark);
	mark.demand.follows = asker && turn && latest && latest->helper == asker->thread &&
			      note_at(asker->turns, turn - 1)->start_ns <= latest->ts_ns;
	if (last->unfinished) {
		views->next = mark;
	} else if (latest &&
		   (mark.ts_ns <= latest->ts_ns ||
		    is_near(mark.work_start_ns, latest->work_start_ns, mark.refresh_ns / 4))) {
		/* Another window of the same refresh. */
		latest->ts_ns = latest->event_ns = latest->work_end_ns =
			MAX(mark.ts_ns, latest->ts_ns);
		latest->demand.waited_ns += mark.demand.waited_ns;
	} else {
		g_array_append_val(views->marks, mark);
	}
}

/* The far side of another process's queue has a slice of the same name. */
static bool serves_binder(const struct thread *thread)
{
	return strcasestr(thread->name, "binder");
}

static void add_queued(struct app *app, struct lane *lane, const struct note *note)
{
	const bool is_main = lane->thread == lane->thread->process;
	const uint64_t start_ns = TAKE_VALUE(lane->dequeue_start_ns, 0) ?: note->start_ns;
	struct frame_mark mark = mark_of(note);

	lane->queued_ns = note->end_ns;
	if (contains(lane->draw, note)) {
		add_view_frame(app, lane, note, lane->asker, lane->asker_turn,
			       lane->draw->start_ns);
	} else if ((is_main || app->turn_sign == TRAVERSALS) && contains(latest_turn(lane), note)) {
		add_view_frame(app, lane, note, lane, lane->turns->len - 1, start_ns);
	} else if (lane->renders) {
		/* It runs some animations alone, and may dequeue long before it draws. */
		const uint64_t tick_ns =
			beat_before(app->android->ticks[VSYNC_APP], note->start_ns);

		add_view_frame(app, lane, note, NULL, 0,
			       start_ns + 4 * BEAT_60_HZ_NS < note->start_ns
				       ? MAX(tick_ns, note->start_ns - BEAT_60_HZ_NS / 2)
				       : start_ns);
	} else if (!serves_binder(lane->thread) &&
		   !g_str_has_prefix(lane->thread->name, "hwuiTask")) {
		mark.ts_ns = mark.event_ns = note->unfinished ? note->start_ns : note->end_ns;
		android_set_refresh(app->android, VSYNC_APP, &mark);
		g_array_append_val(lane->own_marks, mark);
		lane->own_source = note->name;
	}
}

/* A buffer queue within the process repeats each of these slices inside the first. */
static void read_note(struct app *app, const struct note *note)
{
	struct lane *lane = lane_of(app, note->thread);

	if (note->sign == app->turn_sign) {
		if (!lane->turns->len)
			g_ptr_array_add(app->ui_lanes, lane);
		g_array_append_vals(lane->turns, note, 1);
	} else if (note->sign == DRAW_FRAME && lane->renders) {
		app->views->next = (struct frame_mark){ 0 };
		lane->draw = note;
		lane->waited_ns = 0;
		find_asker(app, lane);
		if (!lane->queues || note->unfinished)
			add_view_frame(app, lane, note, lane->asker, lane->asker_turn,
				       note->start_ns);
	} else if (note->sign == DEQUEUE && note->start_ns >= lane->dequeued_ns) {
		lane->dequeued_ns = note->end_ns;
		lane->dequeue_start_ns = note->start_ns;
		lane->waited_ns += note->end_ns - note->start_ns;
	} else if ((note->sign == QUEUE || note->sign == SWAP) &&
		   note->start_ns >= lane->queued_ns &&
		   (app->android->has_gfx || app->android->has_view)) {
		add_queued(app, lane, note);
	}
}

/* After the last frame, its UI thread may be in a turn, or kept from the next one. */
static void find_next(const struct app *app, struct draft *views)
{
	const struct frame_mark *last = draft_mark(views, views->marks->len - 1);
	const struct lane *lane = g_hash_table_lookup(app->by_thread, last->helper);

	if (views->next.ts_ns > last->ts_ns)
		return;
	views->next = (struct frame_mark){ .refresh_ns = last->refresh_ns };
	if (!lane)
		return;
	views->next.tid = lane->thread->tid;
	android_set_turn(app->android, VSYNC_APP, lane->turns,
			 lane->turns->len - latest_turn(lane)->unfinished, &views->next);
}

/* A decoder queues its pictures ahead of their time, and unevenly. */
static bool decodes(const struct thread *thread)
{
	return strstr(thread->name, "Codec") || strstr(thread->name, "NuPlayer");
}

static void draft_own_frames(const struct lane *lane, GPtrArray *drafts)
{
	const struct thread *thread = lane->thread;
	g_autofree char *part = g_strdup_printf("thread %s%s(%d)", thread->name,
						*thread->name ? " " : "", thread->tid);
	struct draft *draft = draft_add(
		drafts, decodes(thread) ? DRAFT_INFERRED : DRAFT_APPLICATION, thread->process,
		lane->own_source, "%s on its %s", lane->own_source, part);

	draft->part = TAKE(part);
	g_array_append_vals(draft->marks, lane->own_marks->data, lane->own_marks->len);
	draft_merge_bursts(draft);
	draft->refresh_ns = draft_usual_refresh_ns(draft);
}

static struct draft *add_views(const struct app *app, const GArray *notes, GPtrArray *drafts)
{
	const struct note *turn = first_note(notes, app->turn_sign),
			  *draw = first_note(notes, DRAW_FRAME);
	const char *first = turn ? turn->name : "RenderThread";
	struct draft *views =
		draft_add(drafts, DRAFT_APPLICATION, note_at(notes, 0)->thread->process,
			  turn ? turn->name : "queueBuffer", "%s to %s", first,
			  draw && !app->android->has_gfx ? draw->name : "the queued buffer");

	views->on_demand = true;
	return views;
}

void android_app_find(const struct android *android, const GArray *notes, GPtrArray *drafts)
{
	g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func(lane_free);
	g_autoptr(GPtrArray) ui_lanes = g_ptr_array_new();
	g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
	struct app app = { android,   first_note(notes, DO_FRAME) ? DO_FRAME : TRAVERSALS,
			   lanes,     ui_lanes,
			   by_thread, NULL };

	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);
		struct lane *lane = lane_of(&app, note->thread);

		/* Chrome and others have a DrawFrame too. */
		lane->renders |= note->sign == DRAW_FRAME && !note->instant && android->has_view;
		lane->queues |= note->sign == QUEUE || note->sign == SWAP;
	}
	app.views = add_views(&app, notes, drafts);
	for (size_t i = 0; i < notes->len; i++)
		read_note(&app, note_at(notes, i));
	app.views->refresh_ns = draft_usual_refresh_ns(app.views);
	if (app.views->marks->len)
		find_next(&app, app.views);
	for (size_t i = 0; i < lanes->len; i++)
		if (((struct lane *)lanes->pdata[i])->own_marks->len > 1)
			draft_own_frames(lanes->pdata[i], drafts);
	/* Turns that draw nothing are no frames, however regular. */
	if (ui_lanes->len && android->has_draws)
		drafts_bar(drafts, note_at(notes, 0)->thread->process);
}
