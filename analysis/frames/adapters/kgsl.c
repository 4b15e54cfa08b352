/* Adreno's GL driver flags the job that ends a frame, which shows frames where nothing is marked.
 */
#include "analysis/frames/adapters/adapter.h"

enum {
	FLAGS,
	CONTEXT,
};

static void find_in_process(const GArray *notes, GPtrArray *drafts, UNUSED void *context)
{
	g_autoptr(GHashTable) by_context = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);
		const struct frame_mark mark = mark_of(note);
		struct draft *draft = g_hash_table_lookup(by_context, &note->values[CONTEXT]);

		if (note->values[FLAGS] == NOTE_NO_VALUE || !(note->values[FLAGS] & NOTE_HAS_EOF))
			continue;
		if (!draft) {
			char *part = g_strdup_printf("context %" G_GUINT64_FORMAT,
						     note->values[CONTEXT]);

			draft = draft_add(drafts, DRAFT_APPLICATION, note->thread->process,
					  note->name, "kgsl's end-of-frame jobs in %s", part);
			draft->part = part;
			g_hash_table_insert(by_context, (void *)&note->values[CONTEXT], draft);
		}
		g_array_append_val(draft->marks, mark);
	}

	g_autoptr(GList) found = g_hash_table_get_values(by_context);

	for (GList *draft = found; draft; draft = draft->next)
		draft_merge_bursts(draft->data);
	/* Where the driver flags frames, the other jobs are none. */
	if (found)
		drafts_bar(drafts, note_at(notes, 0)->thread->process);
}

static void find(GArray *notes, GPtrArray *drafts)
{
	for_each_process(notes, drafts, find_in_process, NULL);
}

const struct adapter kgsl_adapter = {
	(const struct sign[]){
		{ SIGN_EVENT, "adreno_cmdbatch_queued", .fields = { "flags", "id" } },
		{},
	},
	find,
};
