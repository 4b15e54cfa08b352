/*
 * A store as it was at one moment, for another thread to read. It has descriptors of its own, so
 * it outlives even the deletion of the store. While it exists, a ring does not free its chunks,
 * unless the store's policy has no room for them. Take and free it on the event loop.
 */
#pragma once

#include <stdatomic.h>

#include "daemon/store/excerpt.h"
#include "daemon/store/ledger.h"
#include "daemon/store/store.h"

struct snapshot {
	int dir;
	struct page_layout layout;
	uint32_t cpus;
	struct stream_view *streams; /* buffer by buffer */
	struct journal_view catalog, spare_catalog, ledger, threads;
	uint64_t unplaced_lost;
	atomic_bool found_damage; /* that its store does not know of yet */
	atomic_bool is_revoked;   /* chunks that it needs may have been freed */

	/* The event loop's. */
	struct pin {
		uint64_t head, tail;
	} * pins;            /* for each stream */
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

/* Reads the journals and every chunk of the interval, after which all their damage is known. */
int snapshot_verify(struct snapshot *snapshot, struct interval interval,
		    struct chunk_reader *reader, struct error *err);
/* The ledger, with a gap for all known damage. `whole` is all that the store covers. */
int snapshot_load_ledger(const struct snapshot *snapshot, struct interval whole,
			 struct ledger *ledger, struct error *err);
/* Fails if the snapshot was revoked, so that nothing that was read from it can be trusted. */
int snapshot_check_kept(const struct snapshot *snapshot, struct error *err);
