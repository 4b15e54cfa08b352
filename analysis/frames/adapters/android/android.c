#include "analysis/frames/adapters/android/android.h"

#include "common/frames/judgement.h"
#include "common/util/units.h"

/* Longer than any that a device is tuned to. */
#define LONGEST_BUDGET_NS (50 * NS_PER_MS)

/* From Android 12, SurfaceFlinger states how long it leaves for a frame, whatever the refresh. */
static uint64_t budget_at(GArray *budgets, uint64_t ts_ns)
{
	const size_t after = FIRST_FROM(budgets, struct note, start_ns, ts_ns);

	return budgets->len ? MIN(note_at(budgets, minus(after, 1))->values[0], LONGEST_BUDGET_NS)
			    : 0;
}

void android_set_refresh(const struct android *android, enum vsync_client client,
			 struct frame_mark *mark)
{
	mark->refresh_ns = beat_refresh_ns(android->beat, mark->ts_ns);
	if (android->beat_skips)
		mark->refresh_ns = MIN(mark->refresh_ns, BEAT_60_HZ_NS);
	mark->demand.budget_ns = budget_at(android->budgets[client], mark->ts_ns);
}

/*
 * The vsync that a turn answers, or its own start if the trace does not show that. Only a main
 * thread is sure to be on the applications' ticks. A dark screen has made-up ticks that no counter
 * shows, so an old tick counts only if the screen was on afterwards.
 */
static uint64_t vsync_of(const struct android *android, enum vsync_client client,
			 const struct note *turn, uint64_t previous_ns, uint64_t refresh_ns)
{
	const uint64_t start_ns = turn->start_ns;
	uint64_t tick_ns = beat_before(android->ticks[client], start_ns);

	if (turn->thread != turn->thread->process || tick_ns + refresh_ns < start_ns)
		tick_ns = MAX(tick_ns, beat_before(android->ticks[VSYNC_SF], start_ns));
	if (tick_ns <= previous_ns)
		return start_ns;
	if (tick_ns + refresh_ns >= start_ns)
		return tick_ns;

	const uint64_t next_ns = beat_after(android->ticks[VSYNC_SF], start_ns);

	return previous_ns && next_ns && next_ns < turn->end_ns + GAP_PIPELINE_NS ? tick_ns
										  : start_ns;
}

void android_set_turn(const struct android *android, enum vsync_client client, const GArray *turns,
		      size_t index, struct frame_mark *mark)
{
	const struct note *previous = index ? note_at(turns, index - 1) : NULL;
	struct demand *demand = &mark->demand;
	size_t rested = index;

	mark->helper = note_at(turns, 0)->thread;
	if (index < turns->len) {
		demand->turn_ns = note_at(turns, index)->start_ns;
		mark->work_start_ns = vsync_of(android, client, note_at(turns, index),
					       previous ? previous->start_ns : 0, mark->refresh_ns);
		while (rested > 1 &&
		       note_at(turns, rested - 1)->end_ns + GAP_PIPELINE_NS > demand->turn_ns)
			rested--;
	}
	if (!previous)
		return;
	demand->ready_ns = MAX(previous->end_ns, previous->start_ns + mark->refresh_ns);
	demand->rested_ns = note_at(turns, rested - 1)->end_ns;
}

static void find_in_process(const GArray *notes, GPtrArray *drafts, void *android)
{
	if (!surfaceflinger_find(android, notes, drafts))
		android_app_find(android, notes, drafts);
}

static GArray *notes_of_sign(const GArray *notes, enum android_sign sign)
{
	GArray *found = NEW_ARRAY(struct note);

	for (size_t i = 0; i < notes->len; i++)
		if (note_at(notes, i)->sign == sign)
			g_array_append_vals(found, note_at(notes, i), 1);
	return found;
}

