/* The buffers of a trace, as docs/trace-format.md lists them. A stream is one CPU of one buffer. */
#pragma once

/* Stored: the numbers never change. */
enum buffer_id {
	BUFFER_MAIN,
	BUFFER_SCHED,
	BUFFER_MARKERS,
	BUFFER_SAMPLES,
	BUFFER_RINGTAP,
	BUFFER_COUNT
};

static inline const char *buffer_name(enum buffer_id buffer)
{
	return (const char *const[]){ "main", "sched", "markers", "samples", "ringtap" }[buffer];
}

/* What a gap in that buffer lacks. */
static inline const char *buffer_subject(enum buffer_id buffer)
{
	return (const char *const[]){ "events", "events", "markers", "samples",
				      "counters" }[buffer];
}
