/*
 * Decodes the events of a small instance soon after they happen, with few wake-ups. While it is
 * quiet, the first event wakes us. After that its rings are read once in each period, or when one
 * is a quarter full, until a period brings nothing.
 */
#pragma once

#include "daemon/tracefs/rings.h"

struct tap_handler {
	uint32_t period_ms;
	/* Optional. Comes before each round of reading, and may forbid it. */
	bool (*begin)(void *context);
	/* Optional. Where to read that CPU's next page. */
	uint8_t *(*page)(void *context, uint32_t cpu);
	/* Optional. Events were lost on that CPU before its next one. */
	void (*lost)(void *context, uint32_t cpu, uint64_t count);
	void (*event)(void *context, uint32_t cpu, const struct page_event *event);
	/* Optional. All up to `until_ns` has been shown, CPU by CPU, and maybe some more. */
	void (*end)(void *context, uint64_t until_ns);
};

struct tap;

int tap_open(struct event_base *loop, const struct instance *instance,
	     const struct tap_handler *handler, void *context, struct tap **out, struct error *err);
/* Not from inside a handler. */
void tap_close(struct tap *tap);
/* A round of reading, now. Returns whether there was anything. */
bool tap_drain(struct tap *tap);
