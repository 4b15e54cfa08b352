/* The per-CPU rings of one instance, on the event loop. */
#pragma once

#include <event2/event.h>

#include "daemon/tracefs/instance.h"

enum {
	RINGS_REST_MS = 100
};

struct rings;

/* Called while that CPU's ring is filled past the instance's buffer_percent. */
typedef void rings_ready(void *context, uint32_t cpu);

/* `instance` must outlive the rings. */
int rings_open(struct event_base *loop, const struct instance *instance, rings_ready *ready,
	       void *context, struct rings **out, struct error *err);
void rings_close(struct rings *rings);

uint32_t rings_cpus(const struct rings *rings);
const struct page_layout *rings_layout(const struct rings *rings);

/* Consumes up to `most` pages, which need not be full. Returns their number: 0 if there are none.
 */
uint32_t rings_read(struct rings *rings, uint32_t cpu, uint8_t *pages, uint32_t most);

/* Calls `ready` for the rings that are, without the event loop. */
void rings_serve(struct rings *rings);

/* Wakes at about `bytes`, or at the first event for 0. Returns the pages that this comes to. */
uint32_t rings_set_watermark(struct rings *rings, uint64_t bytes);
/* For a ring that says it is ready and is not: ignores it for a moment, so as not to spin. */
void rings_rest(struct rings *rings, uint32_t cpu, uint32_t ms);

/* Whether a possible CPU is plugged in, online or not. */
bool cpu_is_present(uint32_t cpu);
bool cpu_is_online(uint32_t cpu);
