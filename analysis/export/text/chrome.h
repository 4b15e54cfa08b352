/* Chrome's slices and counters restated as markers, which is all that text can hold of them. */
#pragma once

#include <glib.h>

#include "analysis/read/trace.h"

struct chrome_marker {
	uint64_t ts_ns;
	int32_t tid;
	char *text;
	/* What orders the markers of one time, so that slices nest. */
	uint64_t duration_ns;
	bool closes, closes_at_once;
};

/* Gives struct chrome_marker in time order, and leaves the trace rewound. */
int chrome_markers_collect(struct trace *trace, GArray **out, struct error *err);
