/* Hands batches of text to other threads, so that the next is made while the last is written. */
#pragma once

#include <stdbool.h>

#include "common/util/span.h"

/* What becomes of each batch. Both functions run in any thread. */
struct text_route {
	/* Optional. Returns what to write, which lasts until `release(*owner)`. Calls may overlap.
	 */
	struct span (*encode)(struct span lines, void **owner);
	void (*release)(void *owner);
	/* One batch at a time, in order. Returns false to end the writing early. */
	bool (*write)(void *context, struct span text);
	void *context;
};

/* A `write` whose context is a FILE. */
bool text_write_to_stream(void *stream, struct span text);

struct relay;

struct relay *relay_new(size_t batch_size, const struct text_route *route);
/* The batch to fill now. */
char *relay_batch(const struct relay *relay);
/* Passes on that much of it. Returns false once the writing is known to have ended. */
bool relay_pass(struct relay *relay, size_t size);
/* Passes on the last batch, waits until all are written, and frees the relay. */
void relay_finish(struct relay *relay, size_t size);
