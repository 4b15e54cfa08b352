/* What follows the time in a line of text: the event's name and its fields. */
#pragma once

#include "analysis/export/text/lines.h"

enum body_kind {
	BODY_OTHER,
	BODY_MARKER,
	BODY_SWITCH,
	BODY_WAKEUP,
	BODY_IDLE,
	BODY_GPU_FREQUENCY,
	BODY_CHROME,
};

/* How the events of one type are written. */
struct body {
	enum body_kind kind;
	struct span name; /* up to the first character that text cannot hold */
	const struct field *fields[7];
};

struct body body_of(const struct event_type *type);

/* ARC wants cpu_idle from the idle thread of the CPU that it names, and no wake-up of that thread.
 */
enum arc_verdict {
	ARC_ACCEPTS,
	ARC_REJECTS,
};

/* May move `event` to the thread and CPU on which ARC expects it. */
enum arc_verdict body_adapt_to_arc(const struct body *body, struct event *event);

/* `pid` is the process of the event's thread. The text may hold line breaks. */
void body_add(const struct body *body, const struct event *event, int32_t pid,
	      enum text_dialect dialect, struct text *text);

/* The name of `event->tid` if this event tells it, else empty. */
struct span body_thread_name(const struct body *body, const struct event *event);

/* These two take a BODY_SWITCH. */
int32_t body_switched_tid(const struct body *body, const struct event *event, bool is_next);
/* A switch from filtered time to the event's previous thread, or from its next thread to that. */
void body_add_filter_switch(const struct body *body, const struct event *event, bool is_after,
			    enum text_dialect dialect, struct text *text);
