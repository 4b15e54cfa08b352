/* Vblanks and flips. */
#include "analysis/model/internal.h"
#include "common/frames/flips.h"
#include "common/util/units.h"

/* The driver's time is that of the first line scanned out, up to a frame from the interrupt. */
#define MAX_VBLANK_DISTANCE_NS (50 * NS_PER_MS)

struct display {
	struct vblank_requests requests;
};

struct display *display_new(void)
{
	return g_new0(struct display, 1);
}

void display_free(struct display *display)
{
	g_free(display);
}

enum {
	CRTC,
	SEQUENCE,
	TIME,
	HIGH_PRECISION,
	DRM_FILE,
};

/* The `time` field is CLOCK_MONOTONIC. Text does not name its clock, so nearness must do there. */
static bool precise_time(const struct model *model, const struct input *in, uint64_t *ts_ns)
{
	const char *clock = model->info->clock;
	uint64_t event_ns = in->event->ts_ns;
	uint64_t time_ns = input_uint(in, TIME) + model->info->offset_ns;

	if (!input_int(in, HIGH_PRECISION) || input_int(in, TIME) <= 0 ||
	    (*clock && strcmp(clock, "mono") != 0) ||
	    MAX(time_ns, event_ns) - MIN(time_ns, event_ns) > MAX_VBLANK_DISTANCE_NS)
		return false;
	*ts_ns = time_ns;
	return true;
}

static void on_vblank(struct model *model, const struct input *in)
{
	struct vblank vblank = {
		.ts_ns = in->event->ts_ns,
		.crtc = input_uint(in, CRTC),
		.sequence = input_uint(in, SEQUENCE),
	};

	vblank.precise = precise_time(model, in, &vblank.ts_ns);
	EMIT(model, vblank, &vblank);
}

static struct vblank_request request_of(const struct input *in)
{
	return (struct vblank_request){ input_uint(in, DRM_FILE), input_uint(in, CRTC),
					input_uint(in, SEQUENCE) };
}

static void on_queued(struct model *model, const struct input *in)
{
	vblank_requests_add(&model->display->requests, request_of(in));
}

static void emit_flip(struct model *model, const struct input *in, uint32_t crtc)
{
	EMIT(model, flip,
	     &(struct flip){ in->event->ts_ns, crtc, input_uint(in, SEQUENCE),
			     in->event->type->name, input_uint(in, DRM_FILE) });
}

static void on_delivered(struct model *model, const struct input *in)
{
	if (!vblank_requests_answer(&model->display->requests, request_of(in)))
		emit_flip(model, in, input_uint(in, CRTC));
}

/* 0 if `name` is NULL or the event lacks it. */
static uint64_t value_of(const struct event *event, const char *name)
{
	return name ? event_uint(event, event_type_field(event->type, name)) : 0;
}

static void on_driver_flip(struct model *model, const struct input *in)
{
	const struct event *event = in->event;
	const struct flip_event *flip = flip_event_find(event->type->name);
	const uint32_t value =
		value_of(event, flip->crtc_fields[0]) | value_of(event, flip->crtc_fields[1]);
	uint32_t crtcs[FLIP_MAX_CRTCS];
	size_t count = flip_event_crtcs(flip, value, crtcs);

	if (value_of(event, flip->skip_field))
		return;
	for (size_t i = 0; i < count; i++)
		emit_flip(model, in, crtcs[i]);
}

const struct handler *driver_flip_handler(const struct event_type *type)
{
	static const struct handler handler = { .handle = on_driver_flip };

	return flip_event_find(type->name) ? &handler : NULL;
}

#define DRM_EVENT_FIELDS .fields = { "crtc", "seq", [DRM_FILE] = "file|pid" }

const struct handler display_handlers[] = {
	{ "drm_vblank_event", on_vblank, .fields = { "crtc", "seq", "time", "high_prec" } },
	{ "drm_vblank_event_queued", on_queued, DRM_EVENT_FIELDS },
	{ "drm_vblank_event_delivered", on_delivered, DRM_EVENT_FIELDS },
	{},
};
