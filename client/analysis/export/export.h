/* Writing a trace in another format. */
#pragma once

#include "client/analysis/read/trace.h"
#include "common/trace_format.h"

/*
 * Gets a rewound trace with its window set, and may walk it many times. `out` is buffered and
 * cannot seek. The caller reports its errors, so an exporter need only stop early on ferror().
 */
typedef int exporter(struct trace *trace, FILE *out, struct error *err);

/* Writes the file at `path` whole or not at all. */
int export_trace(struct trace *trace, enum trace_format format, const char *path,
		 struct error *err);
