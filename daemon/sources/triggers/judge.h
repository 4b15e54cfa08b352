/*
 * Decides which of the watched events are hits. They come CPU by CPU, so they wait in a queue
 * until all before a certain time are in, and are then judged in order.
 */
#pragma once

#include "common/options/trigger_spec.h"
#include "daemon/sources/triggers/frame_timer.h"

enum sighting_kind {
	SIGHTING_HIT,    /* `subject` is the trigger */
	SIGHTING_SLICE,  /* `subject` is the trigger, and `track` the thread or process */
	SIGHTING_FLIP,   /* `subject` is the event's id, and `track` the CRTC */
	SIGHTING_QUEUED, /* as a flip, with `wait` */
	SIGHTING_DELIVERED,
	SIGHTING_LOSS,
};

struct sighting {
	uint64_t ts;
	enum sighting_kind kind;
	uint32_t subject, track;
	struct vblank_wait wait;
	char *detail; /* owned; may be NULL */
};

struct trigger_judge {
	const struct trigger_spec *triggers;
	size_t trigger_count;
	uint64_t idle_gap_ns;
	void (*hit)(void *context, uint64_t ts, const char *reason);
	void *context;

	struct sighting *queue;
	size_t queued, capacity;
	struct frame_timer frames;
};

/* Takes over `detail`. */
void trigger_judge_add(struct trigger_judge *judge, const struct sighting *sighting);
/* Adds what a marker written by thread `tid` means to any of the triggers. */
void trigger_judge_add_marker(struct trigger_judge *judge, uint64_t ts, uint32_t tid,
			      const char *text);
void trigger_judge_decide(struct trigger_judge *judge, uint64_t until_ns);
void trigger_judge_deinit(struct trigger_judge *judge);
