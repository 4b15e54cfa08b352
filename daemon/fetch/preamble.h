/*
 * The events with which a trace opens, all at its first instant: what it covers, who its threads
 * are, and the state that the ledger kept. They stand before CPU 0's own pages.
 */
#pragma once

#include "daemon/fetch/subject.h"

/* Zeroed, it is empty. */
struct preamble {
	struct preamble_pages {
		uint8_t *bytes;
		size_t size, capacity;
		struct page_writer writer;
	} buffers[BUFFER_COUNT];
	int64_t realtime_offset_ns; /* wall-clock time less the trace's */
	bool failed;
};

/* Adds the ids of its events to the excerpt's mentions. `dropped` is by redaction, or NULL. */
int preamble_build(struct preamble *preamble, const struct subject *subject,
		   struct excerpt *excerpt, const struct string_list *dropped, struct error *err);
void preamble_deinit(struct preamble *preamble);
