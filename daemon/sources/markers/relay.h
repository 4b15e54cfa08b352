/*
 * On kernels without copy_trace_marker, reads the top-level buffer for all captures. It yields the
 * buffer to any other tracer, and takes it back once that has been gone for a few seconds.
 */
#pragma once

#include <event2/event.h>

#include "common/trace/page.h"
#include "common/util/error.h"

struct marker_listener {
	/* Times are on the clock `mono`. After a crash, the last page may come again. */
	void (*begin)(struct marker_listener *listener);
	void (*marker)(struct marker_listener *listener, uint32_t cpu,
		       const struct page_event *event);
	void (*lost)(struct marker_listener *listener, uint32_t cpu, uint64_t count);
	/* Markers stopped coming at `since_ns` for that reason, or, for NULL, come again now. */
	void (*outage)(struct marker_listener *listener, const char *reason, uint64_t since_ns);
	struct marker_listener *prev, *next;
};

struct marker_relay;

/* `run_dir` is borrowed. Returns NULL when out of memory. */
struct marker_relay *marker_relay_new(struct event_base *loop, int run_dir);
/* Call once the captures of a dead daemon are adopted: finishes what that daemon left undone. */
void marker_relay_recover(struct marker_relay *relay);
void marker_relay_free(struct marker_relay *relay);

/* If markers cannot be had for now, the listener hears of an outage at once. */
void marker_relay_join(struct marker_relay *relay, struct marker_listener *listener);
void marker_relay_leave(struct marker_relay *relay, struct marker_listener *listener);
void marker_relay_flush(struct marker_relay *relay);
