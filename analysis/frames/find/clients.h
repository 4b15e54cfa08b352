/* Applications that mark nothing, by their wake-ups of the compositor or their GPU jobs. */
#pragma once

#include "analysis/frames/find/displays.h"
#include "analysis/read/bytes/tape.h"

struct client_finder;

struct client_finder *client_finder_new(struct model *model, struct shelf *shelf,
					const struct display_finder *displays);
void client_finder_free(struct client_finder *finder);
bool client_finder_has_clients(const struct client_finder *finder);
/* Call it once, after model_finish() and before drafting. */
int client_finder_finish(struct client_finder *finder, struct error *err);

/*
 * Drafts each client that has no draft yet: as DRAFT_INFERRED if it is regular and `infer` is set,
 * else as DRAFT_WITNESS. `display` is the busiest one, or NULL.
 */
void client_finder_draft(struct client_finder *finder, const struct draft *display, bool infer,
			 GPtrArray *drafts);
