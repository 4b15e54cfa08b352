/* The events of a Chrome JSON file, collected one at a time and then given in time order. */
#pragma once

#include "analysis/read/cursor.h"

struct chrome_source;

/* The trace owns it. */
struct chrome_source *chrome_source_new(struct trace *trace);
/* `json` is one element of traceEvents. One that makes no sense is counted and skipped. */
int chrome_source_add(struct chrome_source *source, struct span json, struct error *err);
int chrome_source_finish(struct chrome_source *source, struct error *err);
