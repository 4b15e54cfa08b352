/* Format files for imported events, which print as the kernel's own text where that is known. */
#pragma once

#include "analysis/read/cursor.h"

/* `fields` is as for import_define(). NULL if `name` is none that an event can have. */
const struct event_type *format_make(struct trace *trace, const char *system, struct span name,
				     uint16_t id, const char *fields);
