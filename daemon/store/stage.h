/*
 * Pages on their way into a stream. Reading a kernel ring consumes it, so pages are read straight
 * into a mapped file, where a restarted daemon finds them.
 *
 * The file says for which stream and at which tail the pages are meant; once they are stored, that
 * tail has moved. They end at the first empty page.
 */
#pragma once

#include "daemon/store/store.h"

struct stage {
	struct store *store;
	struct stream *stream; /* NULL between a commit and the next begin */
	struct stage_header *header;
	uint8_t *pages;
	size_t mapped_bytes;
	uint32_t count, capacity;
	char name[32];
};

/* Zeroed, a stage is fit for stage_deinit(). */
int stage_init(struct stage *stage, struct store *store, const char *name, uint32_t capacity,
	       struct error *err);
/* Removes its file. */
void stage_deinit(struct stage *stage);

void stage_begin(struct stage *stage, struct stream *stream);

/* The empty page to fill next, while count is below capacity. */
static inline uint8_t *stage_page(const struct stage *stage)
{
	return stage->pages + (size_t)stage->count * stage->store->layout.size;
}

/* Makes that page empty again. */
void stage_discard_page(struct stage *stage);
/* Lets `count` pages be filled at once, by emptying them and the one after. They must fit. */
void stage_clear_pages(struct stage *stage, uint32_t count);
/* Takes in that many filled pages. */
void stage_keep_pages(struct stage *stage, uint32_t count);
void stage_commit(struct stage *stage);

/* Stores what the stages of a dead daemon hold, and removes them. */
void stage_recover_all(struct store *store, uint64_t now_ns);
