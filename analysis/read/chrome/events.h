/* The events and samples of a Chrome JSON file, imported one at a time. */
#pragma once

#include "analysis/read/cursor.h"

struct chrome_events;

struct chrome_events *chrome_events_new(struct trace *trace);
void chrome_events_free(struct chrome_events *events);
/*
 * `json` is one element of traceEvents, of samples, or of stackFrames. One that makes no sense is
 * counted and skipped.
 */
void chrome_events_add(struct chrome_events *events, struct span json);
void chrome_events_add_sample(struct chrome_events *events, struct span json);
void chrome_events_add_frame(struct chrome_events *events, struct span id, struct span json);
int chrome_events_finish(struct chrome_events *events, struct error *err);
