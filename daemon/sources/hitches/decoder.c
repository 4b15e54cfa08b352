#include "daemon/sources/hitches/decoder.h"

#include <errno.h>
#include <fnmatch.h>
#include <sched.h>

#include "common/util/units.h"
#include "daemon/sources/hitches/slices.h"
#include "daemon/tracefs/selection.h"

/* A vblank's own time is near its interrupt's, or else it is wrong. */
#define MAX_VBLANK_DISTANCE_NS (20 * NS_PER_MS)

enum {
	MAX_FIELDS = 4,
	/* Of prev_state. Before Linux 4.14, 0x40 was the state of one that is dead. */
	STATE_ASLEEP = 0x01,
	STATE_BLOCKED = 0x02 | 0x04 | 0x08,
	STATE_DEAD = 0x10 | 0x20 | 0x40,
	STATE_IDLE = 0x80 | 0x400,
};

struct input {
	struct decoder *decoder;
	const struct known_event *known;
	const struct page_event *event;
	struct wakeup origin;
	uint64_t values[MAX_FIELDS];
};

struct event_kind {
	const char *glob;
	void (*handle)(const struct input *in);
	const char *fields[MAX_FIELDS];
	bool is_frame;
};

struct known_event {
	void (*handle)(const struct input *in);
	struct event_field fields[MAX_FIELDS];
	const struct flip_event *flip;
	enum app_event probe;
};

static struct threads *threads_of(const struct input *in)
{
	return &in->decoder->screen->judge->threads;
}

static enum thread_state state_of(uint64_t bits)
{
	if (bits & STATE_DEAD)
		return THREAD_DEAD;
	if (bits & STATE_ASLEEP || (bits & STATE_IDLE && !(bits & STATE_BLOCKED)))
		return THREAD_SLEEPING;
	return bits & STATE_BLOCKED ? THREAD_BLOCKED : THREAD_RUNNABLE;
}

static void on_switch(const struct input *in)
{
	threads_switch_out(threads_of(in), in->event->ts, in->values[0], state_of(in->values[1]));
	threads_switch_in(threads_of(in), in->event->ts, in->origin.cpu, in->values[2]);
}

static void on_waking(const struct input *in)
{
	struct wakeup wakeup = in->origin;

	wakeup.tid = in->values[0];
	screen_wakeup(in->decoder->screen, &wakeup);
	threads_wake(threads_of(in), &wakeup);
}

static void on_new_task(const struct input *in)
{
	if (in->values[1] & CLONE_THREAD)
		threads_clone(threads_of(in), in->origin.waker, in->values[0]);
}

static void on_fence_wait(const struct input *in)
{
	threads_fence_wait(threads_of(in), in->event->ts, in->origin.waker, true);
}

static void on_fence_wait_end(const struct input *in)
{
	threads_fence_wait(threads_of(in), in->event->ts, in->origin.waker, false);
}

static void on_vblank(const struct input *in)
{
	const bool is_precise = in->decoder->is_monotonic && in->values[3] &&
				is_near(in->values[2], in->event->ts, MAX_VBLANK_DISTANCE_NS);

	flip_tracker_vblank(&in->decoder->screen->tracker, in->values[0], in->values[1],
			    in->event->ts, is_precise ? in->values[2] : 0);
}

static struct vblank_request request_of(const struct input *in)
{
	return (struct vblank_request){ in->values[0], in->values[1], in->values[2] };
}

static void on_queued(const struct input *in)
{
	vblank_requests_add(&in->decoder->screen->requests, request_of(in));
}

static void on_delivered(const struct input *in)
{
	const struct vblank_request delivery = request_of(in);

	if (!vblank_requests_answer(&in->decoder->screen->requests, delivery))
		screen_flip(in->decoder->screen, &in->origin,
			    (struct flip_report){ in->event->ts, .file = delivery.file,
						  .crtc = delivery.crtc,
						  .sequence = delivery.sequence });
}

/* Its fields are the two names that its CRTC may have, and the one that makes it no flip. */
static void on_driver_flip(const struct input *in)
{
	const struct flip_event *flip = in->known->flip;
	uint32_t crtcs[FLIP_MAX_CRTCS];
	const size_t count = flip_event_crtcs(flip, in->values[0] | in->values[1], crtcs);

	for (size_t i = 0; i < count && !in->values[2]; i++)
		screen_flip(
			in->decoder->screen, &in->origin,
			(struct flip_report){ in->event->ts, .crtc = crtcs[i], .driver = flip });
}

