#include "common/frames/presents.h"

#include <string.h>

#include "common/util/units.h"

/* A large image goes to the X server in strips. */
#define STRIP_NS (3 * NS_PER_MS)
/* Windows that are drawn further apart are not of one frame. */
#define ONE_ROUND_NS (100 * NS_PER_MS)

enum {
	/* After so many presents of a lower layer in a row, the higher one is no longer in use. */
	MAX_PASSED_OVER = 8
};

/* A library presents through those with lower numbers. 0 is for what presents nothing. */
static const unsigned int layers[APP_EVENT_COUNT] = {
	[APP_X11_PUT_IMAGE] = 1,  [APP_X11_PRESENT] = 2, [APP_WAYLAND_COMMIT] = 2,
	[APP_VULKAN_PRESENT] = 3, [APP_EGL_SWAP] = 4,    [APP_GLX_SWAP] = 4,
};

/* Returns whether it was there. */
static bool set_remove(struct surface_set *set, uint64_t surface)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->items[i] == surface) {
			memmove(&set->items[i], &set->items[i + 1],
				(--set->count - i) * sizeof(*set->items));
			return true;
		}
	}
	return false;
}

static void set_add(struct surface_set *set, uint64_t surface)
{
	if (set->count == PRESENT_MAX_SURFACES)
		set_remove(set, set->items[0]);
	set->items[set->count++] = surface;
}

static bool shows_picture(struct present_filter *filter, const struct present *present)
{
	if (present->event == APP_WAYLAND_COMMIT)
		return set_remove(&filter->attached, present->surface);
	if (present->event == APP_WAYLAND_ATTACH) {
		set_remove(&filter->attached, present->surface);
		if (!present->hides)
			set_add(&filter->attached, present->surface);
	}
	if (present->event != APP_X11_PUT_IMAGE)
		return layers[present->event];

	const bool continues = filter->latest_ns && present->ts_ns - filter->latest_ns < STRIP_NS;

	filter->latest_ns = present->ts_ns;
	/* A program that never rests would otherwise have one endless frame. */
	return !continues || present->ts_ns - filter->frame_ns > ONE_ROUND_NS / 4;
}

bool present_is_frame(struct present_filter *filter, const struct present *present)
{
	if (present->event >= APP_EVENT_COUNT || !shows_picture(filter, present) ||
	    (layers[present->event] < filter->layer && ++filter->passed_over <= MAX_PASSED_OVER))
		return false;

	const bool begins = layers[present->event] != filter->layer ||
			    set_remove(&filter->drawn, present->surface) ||
			    present->ts_ns - filter->frame_ns > ONE_ROUND_NS;

	filter->layer = layers[present->event];
	filter->passed_over = 0;
	if (begins) {
		filter->drawn.count = 0;
		filter->frame_ns = present->ts_ns;
	}
	set_add(&filter->drawn, present->surface);
	return begins;
}
