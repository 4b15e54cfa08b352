/* Unmodified applications, by the probes of the set `apps`. */
#include "analysis/frames/adapters/adapter.h"
#include "common/frames/presents.h"

enum {
	SURFACE,
	BUFFER,
};

static bool is_probe(const char *name)
{
	return app_event_find(name) != APP_EVENT_COUNT;
}

static void find_in_process(const GArray *notes, GPtrArray *drafts, UNUSED void *context)
{
	g_autoptr(GArray) marks = NEW_ARRAY(struct frame_mark);
	struct present_filter filter = { 0 };
	size_t counts[APP_EVENT_COUNT] = { 0 };
	enum app_event most = 0;

	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);
		const struct present present = { note->start_ns, app_event_find(note->name),
						 note->values[SURFACE], !note->values[BUFFER] };
		const struct frame_mark mark = mark_of(note);

		if (!present_is_frame(&filter, &present))
			continue;
		g_array_append_val(marks, mark);
		if (++counts[present.event] > counts[most])
			most = present.event;
	}

	struct draft *draft =
		draft_add(drafts, DRAFT_APPLICATION, note_at(notes, 0)->thread->process,
			  app_event_prefixes[most], "the probe %s", app_event_prefixes[most]);

	g_array_append_vals(draft->marks, marks->data, marks->len);
}

static void find(GArray *notes, GPtrArray *drafts)
{
	for_each_process(notes, drafts, find_in_process, NULL);
}

const struct adapter probes_adapter = {
	(const struct sign[]){
		{ SIGN_EVENT, .accepts = is_probe,
		  .fields = { APP_FIELD_SURFACE, APP_FIELD_BUFFER } },
		{},
	},
	find,
};
