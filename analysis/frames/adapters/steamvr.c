/* SteamVR's markers: the compositor's presents, and the frames that each game submits. */
#include "analysis/frames/adapters/adapter.h"

/* Each of these comes once in a frame. */
enum {
	PRESENT,
	NEW_FRAME,
	CLIENT_SUBMIT,
	CLIENT_POSES,
};

static void find_in_process(const GArray *notes, GPtrArray *drafts, UNUSED void *context)
{
	struct draft *compositor = draft_of_signs(notes, drafts, PRESENT, NEW_FRAME, "SteamVR's");

	/* It presents at every refresh, with the last picture if the game has no new one. */
	if (compositor)
		compositor->kind = DRAFT_COMPOSITOR;
	else
		draft_of_signs(notes, drafts, CLIENT_SUBMIT, CLIENT_POSES, "SteamVR's");
}

static void find(GArray *notes, GPtrArray *drafts)
{
	for_each_process(notes, drafts, find_in_process, NULL);
}

const struct adapter steamvr_adapter = {
	(const struct sign[]){
		[PRESENT] = { SIGN_SLICE, .name = "[Compositor] End Present" },
		[NEW_FRAME] = { SIGN_SLICE, .name = "[Compositor] NewFrame*",
				.label = "[Compositor] NewFrame" },
		[CLIENT_SUBMIT] = { SIGN_SLICE, .name = "[Compositor Client] Submit Left" },
		[CLIENT_POSES] = { SIGN_SLICE, .name = "[Compositor Client] WaitGetPoses End*",
				   .label = "[Compositor Client] WaitGetPoses End" },
		{},
	},
	find,
};
