/*
 * Picks the sampler's events out of a trace.dat from the daemon as it streams past, holding no more
 * than its header and one page. Anything else, or anything damaged, just yields no events.
 */
#pragma once

#include "common/symbols/binary.h"

/* Pointers are good during the call alone. */
struct scan_visitor {
	void *context;
	void (*boot_id)(void *context, const char *boot_id);
	void (*mapping)(void *context, uint32_t id, const struct mapped_file *file);
	void (*sample)(void *context, const struct user_stack *stack);
};

struct scan;

/* Returns NULL when out of memory. */
struct scan *scan_new(const struct scan_visitor *visitor);
void scan_free(struct scan *scan);

void scan_feed(struct scan *scan, const uint8_t *data, size_t size);
/* Whether the rest of the file is of no interest. */
bool scan_is_done(const struct scan *scan);
