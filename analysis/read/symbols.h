/* Names by kernel address: kallsyms, and the strings of printk_formats. Parsed on first use. */
#pragma once

#include <glib.h>

#include "common/util/span.h"

struct symbols {
	struct span text;
	GArray *entries;
	GStringChunk *names;
};

/* In lines of "ADDRESS TYPE NAME": the last at or before `address`, or NULL. */
const char *symbols_find_function(struct symbols *symbols, uint64_t address, uint64_t *start);
/* In lines of `0xADDRESS : "TEXT"`: the one at `address`, or NULL. */
const char *symbols_find_string(struct symbols *symbols, uint64_t address);
void symbols_deinit(struct symbols *symbols);
