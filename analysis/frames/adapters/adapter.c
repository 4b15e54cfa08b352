#include "analysis/frames/adapters/adapter.h"

struct frame_mark mark_of(const struct note *note)
{
	return (struct frame_mark){
		.ts_ns = note->start_ns,
		.event_ns = note->start_ns,
		.work_start_ns =
			note->end_ns > note->start_ns || note->unfinished ? note->start_ns : 0,
		.work_end_ns = note->end_ns,
		.thread = note->thread,
		.tid = note->thread->tid,
		.unfinished = note->unfinished,
	};
}

void for_each_process(const GArray *notes, GPtrArray *drafts,
		      void (*find)(const GArray *notes, GPtrArray *drafts, void *context),
		      void *context)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autoptr(GHashTable) by_process = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < notes->len; i++) {
		const struct note *note = note_at(notes, i);

		if (!note->thread)
			continue;

		GArray *group = g_hash_table_lookup(by_process, note->thread->process);

		if (!group) {
			group = NEW_ARRAY(guint);
			g_ptr_array_add(groups, group);
			g_hash_table_insert(by_process, (void *)note->thread->process, group);
		}
		g_array_append_val(group, i);
	}
	for (size_t i = 0; i < groups->len; i++) {
		const GArray *group = groups->pdata[i];
		g_autoptr(GArray) own = NEW_ARRAY(struct note);

		if (drafts_have(drafts,
				note_at(notes, g_array_index(group, guint, 0))->thread->process))
			continue;
		for (size_t n = 0; group->len < notes->len && n < group->len; n++)
			g_array_append_vals(own, note_at(notes, g_array_index(group, guint, n)), 1);
		find(own->len ? own : notes, drafts, context);
	}
}

const struct note *first_note(const GArray *notes, unsigned int sign)
{
	for (size_t i = 0; i < notes->len; i++)
		if (note_at(notes, i)->sign == sign)
			return note_at(notes, i);
	return NULL;
}

struct draft *draft_of_signs(const GArray *notes, GPtrArray *drafts, unsigned int first,
			     unsigned int last, const char *system)
{
	for (unsigned int sign = first; sign <= last; sign++) {
		struct draft *draft = NULL;

		for (size_t i = 0; i < notes->len; i++) {
			const struct note *note = note_at(notes, i);
			const struct frame_mark mark = mark_of(note);

			if (note->sign != sign)
				continue;
			if (!draft)
				draft = draft_add(drafts, DRAFT_APPLICATION, note->thread->process,
						  note->name, "%s %s", system, note->name);
			g_array_append_val(draft->marks, mark);
		}
		if (draft && draft->marks->len > 1)
			return draft;
		if (draft)
			g_ptr_array_remove_index(drafts, drafts->len - 1);
	}
	return NULL;
}
