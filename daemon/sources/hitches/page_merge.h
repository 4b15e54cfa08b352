/* Puts the pages of several streams, which arrive in any order, into one order of time. */
#pragma once

#include "common/trace/page.h"

struct merge_handler {
	void (*event)(void *context, size_t stream, const struct page_event *event);
	/* Events are missing between the last one shown and `until_ns`. */
	void (*lost)(void *context, uint64_t until_ns);
};

struct page_merge;

/* NULL when out of memory. */
struct page_merge *page_merge_new(const struct page_layout *layout, size_t streams,
				  const struct merge_handler *handler, void *context);
/* Accepts NULL. */
void page_merge_free(struct page_merge *merge);

/* Copies the stream's next pages. False when out of memory. */
bool page_merge_add(struct page_merge *merge, size_t stream, const uint8_t *pages, uint32_t count);
size_t page_merge_held_bytes(const struct page_merge *merge);
/* Shows the events up to `until_ns`, which must all have been added. Later ones wait. */
void page_merge_run(struct page_merge *merge, uint64_t until_ns);
