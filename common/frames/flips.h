/*
 * What a flip is, and on which display. Streaming, in fixed memory: give it each fact in the order
 * of time. judgement.h has the whole picture.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/frames/flip_events.h"

enum {
	FLIP_MAX_WAITS = 64,    /* past this, the oldest is forgotten */
	FLIP_MAX_DISPLAYS = 16, /* past this, the one silent for longest is forgotten */
	FLIP_MAX_HELD = 256,
	FLIP_PERIODS = 31,
};

/* A drm_vblank_event_queued or drm_vblank_event_delivered. */
struct vblank_request {
	uint64_t file;
	uint32_t crtc, sequence;
};

/* The vblanks that programs asked to be told of. Zeroed, it has none. */
struct vblank_requests {
	struct vblank_request items[FLIP_MAX_WAITS];
	size_t count;
};

void vblank_requests_add(struct vblank_requests *requests, struct vblank_request request);
/* Whether a delivery answers a request, which is then over. Such a delivery is no flip. */
bool vblank_requests_answer(struct vblank_requests *requests, struct vblank_request delivery);

/* A delivery that answers no request, or a driver's event. */
struct flip_report {
	uint64_t ts_ns;
	uint64_t cookie; /* the caller's own */
	uint64_t file;   /* of a delivery, or 0 */
	uint32_t crtc, sequence;
	const struct flip_event *driver; /* NULL for a delivery */
};

/* A new picture on a display. Those of one display come in order. */
struct shown_flip {
	uint64_t ts_ns;      /* its vblank's own time where the driver gives one */
	uint64_t cookie;     /* of its report */
	uint64_t refresh_ns; /* 0 while unknown, or variable */
	uint32_t display;    /* 0, 1, 2... in order of appearance */
	uint32_t crtc;       /* several cards can each have one of this number */
	uint32_t sequence;   /* of its vblank, or 0 */
	const struct flip_event *driver;
};

/* Private. */
struct flip_display {
	uint32_t number, crtc, sequence;
	const struct flip_event *driver;
	uint64_t file, seen_ns;
	uint64_t behind_ns; /* how much later `sequence` was seen than it was due */
	bool counts;        /* its sequence has been seen to advance */

	uint32_t vblank_sequence;
	uint64_t vblank_ns, vblank_event_ns;
	bool precise;
	uint64_t periods[FLIP_PERIODS], period_count, refresh_ns;
	bool variable;

	struct shown_flip latest;
	uint64_t latest_event_ns;
	unsigned int deliveries; /* of `latest` */
	bool pending;            /* `latest` is not handed over yet */
	uint8_t paired;          /* a bit for each recent flip: whether it had two deliveries */
	struct held_flip {
		uint64_t ts_ns, cookie;
		uint32_t sequence;
	} held[FLIP_MAX_HELD];
	size_t held_count;
};

/* Set the first two members, and zero the rest. It is about 100 KiB. */
struct flip_tracker {
	void (*shown)(void *context, const struct shown_flip *flip);
	void *context;
	/* Private. */
	struct flip_display displays[FLIP_MAX_DISPLAYS];
	uint32_t display_count;
	uint64_t deliveries, driver_events;
	const struct flip_event *driver;
};

/* `precise_ns` is the event's `time` on the clock of `event_ns`, or 0. */
void flip_tracker_vblank(struct flip_tracker *tracker, uint32_t crtc, uint32_t sequence,
			 uint64_t event_ns, uint64_t precise_ns);
void flip_tracker_report(struct flip_tracker *tracker, const struct flip_report *report);

/*
 * A flip is handed over when the next fact of its display shows that no more is to come of it.
 * This hands over those reported before `until_ns`: give UINT64_MAX at the end of a trace.
 */
void flip_tracker_flush(struct flip_tracker *tracker, uint64_t until_ns);

/*
 * Deliveries have the best times, so a driver's event only stands in where most flips have none.
 * Returns the event whose flips count, as far as the facts go, or NULL for deliveries.
 */
const struct flip_event *flip_tracker_source(const struct flip_tracker *tracker);
