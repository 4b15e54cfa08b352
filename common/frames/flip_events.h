/*
 * The events by which display drivers report a new frame. The daemon's late-frame trigger and the
 * analysis share this list, so that they agree on what a frame is.
 *
 * The first of them that a device has stands in for DRM's deliveries: see flips.h.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flip_crtc_encoding {
	FLIP_CRTC_NUMBER, /* an index, a pipe's letter, or the id of the DRM object */
	FLIP_CRTC_MASK,   /* a bit for each CRTC */
	FLIP_CRTC_ABSENT, /* all displays count as CRTC 0 */
};

struct flip_event {
	const char *name;           /* in any system: i915 and xe share theirs */
	const char *crtc_fields[2]; /* an event has at most one of them; may be NULL */
	const char *skip_field;     /* the event is no frame where this is not 0; may be NULL */
	enum flip_crtc_encoding encoding;
	bool before_vblank; /* the frame is shown at the vblank that follows the event */
};

extern const struct flip_event flip_events[];
extern const size_t flip_event_count;

/* NULL if `name` reports no flips. */
const struct flip_event *flip_event_find(const char *name);

enum {
	FLIP_MAX_CRTCS = 32
};

/* Turns the value of the CRTC field, 0 if there is none, into CRTCs. Returns how many. */
size_t flip_event_crtcs(const struct flip_event *event, uint32_t value,
			uint32_t crtcs[FLIP_MAX_CRTCS]);
