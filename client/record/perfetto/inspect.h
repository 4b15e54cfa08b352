/* What ringtap needs to know from Perfetto's protobuf output. Any bytes are safe to pass. */
#pragma once

#include "common/trace/pftrace.h"

/* These read the output of `perfetto --query-raw`. */
bool service_has_data_source(struct span state, const char *name_prefix);
/* Also true for a service too old to list its sessions, once it has started any. */
bool service_has_session(struct span state, const char *name);

/* Reads a trace as it passes, and holds no more than one packet of it. Start from zeroes. */
struct inspection {
	uint64_t size;                /* of all that it was shown */
	struct pftrace_reader reader; /* for pftrace_check() */
	uint64_t track_events;        /* Chrome's included */
	uint64_t gpu_events;          /* counters and render stages */
	uint64_t ftrace_bundles, log_packets, frame_timeline_events;
	uint64_t overwritten_chunks;         /* the oldest data, which a ring dropped */
	uint64_t discarded_chunks;           /* the newest, for which a full buffer had no room */
	uint64_t producer_gaps, kernel_gaps; /* times that data was lost on the way */
	/* Private. */
	char *held;
	size_t held_size, capacity;
	bool broken;
};

int inspection_feed(struct inspection *inspection, const void *data, size_t size,
		    struct error *err);
void inspection_deinit(struct inspection *inspection);
