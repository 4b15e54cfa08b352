/* The space that a store has given up, and that stays in use for its snapshots. For the loop. */
#pragma once

#include "daemon/store/store.h"

/* Of evicted chunks, and of journals that have been replaced or deleted. */
uint64_t store_pinned_bytes(const struct store *store);
/* Frees the space of evicted chunks that no snapshot pins. */
void pins_reclaim(const struct store *store, const struct stream *stream);
/* Revokes snapshots, oldest first, until the policy allows what the others pin. */
void pins_enforce_limit(struct store *store);
/* Takes the snapshot from the store's list, and frees what it alone pinned. */
void pins_release(struct store *store, struct snapshot *snapshot);