/* Without the category gfx there are no ticks, but the turns of a main thread follow them. */
static GArray *beat_of_turns(const GArray *notes)
{
	GArray *ticks = NEW_ARRAY(uint64_t);

	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);

		if (note->sign == DO_FRAME && note->thread &&
		    note->thread == note->thread->process &&
		    note->start_ns >= beat_before(ticks, note->start_ns) + BEAT_60_HZ_NS / 3)
			beat_add(ticks, note->start_ns);
	}
	return ticks;
}

static void find(GArray *notes, GPtrArray *drafts)
{
	g_autoptr(GArray) app_ticks = beat_of_sign(notes, APP_TICK);
	g_autoptr(GArray) sf_ticks = beat_of_sign(notes, SF_TICK);
	g_autoptr(GArray) hardware_ticks = beat_of_sign(notes, HARDWARE_TICK);
	g_autoptr(GArray) turns = beat_of_turns(notes);
	g_autoptr(GArray) app_budgets = notes_of_sign(notes, APP_BUDGET);
	g_autoptr(GArray) sf_budgets = notes_of_sign(notes, SF_BUDGET);
	GArray *const beats[] = { app_ticks, hardware_ticks, sf_ticks, turns };
	size_t best = 0;

	while (best + 1 < ARRAY_SIZE(beats) &&
	       beats[best]->len <= MAX(sf_ticks->len, turns->len) / 8)
		best++;

	struct android android = {
		.ticks = { app_ticks, sf_ticks->len ? sf_ticks : app_ticks },
		.budgets = { app_budgets, sf_budgets },
		.beat = beats[best],
		.beat_skips = beats[best] == sf_ticks || beats[best] == turns,
		.has_gfx = first_note(notes, QUEUE) || first_note(notes, DEQUEUE),
		.has_view = first_note(notes, DO_FRAME) || first_note(notes, TRAVERSALS),
	};

	android.has_draws = android.has_gfx || first_note(notes, DRAW_FRAME);
	for_each_process(notes, drafts, find_in_process, &android);
}

const struct adapter android_adapter = {
	(const struct sign[]){
		[APP_TICK] = { SIGN_COUNTER, .name = "VSYNC-app|VSYNC" },
		[SF_TICK] = { SIGN_COUNTER, .name = "VSYNC-sf|VSYNC-appSf" },
		[HARDWARE_TICK] = { SIGN_COUNTER, .name = "ARC_VSYNC|HW_VSYNC_0" },
		[APP_BUDGET] = { SIGN_COUNTER, .name = "VsyncWorkDuration-app" },
		[SF_BUDGET] = { SIGN_COUNTER, .name = "VsyncWorkDuration-sf" },
		[DO_FRAME] = { SIGN_SLICE, .name = "Choreographer#doFrame" },
		[TRAVERSALS] = { SIGN_SLICE, .name = "performTraversals" },
		[DRAW_FRAME] = { SIGN_SLICE, .name = "DrawFrame|DrawFrames" },
		[DEQUEUE] = { SIGN_SLICE, .name = "dequeueBuffer" },
		[QUEUE] = { SIGN_SLICE, .name = "queueBuffer" },
		[SWAP] = { SIGN_SLICE, .name = "eglSwapBuffers*|QueuePresentKHR" },
		[SF_TURN] = { SIGN_SLICE,
			      .name = "commit|commit *ms|commit * "
				      "(adjusted)|onMessageInvalidate*|handleMessageInvalidate|"
				      "handlePageFlip" },
		[SF_MISSED] = { SIGN_COUNTER, .name = "FrameMissed|PrevFrameMissed" },
		[SF_COMPOSITE] = { SIGN_SLICE, .name = "composite" },
		[SF_REFRESH] = { SIGN_SLICE, .name = "onMessageRefresh|handleMessageRefresh" },
		[SF_POST_COMPOSITION] = { SIGN_SLICE, .name = "postComposition" },
		[SF_POST_FRAMEBUFFER] = { SIGN_SLICE, .name = "postFramebuffer" },
		{},
	},
	find,
};
