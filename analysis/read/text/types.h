/* Text has no formats, so its types and their fields are gathered from its lines. */
#pragma once

#include "analysis/read/cursor.h"
#include "analysis/read/text/line.h"

struct text_types;

struct text_types *text_types_new(struct trace *trace);
void text_types_free(struct text_types *types);

/* Adds the line's type and fields, where they are new. Returns false past LIMIT_TYPES. */
bool text_types_learn(struct text_types *types, const struct text_line *line);

/*
 * Sets the event's type, data and values, which last until the next call. Returns false if the
 * line's type was never learnt.
 */
bool text_types_fill(struct text_types *types, const struct text_line *line, struct event *event);
