/* What ringtap needs to know from Perfetto's protobuf output. Any bytes are safe to pass. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	const void *data;
	size_t size;
};

/* These read the output of `perfetto --query-raw`. */
bool service_has_source(struct bytes state, const char *name_prefix);
/* Also true for a service too old to list its sessions, once it has started any. */
bool service_has_session(struct bytes state, const char *name);

struct trace_contents {
	bool whole;            /* it does not end inside a packet */
	uint64_t track_events; /* Chrome's included */
	uint64_t gpu_events;   /* counters and render stages */
	uint64_t ftrace_bundles, log_packets, frame_timeline_events;
	uint64_t overwritten_chunks; /* the oldest data, which a ring dropped */
	uint64_t discarded_chunks;   /* the newest, for which a full buffer had no room */
	uint64_t gaps;               /* a producer or the kernel lost data on the way */
};

struct trace_contents trace_inspect(struct bytes trace);
