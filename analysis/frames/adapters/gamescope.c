/* gamescope's markers. It paints when a window has something new, which its vblanks do not show. */
#include "analysis/frames/adapters/adapter.h"

/* In falling order of how sure they are: a paint that finds nothing to show ends early. */
enum {
	PAINTED,
	COMMIT,
	PAINT,
	FLIP,
};

static void find_in_process(const GArray *notes, GPtrArray *drafts, UNUSED void *context)
{
	struct draft *draft = draft_of_signs(notes, drafts, PAINTED, FLIP, "gamescope's");

	if (draft)
		draft->kind = DRAFT_COMPOSITOR;
}

static void find(GArray *notes, GPtrArray *drafts)
{
	for_each_process(notes, drafts, find_in_process, NULL);
}

const struct adapter gamescope_adapter = {
	(const struct sign[]){
		[PAINTED] = { SIGN_SLICE, .name = "paint_all * layers", .label = "paint_all" },
		[COMMIT] = { SIGN_SLICE, .name = "flip commit" },
		[PAINT] = { SIGN_SLICE, .name = "paint_all" },
		[FLIP] = { SIGN_SLICE, .name = "page_flip_handler" },
		{},
	},
	find,
};
