/* Tells late frames from the times of frames, on any number of displays or threads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	FRAME_TIMER_TRACKS = 64, /* past this, the one unused for longest is forgotten */
	FRAME_TIMER_WAITS = 64,
};

/* Zeroed, it has seen nothing. */
struct frame_timer {
	struct frame_track {
		uint64_t key, last_ns;
	} tracks[FRAME_TIMER_TRACKS];
	/* Vblank events that a program asked for: their delivery is no flip. */
	struct vblank_wait {
		uint64_t file, since_ns;
		uint32_t crtc, seq;
	} waits[FRAME_TIMER_WAITS];
};

/* Notes a frame. Returns the time since the track's last one, or 0 for its first. */
uint64_t frame_timer_frame(struct frame_timer *timer, uint64_t key, uint64_t ts);
/* After a loss, a long gap may be no more than missing events. */
void frame_timer_forget(struct frame_timer *timer);

void frame_timer_vblank_queued(struct frame_timer *timer, const struct vblank_wait *wait);
/* Whether a delivery answers a queued wait, which is then over. */
bool frame_timer_vblank_answers(struct frame_timer *timer, const struct vblank_wait *delivery);
