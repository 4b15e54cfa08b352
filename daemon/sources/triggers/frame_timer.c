#include "daemon/sources/triggers/frame_timer.h"

#include <string.h>

uint64_t frame_timer_frame(struct frame_timer *timer, uint64_t key, uint64_t ts)
{
	struct frame_track *oldest = timer->tracks;

	for (struct frame_track *track = oldest; track < timer->tracks + FRAME_TIMER_TRACKS;
	     track++) {
		if (track->last_ns && track->key == key) {
			const uint64_t gap = ts > track->last_ns ? ts - track->last_ns : 0;

			track->last_ns += gap;
			return gap;
		}
		if (track->last_ns < oldest->last_ns)
			oldest = track;
	}
	*oldest = (struct frame_track){ key, ts };
	return 0;
}

void frame_timer_forget(struct frame_timer *timer)
{
	memset(timer, 0, sizeof(*timer));
}

void frame_timer_vblank_queued(struct frame_timer *timer, const struct vblank_wait *wait)
{
	struct vblank_wait *oldest = timer->waits;

	for (struct vblank_wait *each = oldest; each < timer->waits + FRAME_TIMER_WAITS; each++)
		if (each->since_ns < oldest->since_ns)
			oldest = each;
	*oldest = *wait;
}

bool frame_timer_vblank_answers(struct frame_timer *timer, const struct vblank_wait *delivery)
{
	for (struct vblank_wait *wait = timer->waits; wait < timer->waits + FRAME_TIMER_WAITS;
	     wait++) {
		if (wait->since_ns && wait->file == delivery->file &&
		    wait->crtc == delivery->crtc && (int32_t)(delivery->seq - wait->seq) >= 0) {
			wait->since_ns = 0;
			return true;
		}
	}
	return false;
}
