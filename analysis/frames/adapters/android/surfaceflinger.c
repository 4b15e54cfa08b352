/* SurfaceFlinger's frames: its compositions. It makes one only when a layer has changed. */
#include "analysis/frames/adapters/android/android.h"

/* "composite" and "commit" could be anyone's. */
static bool is_surfaceflinger(const GArray *notes)
{
	return g_ascii_strcasecmp(note_at(notes, 0)->thread->process->name, "surfaceflinger") ==
		       0 ||
	       first_note(notes, SF_TICK) || first_note(notes, SF_MISSED) ||
	       first_note(notes, SF_REFRESH) || first_note(notes, SF_POST_COMPOSITION) ||
	       first_note(notes, SF_POST_FRAMEBUFFER);
}

/* It learns at its next turn that a frame has not reached the screen. The frame lasts until then.
 */
static void note_miss(struct draft *draft, uint64_t ts_ns)
{
	struct frame_mark *mark = draft_mark(draft, draft->marks->len - 1);

	mark->demand.missed = true;
	mark->ts_ns = MAX(mark->ts_ns, MIN(ts_ns, mark->work_start_ns + 2 * mark->refresh_ns));
}

static void add_frame(const struct android *android, struct draft *draft, GArray *turns,
		      const struct note *note)
{
	const uint64_t latest_ns =
		draft->marks->len ? draft_mark(draft, draft->marks->len - 1)->event_ns : 0;
	struct frame_mark mark = mark_of(note);

	/* Without a turn of its own in the trace, it stands for one. */
	if (!turns->len || note_at(turns, turns->len - 1)->start_ns < latest_ns)
		g_array_append_vals(turns, note, 1);
	g_array_index(turns, struct note, turns->len - 1).end_ns = note->end_ns;
	mark.event_ns = note->end_ns;
	mark.ts_ns = MAX(note->end_ns,
			 draft->marks->len ? draft_mark(draft, draft->marks->len - 1)->ts_ns : 0);
	android_set_refresh(android, VSYNC_SF, &mark);
	android_set_turn(android, VSYNC_SF, turns, turns->len - 1, &mark);
	if (note->unfinished)
		draft->next = mark;
	else
		g_array_append_val(draft->marks, mark);
}

bool surfaceflinger_find(const struct android *android, const GArray *notes, GPtrArray *drafts)
{
	g_autoptr(GArray) turns = NEW_ARRAY(struct note);
	const struct note *first = NULL;

	if (!is_surfaceflinger(notes))
		return false;
	for (unsigned int sign = SF_COMPOSITE; !first && sign <= SF_POST_FRAMEBUFFER; sign++)
		first = first_note(notes, sign);
	drafts_bar(drafts, note_at(notes, 0)->thread->process);
	if (!first)
		return true;

	struct draft *draft = draft_add(drafts, DRAFT_COMPOSITOR, first->thread->process,
					first->name, "SurfaceFlinger's %s", first->name);

	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);

		if (note->sign == SF_MISSED && note->values[0] && draft->marks->len)
			note_miss(draft, note->start_ns);
		if (note->thread != first->thread ||
		    (note->sign != SF_TURN && note->sign != first->sign))
			continue;
		draft->next = (struct frame_mark){ 0 };
		if (note->sign == first->sign)
			add_frame(android, draft, turns, note);
		else if (!turns->len || note_at(turns, turns->len - 1)->unfinished ||
			 note->start_ns >= note_at(turns, turns->len - 1)->end_ns)
			g_array_append_vals(turns, note, 1);
	}
	draft->on_demand = true;
	draft->refresh_ns = draft_usual_refresh_ns(draft);
	return true;
}
