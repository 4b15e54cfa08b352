/*
 * Everything that one capture has recorded: a directory of streams and of journals. A store
 * belongs to the event loop; other threads read it through a snapshot.
 *
 * A ring evicts the chunk that ends first. The horizon is the end of the last one evicted, so every
 * stream is whole from there on.
 */
#pragma once

#include "daemon/store/event_ids.h"
#include "daemon/store/journal.h"
#include "daemon/store/mentions.h"
#include "daemon/store/stream.h"

#define STORE_CATALOG "catalog"
#define STORE_SPARE_CATALOG "catalog.spare"
#define STORE_LEDGER "ledger"
#define STORE_THREADS "tasks"
#define STORE_SYMBOLS "symbols"

struct snapshot;

struct store_policy {
	uint64_t limit_bytes;
	bool evicts;
	/*
	 * A store that does not evict is full (EFBIG), or cannot be written. It goes on taking
	 * what it can, so that the sources can be drained.
	 */
	void (*must_stop)(void *context, const struct error *cause);
	/* Whether there is room for store_pinned_bytes(). If not, the oldest snapshot is revoked.
	 */
	bool (*allows_pins)(void *context);
	void *context;
};

/* Is shown pages as they are added, with the kernel's own ids, whether or not they can be kept. */
struct page_observer {
	void (*pages)(void *context, size_t stream, const uint8_t *pages, uint32_t count);
	void *context;
};

struct store {
	int dir, stage_dir;
	struct page_layout layout;
	uint32_t cpus; /* possible ones */
	struct store_policy policy;
	struct page_observer observer; /* optional */
	struct stream *streams;        /* buffer by buffer */
	uint64_t held_bytes;
	uint64_t horizon;
	uint64_t unplaced_lost; /* events that it once held, of no known stream or time */
	/* No event can be read without the catalog, so there are two. */
	struct journal catalog, spare_catalog, ledger, threads;
	struct event_ids ids;
	struct mention_rules rules;
	struct mention_set mentions;
	struct chunk_reader reader; /* whose packer also packs */
	struct snapshot *snapshots; /* they pin their chunks */
	uint64_t unsettled_ns;      /* when it was sealed, until store_settle() has done its work */
	bool is_suspect; /* a reader has met damage that the streams or journals do not know of */
	bool failing;    /* so that a run of failures is logged once */
};

/* Both take over the two descriptors, even on failure. `stage_dir` is -1 if nothing is to be added.
 */
int store_create(int dir, int stage_dir, const struct page_layout *layout, uint32_t cpus,
		 struct store **out, struct error *err);
/* Changes no stream. Unless `is_thorough`, damage inside chunks is left for readers to find. */
int store_load(int dir, int stage_dir, const struct inventory *inventory, bool is_thorough,
	       struct store **out, struct error *err);
/*
 * Readies a loaded store for more events: cuts off torn ends, and stores what a dead daemon had
 * staged. What may be missing uncounted is a gap up to `now_ns`.
 */
void store_recover(struct store *store, uint64_t now_ns);
/* Reads all of a store that is still open, to learn of its damage. */
int store_survey(struct store *store, struct error *err);
/* Fills an empty inventory, or leaves it empty. */
int store_take_inventory(const struct store *store, struct inventory *inventory, struct error *err);
/* Leaves the files, and any snapshots, as they are. */
void store_free(struct store *store);
DEFINE_CLEANUP(struct store *, store_free)

/* May evict at once. */
void store_set_policy(struct store *store, const struct store_policy *policy);

static inline size_t store_stream_count(const struct store *store)
{
	return (size_t)BUFFER_COUNT * store->cpus;
}

static inline struct stream *store_stream(const struct store *store, enum buffer_id buffer,
					  uint32_t cpu)
{
	return &store->streams[(size_t)buffer * store->cpus + cpu];
}

/* The time of the buffer's newest stored event; 0 if it never had one. */
uint64_t store_last_ts(const struct store *store, enum buffer_id buffer);
/* How many pages to add at once: few enough that one chunk is a small part of the store. */
uint32_t store_chunk_pages(const struct store *store);

/* The size to which the table of threads is compacted, in a store with that limit. */
uint64_t store_thread_table_bytes(uint64_t limit_bytes);
uint64_t store_journal_bytes(const struct store *store);

/* Adds pages, none of them empty. If that fails, their events become the stream's pending_lost. */
void store_append(struct store *store, struct stream *stream, const uint8_t *pages, uint32_t count);
/* Logs a failure to write, once for a run of them. */
void store_report(struct store *store, const struct error *err);

/* Drops the newest chunks until the limit holds. Returns the time up to which it is still whole. */
uint64_t store_trim_to_limit(struct store *store, uint64_t end_ns);
/* Gives up all that only adding needs, descriptors too. */
void store_close(struct store *store);
/* Closes and settles it. */
void store_seal(struct store *store, uint64_t end_ns);
/*
 * Once a sealed store has no snapshot, frees what was evicted or trimmed while it had one, and
 * stores the pending losses.
 */
void store_settle(struct store *store);
