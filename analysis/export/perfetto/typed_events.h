/* The ftrace events from which Perfetto builds tracks, and for which it has messages of its own. */
#pragma once

#include <stdint.h>

struct typed_event {
	const char *name;
	uint32_t kind; /* its field in FtraceEvent */
	/* The kernel's fields in the order of the message, between spaces. A `$` before one marks a
	 * string, and a `&` the address of a kernel function. */
	const char *fields;
};

/* NULL if there is none. */
const struct typed_event *typed_event_find(const char *name);
