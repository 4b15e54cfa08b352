/* Types of events, from their `format` files. */
#pragma once

#include "analysis/read/cursor.h"

struct c_type {
	uint8_t size;
	bool is_signed;
};

/* The integer or pointer type that `text` spells, as "unsigned long" or "u32"; size 0 if unknown.
 */
struct c_type c_type_parse(struct span text, uint8_t long_size);

/*
 * Adds the type that `text` describes; `text` must last as long as the trace. Returns NULL if it
 * has no name or id. A field that makes no sense is left out.
 */
struct type *format_parse(struct trace *trace, const char *system, struct span text, bool swapped);
