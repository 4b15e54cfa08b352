#include "common/frames/flip_events.h"

#include <string.h>

#include "common/util/macros.h"

/* intel_crtc_flip_done is left out: it fires for asynchronous flips alone. */
const struct flip_event flip_events[] = {
	{ .name = "i915_flip_complete", .crtc_fields = { "plane" } },
	{ .name = "intel_pipe_update_end",
	  .crtc_fields = { "pipe", "pipe_name" },
	  .before_vblank = true },
	{ .name = "msm_atomic_commit_tail_finish",
	  .encoding = FLIP_CRTC_MASK,
	  .crtc_fields = { "crtc_mask" },
	  .skip_field = "async" },
	{ .name = "dpu_crtc_complete_commit", .crtc_fields = { "drm_id" } },
	{ .name = "amdgpu_dm_atomic_commit_tail_finish",
	  .encoding = FLIP_CRTC_ABSENT,
	  .skip_field = "legacy_cursor_update" },
};

const size_t flip_event_count = ARRAY_SIZE(flip_events);

const struct flip_event *flip_event_find(const char *name)
{
	for (size_t i = 0; i < flip_event_count; i++)
		if (strcmp(flip_events[i].name, name) == 0)
			return &flip_events[i];
	return NULL;
}

size_t flip_event_crtcs(const struct flip_event *event, uint32_t value,
			uint32_t crtcs[FLIP_MAX_CRTCS])
{
	size_t count = 0;

	if (event->encoding == FLIP_CRTC_MASK) {
		for (uint32_t crtc = 0; crtc < FLIP_MAX_CRTCS; crtc++)
			if (value >> crtc & 1)
				crtcs[count++] = crtc;
		return count;
	}

	bool is_pipe_letter = value >= 'A' && value <= 'Z' && event->crtc_fields[1];

	crtcs[0] = is_pipe_letter ? value - 'A' : value;
	return 1;
}
