/* Finding, in an event's text, the fields that its binary format has. */
#pragma once

#include "analysis/read/event.h"

struct text_field {
	struct span name, value;
	bool is_hex, is_string; /* as far as the layout says */
};

/*
 * The first pattern that matches the whole text is used; if none does, the text is split at each
 * `key=`. {f} is an integer, {f:x} a hexadecimal one, {f:s} any text, {f:A|B} the number of the
 * alternative found, and a final * any more `key=value`. Patterns are for text whose keys are not
 * the fields' names, or that holds a task's name, which may look like anything.
 */
struct text_layout {
	const char *events; /* globs, separated by spaces */
	const char *patterns[5];
};

/* How a driver's events read as text. */
struct text_driver {
	const char *system;
	const char *events;                /* of that system: globs, separated by spaces */
	const struct text_layout *layouts; /* ends with an empty row */
};

/* Ends with NULL. It is made from the drivers' adapters, so that each driver has one file. */
extern const struct text_driver *const text_drivers[];

/* NULL for an event whose text is simply split at each `key=value`. */
const struct text_layout *text_layout_find(struct span event_name);
/* "" if unknown. */
const char *text_system_of(struct span event_name);

struct text_split {
	size_t count; /* of the fields found */
	const char
		*layout_end; /* what comes before it matched a pattern, and what follows has keys */
};

/* `layout` may be NULL. `fields` has room for LIMIT_FIELDS. */
struct text_split text_fields_split(const struct text_layout *layout, struct span body,
				    struct text_field *fields);
