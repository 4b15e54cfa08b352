/*
 * The ids that the kernel's events have in a store. A trace has one format for each id, while the
 * kernel gives the ids of an unloaded module to the next one. So an event keeps the id that it
 * first had in the store, and one whose id is taken gets a spare. Pages are renumbered as they are
 * stored.
 */
#pragma once

#include "common/trace/page.h"
#include "common/util/error.h"

/* Stored. From here on, the kernel's events with the first id have the second. */
struct event_renumbering {
	uint16_t kernel_id, stored_id;
};

/* Zeroed, it knows no event. */
struct event_ids {
	struct known_format *formats;
	size_t count;
	uint16_t *stored_ids; /* by the kernel's id, 0 for the same; NULL while none differs */
	uint8_t *pages;
	size_t capacity;
};

/* Notes a format as the catalog has it. */
int event_ids_add(struct event_ids *ids, const char *system, const char *text, struct error *err);
/*
 * Chooses the stored id for a format that the kernel has now. `new_text` is the format to add to
 * the catalog, for the caller to free, or NULL if it is there. Returns 1 if `choice` is yet to be
 * applied.
 */
int event_ids_choose(const struct event_ids *ids, const char *system, const char *text,
		     struct event_renumbering *choice, char **new_text, struct error *err);
int event_ids_apply(struct event_ids *ids, struct event_renumbering choice, struct error *err);
/* The pages themselves, or a copy that lasts until the next call. NULL when out of memory. */
const uint8_t *event_ids_renumber(struct event_ids *ids, const struct page_layout *layout,
				  const uint8_t *pages, uint32_t count);
void event_ids_deinit(struct event_ids *ids);
