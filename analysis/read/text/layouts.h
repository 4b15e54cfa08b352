/* Finding, in an event's text, the fields that its binary format has. */
#pragma once

#include "analysis/read/event.h"

struct text_field {
	struct span name, value;
	bool is_hex, is_string; /* as far as the layout says */
};

struct text_layout;

/* NULL for an event whose text is simply split at each `key=value`. */
const struct text_layout *text_layout_find(struct span event_name);
/* "" if unknown. */
const char *text_system_of(struct span event_name);

/* `layout` may be NULL. `fields` has room for LIMIT_FIELDS. Returns how many it found. */
size_t text_fields_split(const struct text_layout *layout, struct span body,
			 struct text_field *fields);
