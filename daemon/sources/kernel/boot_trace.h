/* What the boot argument `trace_event=` had the kernel record in the top-level buffer. */
#pragma once

#include "daemon/sources/source.h"

/*
 * If the buffer still records just that, turns it off, and puts its events from before the capture
 * into the empty store. Returns the time from which the store then has events, or 0.
 */
uint64_t boot_trace_take(const struct source_context *context);
