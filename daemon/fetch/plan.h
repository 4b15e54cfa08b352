/* A trace.dat whose size is known, though its pages are still packed. */
#pragma once

#include "daemon/fetch/preamble.h"
#include "daemon/fetch/redaction.h"

/* Zeroed, it is fit for plan_deinit(). */
struct plan {
	struct excerpt excerpt;
	struct plan_redaction redaction;
	struct preamble preamble;
	char *header;
	size_t header_size;
	uint64_t size;
};

/* Covers the subject from `start_ns` to its end. */
int plan_make(struct plan *plan, struct subject *subject, uint64_t start_ns, struct error *err);
void plan_deinit(struct plan *plan);

/* The same plan always gives the same bytes, compressed too. */
int plan_write(const struct plan *plan, struct subject *subject, bool compress, byte_sink *sink,
	       void *context, struct error *err);
