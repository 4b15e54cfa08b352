/* The events of ftrace text, in time order. */
#pragma once

#include "analysis/read/bytes/reader.h"
#include "analysis/read/text/types.h"

/* The trace owns it, and it owns `types`, which must have learnt every line before it is read. */
struct cursor *text_cursor_new(struct trace *trace, struct extent file, struct text_types *types);
/* For lines that are out of order, as in files joined by hand: reads them through an index. */
void text_cursor_sort(struct cursor *base);

/* Returns false unless the line is an event. */
bool text_event_parse(const struct line *line, struct text_line *event);

/* What the kernel says of the events missing before a CPU's next one. */
struct notice {
	uint64_t lost;
	bool loss, eviction;
};

/* Adds a line that is one to `notices`, which is by CPU. Returns false for any other. */
bool text_notice_parse(struct span text, struct notice *notices);
