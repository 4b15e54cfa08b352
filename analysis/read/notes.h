/* The lines in which the text and Perfetto exports state what their formats have no place for. */
#pragma once

#include "analysis/read/trace.h"

#define NOTE_CLOCK "ringtap clock: "
#define NOTE_CHROME_OFFSET "ringtap chrome: offset_ns="
#define NOTE_UNAME "ringtap uname: "
#define NOTE_FILTER "ringtap filter: only some processes were followed"

/* Gives those of the clock, the pid filter and the system, as far as they apply. */
void notes_write(const struct trace_info *info, void (*write)(void *context, const char *note),
		 void *context);
