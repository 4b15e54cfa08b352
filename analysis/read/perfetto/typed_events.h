/* The events for which Perfetto has messages of its own, for the reader and the export. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows read best in this order. */
struct typed_event {
	uint32_t kind; /* its field in FtraceEvent, or in FrameTimelineEvent */
	const char *system, *name;
	/* In the order of the message, marked as for import_define(). `_` is one that is not read.
	 */
	const char *fields;
	bool builds_tracks; /* so the export uses the message, whatever its input */
};

/* These give NULL if there is none. A NULL `system` finds one that builds tracks. */
const struct typed_event *typed_event_find(const char *system, const char *name);
const struct typed_event *typed_event_of_kind(uint32_t kind);

/* The starts of the frame timeline. As events they have a last field, `dur_ns`, which may be -1. */
#define FRAME_TIMELINE "frametimeline"

const struct typed_event *timeline_event_find(const char *name);
const struct typed_event *timeline_event_of_kind(uint32_t kind);

/* KERNEL() of a release such as "6.1.0-18", or 0. */
unsigned int kernel_of_release(const char *release);
/* Between a kernel's prev_state and that of event_task_state(). Perfetto takes kernel 0 for 4.4. */
uint64_t task_state_encode(unsigned int kernel, uint32_t state);
uint32_t task_state_decode(unsigned int kernel, uint64_t raw);
