/* A trace as lines of systrace text, in the layout of the kernels that every parser knows. */
#pragma once

#include "analysis/read/bytes/text_buffer.h"
#include "analysis/read/trace.h"

enum text_dialect {
	TEXT_PLAIN,
	TEXT_ARC, /* only what ChromeOS's ARC parser accepts; Chrome events are left out */
};

/* Gets whole lines. Returns false to end the writing early. */
typedef bool text_consumer(void *context, struct span lines);

/* Walks the trace from its start. */
int text_lines_write(struct trace *trace, enum text_dialect dialect, text_consumer *consume,
		     void *context, struct error *err);
