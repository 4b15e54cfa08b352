/* Fills the page's tables from a trace. */
#pragma once

#include "analysis/export/export.h"
#include "analysis/export/html/tables.h"

struct frame_paths;
struct frame_report;

/*
 * Walks the trace once, and adds all but TABLE_TRACE. Rows of TABLE_ARGS that it adds last, from
 * `first_fact` on, say things about the whole trace.
 */
int timeline_write(struct tables *tables, struct trace *trace, const struct frame_report *frames,
		   const struct frame_paths *paths, const char *symfs, int64_t *first_fact,
		   struct error *err);
