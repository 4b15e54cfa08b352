/* Takes events that were recorded before a store was there to drain them. */
#pragma once

#include <event2/event.h>

#include "daemon/store/store.h"
#include "daemon/tracefs/instance.h"

struct salvage {
	const struct instance *instance;
	struct store *store; /* its catalog has their formats, and its streams nothing later */
	int64_t offset_ns;   /* from the instance's clock to the store's */
	uint64_t until_ns;   /* on the store's clock; later events are dropped */
	/* The result: what every CPU covers. Both are 0 without events. */
	uint64_t start_ns, end_ns;
	bool lacks_a_cpu; /* one that is online has no events */
};

/* Consumes the rings. An event that has no format, or goes back in time, is counted as lost. */
int salvage_rings(struct salvage *salvage, struct event_base *loop, struct error *err);
