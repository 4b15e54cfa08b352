/* A trace as lines of systrace text, in the layout of the kernels that every parser knows. */
#pragma once

#include "analysis/export/text/relay.h"
#include "analysis/read/bytes/text_buffer.h"
#include "analysis/read/trace.h"

enum text_dialect {
	TEXT_PLAIN,
	TEXT_ARC, /* only what ChromeOS's ARC parser accepts; Chrome events are left out */
};

/* Walks the trace from its start. The route gets whole lines, and may not touch the trace. */
int text_lines_write(struct trace *trace, enum text_dialect dialect, const struct text_route *route,
		     struct error *err);
