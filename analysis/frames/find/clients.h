/* Applications that mark nothing, by their wake-ups of the compositor or their GPU jobs. */
#pragma once

#include "analysis/frames/find/displays.h"

struct client_finder;

struct client_finder *client_finder_new(struct model *model, const struct display_finder *displays);
void client_finder_free(struct client_finder *finder);
/* How many events have come so far. */
void client_finder_set_order(struct client_finder *finder, uint64_t order);

/*
 * Drafts each client that has no draft yet: as DRAFT_INFERRED if it is regular and `infer` is set,
 * else as DRAFT_WITNESS. `display` is the busiest one, or NULL.
 */
void client_finder_draft(struct client_finder *finder, const struct draft *display, bool infer,
			 GPtrArray *drafts);
