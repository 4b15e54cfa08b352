/*
 * Names the sampled functions of a trace.dat on its way off the device, where its binaries are.
 * The trace passes unchanged, and the names are appended to it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

struct namer;

/* `compressed`: the trace is a zstd stream. Returns NULL when out of memory. */
struct namer *namer_new(bool compressed);
void namer_free(struct namer *namer);
DEFINE_CLEANUP(struct namer *, namer_free)

/* Shows it the next bytes of the trace. Costs next to nothing if the trace has no samples. */
void namer_feed(struct namer *namer, const void *data, size_t size);

enum {
	NAMER_MAX_WARNINGS = 8
};

/* Belongs to the namer. */
struct namer_result {
	const void *data; /* to append to the trace */
	size_t size;      /* 0 if there are no samples */
	const char *warnings[NAMER_MAX_WARNINGS];
	size_t warning_count;
};

/* Call once. If the names need more than `max_bytes`, those of the rarest functions give way. */
int namer_finish(struct namer *namer, uint64_t max_bytes, const struct namer_result **result,
		 struct error *err);
