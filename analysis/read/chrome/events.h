/* The events of a Chrome JSON file, collected one at a time and then given in time order. */
#pragma once

#include "analysis/read/cursor.h"

struct chrome_cursor;

/* The trace owns it. */
struct chrome_cursor *chrome_cursor_new(struct trace *trace);
/* `json` is one element of traceEvents. One that makes no sense is counted and skipped. */
int chrome_cursor_add(struct chrome_cursor *cursor, struct span json, struct error *err);
int chrome_cursor_finish(struct chrome_cursor *cursor, struct error *err);
