/* The figures of a capture's status, which are those that a fetch of all of it would give. */
#pragma once

#include "daemon/capture/manifest.h"
#include "daemon/store/store.h"

/* The part of `recorded` that every stream of the store still covers. */
struct interval contents_coverage(const struct store *store, struct interval recorded);
/* For the thread that owns the store. On failure the contents are as they were. */
int contents_measure(struct contents *contents, struct store *store, struct interval recorded,
		     struct error *err);
