/*
 * Telling a ring that wrapped, or filled, from a CPU that was quiet, where the file does not say.
 * docs/formats.md gives the rules.
 */
#pragma once

#include "analysis/read/cursor.h"

/* What one CPU of one buffer recorded. */
struct ring {
	uint64_t events, bytes;
	uint64_t first_ns, last_ns, longest_silence_ns;
	int32_t first_tid;
};

/* The rings of a trace are by buffer, then by CPU. Each takes its events in order. */
static inline void ring_add(struct ring *ring, const struct event *event)
{
	if (ring->events++ == 0) {
		ring->first_ns = ring->last_ns = event->ts_ns;
		ring->first_tid = event->tid;
	}
	ring->bytes += event->size;
	ring->longest_silence_ns = MAX(ring->longest_silence_ns, event->ts_ns - ring->last_ns);
	ring->last_ns = event->ts_ns;
}

/* Sets trace->coverage.wrapped_until_ns, and adds a gap for each ring that filled. May walk. */
int rings_judge(struct trace *trace, const struct ring *rings, struct error *err);
