#include "daemon/sources/hitches/page_merge.h"

#include <utlist.h>

#include "common/util/macros.h"
#include "common/util/turns.h"

struct block {
	struct block *prev, *next;
	size_t size, begun; /* bytes */
	uint8_t pages[];
};

struct lane {
	struct block *blocks;
	struct page_reader reader;
	struct page_event event; /* the next; its `data` is NULL if there is none */
};

struct page_merge {
	struct page_layout layout;
	const struct merge_handler *handler;
	void *context;
	size_t held_bytes, lane_count;
	struct turn *heap;
	struct lane lanes[];
};

struct page_merge *page_merge_new(const struct page_layout *layout, size_t streams,
				  const struct merge_handler *handler, void *context)
{
	struct page_merge *merge = calloc(1, sizeof(*merge) + streams * sizeof(struct lane));

	if (!merge)
		return NULL;
	*merge = (struct page_merge){ *layout, handler, context, .lane_count = streams,
				      .heap = calloc(streams, sizeof(struct turn)) };
	if (!merge->heap)
		free(TAKE(merge));
	return merge;
}

static void drop_block(struct page_merge *merge, struct lane *lane)
{
	struct block *block = lane->blocks;

	merge->held_bytes -= block->size;
	DL_DELETE(lane->blocks, block);
	free(block);
}

void page_merge_free(struct page_merge *merge)
{
	if (!merge)
		return;
	for (size_t i = 0; i < merge->lane_count; i++)
		while (merge->lanes[i].blocks)
			drop_block(merge, &merge->lanes[i]);
	free(merge->heap);
	free(merge);
}

bool page_merge_add(struct page_merge *merge, size_t stream, const uint8_t *pages, uint32_t count)
{
	const size_t size = (size_t)count * merge->layout.size;
	struct block *block = malloc(sizeof(*block) + size);

	if (!block)
		return false;
	*block = (struct block){ .size = size };
	memcpy(block->pages, pages, size);
	DL_APPEND(merge->lanes[stream].blocks, block);
	merge->held_bytes += size;
	return true;
}

size_t page_merge_held_bytes(const struct page_merge *merge)
{
	return merge->held_bytes;
}

/* Returns whether the lane has another event. */
static bool advance(struct page_merge *merge, struct lane *lane)
{
	bool follows_loss = false;

	while (!lane->blocks || !lane->blocks->begun ||
	       !page_reader_next(&lane->reader, &lane->event)) {
		if (lane->blocks && lane->blocks->begun == lane->blocks->size)
			drop_block(merge, lane);
		if (!lane->blocks) {
			lane->event.data = NULL;
			return false;
		}
		page_reader_init(&lane->reader, &merge->layout,
				 lane->blocks->pages + lane->blocks->begun);
		lane->blocks->begun += merge->layout.size;
		follows_loss |= lane->reader.loss;
	}
	if (follows_loss)
		merge->handler->lost(merge->context, lane->event.ts);
	return true;
}

void page_merge_run(struct page_merge *merge, uint64_t until_ns)
{
	struct turns turns = { merge->heap, 0 };

	for (struct lane *lane = merge->lanes; lane < merge->lanes + merge->lane_count; lane++)
		if (lane->event.data || advance(merge, lane))
			turns_add(&turns, (struct turn){ lane->event.ts, lane });
	while (turns.count && turns.heap[0].ts <= until_ns) {
		struct lane *lane = turns.heap[0].source;

		merge->handler->event(merge->context, lane - merge->lanes, &lane->event);
		if (advance(merge, lane))
			turns_replace_first(&turns, (struct turn){ lane->event.ts, lane });
		else
			turns_remove_first(&turns);
	}
}
