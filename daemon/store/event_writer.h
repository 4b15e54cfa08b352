/*
 * Writes events that the daemon makes itself into one stream of a store. They go through a stage,
 * so they survive its death as soon as they are added. Failures to store are the store's to
 * report; the events are counted as lost.
 */
#pragma once

#include "common/trace/own_event.h"
#include "common/trace/page.h"
#include "common/util/error.h"
#include "daemon/store/buffer.h"

struct store;
struct event_writer;

/* A stream has one writer at a time. */
int event_writer_new(struct store *store, enum buffer_id buffer, uint32_t cpu,
		     struct event_writer **out, struct error *err);
/* Flushes first. */
void event_writer_free(struct event_writer *writer);

/* A time before the last event's is raised to it. */
void event_writer_add(struct event_writer *writer, const struct page_event *event);
/* Notes that `count` events are missing before the next one. */
void event_writer_lose(struct event_writer *writer, uint64_t count);
/* Makes what was added visible to Fetch. */
void event_writer_flush(struct event_writer *writer);

static inline void event_writer_add_own(struct event_writer *writer, uint64_t ts,
					const struct own_payload *payload)
{
	event_writer_add(writer, &(struct page_event){ ts, payload->bytes, payload->size });
}
