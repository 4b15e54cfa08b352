#include "analysis/frames/find/finder.h"

#include "analysis/frames/find/clients.h"
#include "analysis/frames/find/notes.h"
#include "analysis/read/trace.h"
#include "common/frames/app_events.h"

struct frame_finder {
	struct found_frames found;
	bool by_slice;
	bool lacks_probes; /* the daemon says that some could not be set */
	uint64_t events;   /* fed so far */
	struct activity *activity;
	struct display_finder *displays;
	struct client_finder *clients;
	struct notebook *notebook;
	GArray *marker_losses; /* struct interval */
	const struct event_type *trigger_type;
};

static void on_loss(void *context, const struct loss *loss)
{
	struct frame_finder *finder = context;
	const struct interval interval = { loss->start_ns, loss->end_ns };

	if (strcmp(loss->source, "events") == 0)
		g_array_append_val(finder->found.losses, interval);
	else if (strcmp(loss->source, "markers") == 0)
		g_array_append_val(finder->marker_losses, interval);
	finder->lacks_probes |= strcmp(loss->source, "apps") == 0;
}

static void on_suspend(void *context, const struct slice *suspend)
{
	struct frame_finder *finder = context;
	const struct interval interval = { suspend->start_ns, suspend->end_ns };

	g_array_append_val(finder->found.suspends, interval);
}

struct frame_finder *frame_finder_new(struct trace *trace, struct model *model, struct shelf *shelf,
				      const char *slice)
{
	struct frame_finder *finder = g_new(struct frame_finder, 1);

	*finder = (struct frame_finder){
		.found = { trace, g_ptr_array_new_with_free_func(draft_free), .shelf = shelf,
			   .losses = NEW_ARRAY(struct interval),
			   .suspends = NEW_ARRAY(struct interval) },
		.by_slice = slice,
		.activity = activity_new(model),
		.displays = display_finder_new(model),
		.notebook = notebook_new(model, slice),
		.marker_losses = NEW_ARRAY(struct interval),
		.trigger_type = trace_own_type(trace, RINGTAP_TRIGGER),
	};
	finder->clients = client_finder_new(model, shelf, finder->displays);
	model_add_sink(model, &(struct model_sink){
				      .context = finder, .loss = on_loss, .suspend = on_suspend });
	return finder;
}

void frame_finder_free(struct frame_finder *finder)
{
	g_ptr_array_unref(finder->found.drafts);
	g_array_unref(finder->found.losses);
	g_array_unref(finder->found.suspends);
	g_strfreev(finder->found.slices);
	g_free(finder->found.trigger);
	activity_free(finder->activity);
	client_finder_free(finder->clients);
	display_finder_free(finder->displays);
	notebook_free(finder->notebook);
	g_array_unref(finder->marker_losses);
	g_free(finder);
}

static void note_trigger(struct found_frames *found, const struct event *event)
{
	const struct span reason = event_string(event, event_type_field(event->type, "reason"));

	found->trigger = g_strndup(reason.data ?: "", reason.length);
	found->trigger_ns = event_uint(event, event_type_field(event->type, "at_ns")) +
			    trace_info(found->trace)->offset_ns;
}

void frame_finder_feed(struct frame_finder *finder, const struct event *event)
{
	if (event->type == finder->trigger_type && !finder->found.trigger)
		note_trigger(&finder->found, event);
	finder->events++;
	display_finder_feed(finder->displays, event);
	notebook_feed(finder->notebook, event, finder->events);
}

bool frame_finder_has_signs(const struct frame_finder *finder)
{
	return display_finder_has_flips(finder->displays) || notebook_has_notes(finder->notebook) ||
	       client_finder_has_clients(finder->clients);
}

static const struct draft *busiest_display(const GPtrArray *drafts)
{
	const struct draft *busiest = NULL;

	for (size_t i = 0; i < drafts->len; i++) {
		const struct draft *draft = drafts->pdata[i];

		if (draft->kind == DRAFT_DISPLAY && draft->marks->len > 1 &&
		    (!busiest || draft->marks->len > busiest->marks->len))
			busiest = draft;
	}
	return busiest;
}

static bool is_probed(const struct draft *draft)
{
	return app_event_find(draft->source) != APP_EVENT_COUNT;
}

static void draft_all(struct frame_finder *finder)
{
	GPtrArray *drafts = finder->found.drafts;
	bool probed = false, marked = false;

	display_finder_draft(finder->displays, drafts);

	const struct draft *display = busiest_display(drafts);
	const size_t displays = drafts->len;

	notebook_draft(finder->notebook, drafts);
	for (size_t i = displays; i < drafts->len; i++) {
		probed |= is_probed(drafts->pdata[i]);
		marked |= !is_probed(drafts->pdata[i]);
	}
	if (marked || finder->by_slice)
		g_array_append_vals(finder->found.losses, finder->marker_losses->data,
				    finder->marker_losses->len);
	/* Where probes work, a process that fires none draws nothing. With no screen, jobs compute.
	 */
	client_finder_draft(finder->clients, display,
			    !finder->by_slice && (!probed || finder->lacks_probes) &&
				    (display || finder->found.vblanks),
			    drafts);
	for (size_t i = displays; display && !finder->by_slice && i < drafts->len; i++) {
		struct draft *draft = drafts->pdata[i];

		draft->refresh_ns = draft->refresh_ns ?: display->refresh_ns;
	}
}

int frame_finder_finish(struct frame_finder *finder, const struct found_frames **out,
			struct error *err)
{
	struct found_frames *found = &finder->found;
	const struct trace_summary *summary;
	int result = trace_summarize(found->trace, &summary, err);

	if (result < 0)
		return result;
	if (client_finder_finish(finder->clients, err) < 0)
		return error_result(err);
	found->end_ns = MIN(summary->covered_end_ns ?: UINT64_MAX, summary->end_ns);
	found->vblanks = display_finder_vblanks(finder->displays);
	found->slices = notebook_suggest_slices(finder->notebook);
	found->activity = finder->activity;
	activity_finish(finder->activity, found->end_ns);
	if (!trace_counts_ticks(found->trace))
		draft_all(finder);
	intervals_merge(found->losses);
	/* Until the last CPU's events begin, a frame on that CPU would go unseen. */
	for (size_t i = 0; summary->covered_start_ns > summary->start_ns && i < found->drafts->len;
	     i++) {
		GArray *marks = ((struct draft *)found->drafts->pdata[i])->marks;

		g_array_remove_range(
			marks, 0,
			FIRST_FROM(marks, struct frame_mark, ts_ns, summary->covered_start_ns));
	}
	*out = found;
	return 0;
}
