#include "daemon/store/pins.h"

#include <sys/stat.h>
#include <utlist.h>

#include "daemon/store/snapshot.h"

/* Returns the end of the run of evicted bytes from `at` that are all pinned, or all free. */
static uint64_t run_end(const struct store *store, const struct stream *stream, uint64_t at,
			bool *is_pinned)
{
	uint64_t pinned_to = at, next_pin = stream->view.head;

	for (const struct snapshot *each = store->snapshots; each; each = each->next) {
		const struct pin *pin = &each->pins[stream - store->streams];

		if (each->is_revoked)
			continue;
		if (pin->head <= at)
			pinned_to = MAX(pinned_to, pin->tail);
		else
			next_pin = MIN(next_pin, pin->head);
	}
	*is_pinned = pinned_to > at;
	return *is_pinned ? MIN(pinned_to, stream->view.head) : next_pin;
}

void pins_reclaim(const struct store *store, const struct stream *stream)
{
	bool is_pinned;

	for (uint64_t at = 0, to; stream->view.fd >= 0 && at < stream->view.head; at = to) {
		to = run_end(store, stream, at, &is_pinned);
		if (!is_pinned)
			stream_punch(stream, at, to);
	}
}

static uint64_t nameless_bytes(int fd)
{
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && status.st_nlink == 0 ? status.st_size : 0;
}

static uint64_t pinned_chunk_bytes(const struct store *store)
{
	uint64_t bytes = 0;
	bool is_pinned;

	for (size_t i = 0; store->snapshots && i < store_stream_count(store); i++) {
		for (uint64_t at = 0, to; at < store->streams[i].view.head; at = to) {
			to = run_end(store, &store->streams[i], at, &is_pinned);
			bytes += is_pinned ? to - at : 0;
		}
	}
	return bytes;
}

uint64_t store_pinned_bytes(const struct store *store)
{
	uint64_t bytes = pinned_chunk_bytes(store);

	for (const struct snapshot *each = store->snapshots; each; each = each->next)
		if (!each->is_revoked)
			bytes += nameless_bytes(each->ledger.fd) + nameless_bytes(each->threads.fd);
	return bytes;
}

static void reclaim_all(const struct store *store)
{
	for (size_t i = 0; i < store_stream_count(store); i++)
		pins_reclaim(store, &store->streams[i]);
}

static bool pins_evicted_chunks(const struct store *store, const struct snapshot *snapshot)
{
	for (size_t i = 0; !snapshot->is_revoked && i < store_stream_count(store); i++)
		if (snapshot->pins[i].head <
		    MIN(snapshot->pins[i].tail, store->streams[i].view.head))
			return true;
	return false;
}

void pins_enforce_limit(struct store *store)
{
	const struct store_policy *policy = &store->policy;

	for (struct snapshot *each = store->snapshots; each; each = each->next) {
		if (!pins_evicted_chunks(store, each))
			continue;
		if (!policy->allows_pins || policy->allows_pins(policy->context))
			return;
		each->is_revoked = true;
		reclaim_all(store);
	}
}

void pins_release(struct store *store, struct snapshot *snapshot)
{
	const bool frees_chunks = pins_evicted_chunks(store, snapshot);

	DL_DELETE(store->snapshots, snapshot);
	store->is_suspect |= snapshot->found_damage && !snapshot->is_revoked;
	if (frees_chunks)
		reclaim_all(store);
	store_settle(store);
}
