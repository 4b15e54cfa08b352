/* Which events of one process's probes are frames. Streaming, in fixed memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/frames/app_events.h"

enum {
	PRESENT_MAX_SURFACES = 16 /* past this, the oldest is forgotten */
};

struct surface_set {
	uint64_t items[PRESENT_MAX_SURFACES];
	size_t count;
};

/* Zeroed, it has seen nothing. Its members are private. */
struct present_filter {
	struct surface_set attached, drawn;
	uint64_t frame_ns, latest_ns;
	unsigned int layer, passed_over;
};

struct present {
	uint64_t ts_ns;
	enum app_event event;
	uint64_t surface; /* 0 if the event has none */
	bool hides;       /* an APP_WAYLAND_ATTACH of no buffer */
};

/*
 * Whether the event is the process's next frame. A frame counts once: in the highest layer that it
 * passes, and at the first of the windows that it draws.
 */
bool present_is_frame(struct present_filter *filter, const struct present *present);
