/* Any other program: a slice that is named like a frame, and comes regularly. */
#include "analysis/frames/adapters/adapter.h"
#include "common/frames/frame_names.h"

enum {
	FRAME,
	SWAP,
	PART, /* of a frame */
};

static bool names_frame(const char *name)
{
	return frame_name_role(name, NULL) == NAME_OF_FRAME;
}

static bool names_swap(const char *name)
{
	return frame_name_role(name, NULL) == NAME_OF_SWAP;
}

static bool names_part(const char *name)
{
	return frame_name_role(name, NULL) == NAME_OF_FRAME_PART;
}

/* Returns whether the notes of that name are regular, and drafts them if so. */
static bool try_name(const GArray *notes, GPtrArray *drafts, const struct note *first)
{
	struct draft *draft = draft_add(drafts, DRAFT_APPLICATION, first->thread->process,
					first->name, "starts of the slice %s", first->name);

	for (const struct note *note = first; note <= note_at(notes, notes->len - 1); note++) {
		const struct frame_mark mark = mark_of(note);

		if (note->name == first->name)
			g_array_append_val(draft->marks, mark);
	}
	draft_merge_bursts(draft);
	if (draft_is_regular(draft))
		return true;
	g_ptr_array_remove_index(drafts, drafts->len - 1);
	return false;
}

static void find_in_process(const GArray *notes, GPtrArray *drafts, void *takes_swaps)
{
	enum {
		MAX_TRIES = 16
	};
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);

	for (unsigned int sign = FRAME; sign <= PART; sign++) {
		if (sign == SWAP && !*(bool *)takes_swaps)
			continue;
		for (size_t i = 0; i < notes->len && g_hash_table_size(tried) < MAX_TRIES; i++) {
			const struct note *note = note_at(notes, i);

			if (note->sign == sign && g_hash_table_add(tried, (void *)note->name) &&
			    try_name(notes, drafts, note))
				return;
		}
	}
}

/* Where Android or Chrome tells its own frames, other presents are steps of its compositor's. */
static void find(GArray *notes, GPtrArray *drafts)
{
	bool takes_swaps = true;

	for (size_t i = 0; i < drafts->len; i++) {
		const struct draft *draft = drafts->pdata[i];

		takes_swaps &= draft->kind != DRAFT_COMPOSITOR || !draft->on_demand;
	}
	for_each_process(notes, drafts, find_in_process, &takes_swaps);
}

const struct adapter named_adapter = {
	(const struct sign[]){
		[FRAME] = { SIGN_SLICE, .accepts = names_frame },
		[SWAP] = { SIGN_SLICE, .accepts = names_swap },
		[PART] = { SIGN_SLICE, .accepts = names_part },
		{},
	},
	find,
};
