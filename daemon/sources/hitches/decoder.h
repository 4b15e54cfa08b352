/* Reads the kernel's events that bear on frames, and tells the judge and the screen of them. */
#pragma once

#include "common/trace/event_format.h"
#include "daemon/sources/hitches/screen.h"

/* Set the first two members, and zero the rest. */
struct decoder {
	struct screen *screen;
	bool is_monotonic; /* the events' clock is that of a vblank's own time */
	bool tells_frames; /* it knows an event for flips, or a probe */
	/* Private. */
	uint16_t *index_by_id; /* 1 more than the event's index */
	struct known_event *events;
	size_t count;
};

/* Whether "system:event" bears on frames. */
bool decoder_wants(const char *event);
/* Takes the format of such an event. */
int decoder_learn(struct decoder *decoder, const char *event, const char *format_text,
		  struct error *err);
/* Forgets every format. It also frees all. */
void decoder_forget(struct decoder *decoder);

/* Give events in the order of time. */
void decoder_feed(struct decoder *decoder, uint32_t cpu, const struct page_event *event);
