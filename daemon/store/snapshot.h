/*
 * A store as it was at one moment, for another thread to read. It has descriptors of its own, so
 * it outlives even the deletion of the store. While it exists, a ring does not free its chunks,
 * which holds at most the store's size again. Take and free it on the event loop.
 */
#pragma once

#include "daemon/store/store.h"

struct snapshot {
	int dir;
	struct page_layout layout;
	uint32_t cpus;
	struct stream_view *streams; /* buffer by buffer */
	struct journal_view catalog, ledger, tasks;

	struct store *store; /* NULL once that is gone */
	struct snapshot *prev, *next;
};

int snapshot_take(struct store *store, struct snapshot **out, struct error *err);
void snapshot_free(struct snapshot *snapshot);
DEFINE_CLEANUP(struct snapshot *, snapshot_free)

static inline size_t snapshot_stream_count(const struct snapshot *snapshot)
{
	return (size_t)BUFFER_COUNT * snapshot->cpus;
}