static void on_probe(const struct input *in)
{
	screen_present(in->decoder->screen, in->origin.waker,
		       &(struct present){ in->event->ts, in->known->probe, in->values[0],
					  !in->values[1] });
}

/* Every program is frozen on the way to a suspend, and none is to blame. */
static void on_suspend_step(const struct input *in)
{
	judge_forget(in->decoder->screen->judge);
	screen_reset(in->decoder->screen);
}

static void on_marker(const struct input *in)
{
	char text[1024];

	slices_marker(in->decoder->screen->judge, in->origin.waker,
		      event_field_text(in->known->fields[0], in->event, text, sizeof(text)));
}

/* Its `handle` is NULL if the event is of no kind. */
static struct event_kind kind_of(const char *event)
{
	static const struct event_kind kinds[] = {
		{ "sched:sched_switch", on_switch,
		  .fields = { "prev_pid", "prev_state", "next_pid" } },
		{ "sched:sched_waking", on_waking, .fields = { "pid" } },
		{ "task:task_newtask", on_new_task, .fields = { "pid", "clone_flags" } },
		{ "*fence:*fence_wait_start", .handle = on_fence_wait },
		{ "*fence:*fence_wait_end", .handle = on_fence_wait_end },
		{ "drm:drm_vblank_event", on_vblank,
		  .fields = { "crtc", "seq", "time", "high_prec" } },
		{ "drm:drm_vblank_event_queued", on_queued, .fields = { "file", "crtc", "seq" } },
		{ "drm:drm_vblank_event_delivered", on_delivered, { "file", "crtc", "seq" }, true },
		{ APP_EVENT_SYSTEM ":*", on_probe, { APP_FIELD_SURFACE, APP_FIELD_BUFFER }, true },
		{ SUSPEND_EVENT, .handle = on_suspend_step },
		{ "ftrace:print", on_marker, .fields = { "buf" } },
	};
	const struct flip_event *flip = flip_event_find(strchr(event, ':') + 1);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (fnmatch(kinds[i].glob, event, 0) == 0)
			return kinds[i];
	if (!flip)
		return (struct event_kind){ 0 };
	return (struct event_kind){ event,
				    on_driver_flip,
				    { flip->crtc_fields[0], flip->crtc_fields[1],
				      flip->skip_field },
				    true };
}

bool decoder_wants(const char *event)
{
	return kind_of(event).handle;
}

int decoder_learn(struct decoder *decoder, const char *event, const char *format_text,
		  struct error *err)
{
	const struct event_kind kind = kind_of(event);
	const char *name = strchr(event, ':') + 1;
	struct event_format format;
	struct known_event *known;

	if (event_format_parse(&format, span_of(format_text), err) < 0)
		return error_result(err);
	decoder->index_by_id = decoder->index_by_id ?: calloc(UINT16_MAX + 1, sizeof(uint16_t));
	known = decoder->index_by_id
			? reallocarray(decoder->events, decoder->count + 1, sizeof(*known))
			: NULL;
	if (!known)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	decoder->events = known;
	known += decoder->count;
	*known = (struct known_event){ kind.handle, .flip = flip_event_find(name),
				       .probe = app_event_find(name) };
	for (size_t i = 0; i < MAX_FIELDS; i++)
		if (kind.fields[i])
			known->fields[i] = event_format_field(&format, kind.fields[i]);
	decoder->index_by_id[format.id] = ++decoder->count;
	decoder->tells_frames |= kind.is_frame;
	return 0;
}

void decoder_forget(struct decoder *decoder)
{
	free(TAKE(decoder->index_by_id));
	free(TAKE(decoder->events));
	decoder->count = 0;
	decoder->tells_frames = false;
}

void decoder_feed(struct decoder *decoder, uint32_t cpu, const struct page_event *event)
{
	const size_t index = decoder->index_by_id ? decoder->index_by_id[event_id(event)] : 0;
	struct judge *judge = decoder->screen->judge;

	if (!index)
		return;

	struct input in = { decoder, &decoder->events[index - 1], event,
			    .origin = { event->ts, cpu, event_pid(event),
					.by_interrupt = event_is_of_interrupt(event) } };

	judge->now_ns = MAX(judge->now_ns, event->ts);
	for (size_t i = 0; i < MAX_FIELDS; i++)
		if (in.known->fields[i].present)
			in.values[i] = event_field_number(in.known->fields[i], event);
	/* A relayed marker's time is a little off, so it is no witness of what ran. */
	if (in.known->handle != on_marker)
		threads_see(&judge->threads, event->ts, cpu, in.origin.waker);
	in.known->handle(&in);
}
