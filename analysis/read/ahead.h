/* Reads a cursor's events in a second thread, while the first uses them. Private to read/. */
#pragma once

#include "analysis/read/cursor.h"

/*
 * Takes over `source`, whose events have no `values`, and which has `inspect`. While it walks, it
 * may change nothing of the trace. `conclude` is called after its inspection, and may.
 */
struct cursor *ahead_new(struct cursor *source, void (*conclude)(struct cursor *source));
