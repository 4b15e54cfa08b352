#include "daemon/sources/triggers/watch.h"

#include <errno.h>

#include "common/frames/flip_events.h"
#include "common/util/units.h"
#include "daemon/sources/source.h"
#include "daemon/sources/triggers/judge.h"
#include "daemon/tracefs/tap.h"
#include "daemon/util/log.h"

enum {
	MAX_TRIGGERS = 32,
	MAX_WATCHED_EVENTS = 256,
	FLAGS_IN_INTERRUPT = 0x08 | 0x10 | 0x40, /* of common_flags: hard, soft, non-maskable */
};

struct watched_event {
	char *name;
	uint16_t id;
	bool is_hit;
	char *filter; /* of all the triggers on it; empty if any has none */
	bool tells_frames;
	const struct flip_event *flip; /* NULL for DRM's own two */
	struct event_field crtc, skip, file, seq;
};

struct trigger_watch {
	struct source_context *context;
	struct instance instance;
	struct tap *tap;
	struct trigger_spec *triggers;
	struct watched_event *events;
	size_t event_count;
	uint16_t marker_id;
	struct event_field marker_text;
	/* Each way that events come by has its own order. */
	struct trigger_judge tapped, relayed, own;
	bool after_loss;
	uint32_t own_pid;
};

static void add_marker(struct trigger_watch *watch, struct trigger_judge *judge,
		       const struct page_event *event)
{
	char text[1024];

	event_field_text(watch->marker_text, event, text, sizeof(text));
	trigger_judge_add_marker(judge, event->ts, event_pid(event), text);
}

void watch_marker_event(struct trigger_watch *watch, const struct page_event *event)
{
	if (watch)
		add_marker(watch, &watch->relayed, event);
}

void watch_markers_lost(struct trigger_watch *watch)
{
	if (watch)
		frame_timer_forget(&watch->relayed.frames);
}

void watch_markers_end(struct trigger_watch *watch, uint64_t until_ns)
{
	if (watch)
		trigger_judge_decide(&watch->relayed, until_ns);
}

void watch_own_marker(struct trigger_watch *watch, uint64_t ts, const char *text)
{
	if (!watch)
		return;
	trigger_judge_add_marker(&watch->own, ts, watch->own_pid, text);
	trigger_judge_decide(&watch->own, ts);
}

static void add_frame_event(struct trigger_watch *watch, const struct watched_event *watched,
			    const struct page_event *event)
{
	const uint32_t crtc = event_field_number(watched->crtc, event);
	struct sighting sighting = { event->ts, SIGHTING_FLIP, watched->id, crtc, { 0 }, NULL };
	uint32_t crtcs[FLIP_MAX_CRTCS];

	if (!watched->flip) {
		sighting.kind =
			strstr(watched->name, "_queued") ? SIGHTING_QUEUED : SIGHTING_DELIVERED;
		sighting.wait =
			(struct vblank_wait){ event_field_number(watched->file, event), event->ts,
					      crtc, event_field_number(watched->seq, event) };
		trigger_judge_add(&watch->tapped, &sighting);
	} else if (!event_field_number(watched->skip, event)) {
		for (size_t i = flip_event_crtcs(watched->flip, crtc, crtcs); i-- > 0;) {
			sighting.track = crtcs[i];
			trigger_judge_add(&watch->tapped, &sighting);
		}
	}
}

/* Our own reading of the rings must not fire a trigger on system calls, say, for ever. */
static bool is_our_doing(const struct trigger_watch *watch, const struct page_event *event)
{
	return event_pid(event) == watch->own_pid && !(event->data[2] & FLAGS_IN_INTERRUPT);
}

static void on_event(void *context, uint32_t cpu UNUSED, const struct page_event *event)
{
	struct trigger_watch *watch = context;

	/* The gap ends here, and what other CPUs saw during it proves nothing either. */
	if (TAKE_VALUE(watch->after_loss, false)) {
		frame_timer_forget(&watch->tapped.frames);
		trigger_judge_add(&watch->tapped,
				  &(struct sighting){ .ts = event->ts - 1, .kind = SIGHTING_LOSS });
	}
	if (event_id(event) == watch->marker_id)
		add_marker(watch, &watch->tapped, event);
	for (size_t i = 0; i < watch->event_count; i++) {
		const struct watched_event *watched = &watch->events[i];

		if (watched->id != event_id(event))
			continue;
		if (watched->tells_frames)
			add_frame_event(watch, watched, event);
		if (watched->is_hit && !is_our_doing(watch, event))
			trigger_judge_add(&watch->tapped,
					  &(struct sighting){ .ts = event->ts,
							      .detail = strdup(watched->name) });
	}
}

static void on_lost(void *context, uint32_t cpu UNUSED, uint64_t count UNUSED)
{
	((struct trigger_watch *)context)->after_loss = true;
}

static void on_end(void *context, uint64_t until_ns)
{
	trigger_judge_decide(&((struct trigger_watch *)context)->tapped, until_ns);
}

static void on_hit(void *context, uint64_t ts, const char *reason)
{
	struct trigger_watch *watch = context;

	watch->context->triggered(watch->context, ts, reason);
}

static int plan_event(struct trigger_watch *watch, const char *name,
		      const struct trigger_spec *trigger, struct error *err)
{
	struct watched_event *watched = watch->events;
	char *filter;

	while (watched < watch->events + watch->event_count && strcmp(watched->name, name) != 0)
		watched++;
	if (!event_is_switchable(name))
		return error_set(err, EINVAL,
				 "%s cannot be a trigger; for markers use marker:PATTERN", name);
	if (watched == watch->events + MAX_WATCHED_EVENTS)
		return error_set(err, EINVAL, "triggers may watch at most %d events",
				 MAX_WATCHED_EVENTS);
	if (!watched->name && !(watched->name = strdup(name)))
		return error_set(err, ENOMEM, "out of memory for the triggers");
	watch->event_count += watched == watch->events + watch->event_count;
	watched->tells_frames |= trigger->kind == TRIGGER_FLIP;
	watched->is_hit |= trigger->kind == TRIGGER_EVENT;
	if (!watched->filter || !*trigger->filter || !*watched->filter)
		filter = strdup(watched->filter ? "" : trigger->filter);
	else if (asprintf(&filter, "(%s) || (%s)", watched->filter, trigger->filter) < 0)
		filter = NULL;
	free(watched->filter);
	watched->filter = filter;
	return filter ? 0 : error_set(err, ENOMEM, "out of memory for the triggers");
}

static int plan_trigger(struct trigger_watch *watch, const struct selection *selection,
			const struct trigger_spec *trigger, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	/* The request was checked, so an event that matches nothing has gone with its module. */
	if (trigger->kind == TRIGGER_EVENT)
		selection_match(selection, trigger->subject, &names, err);
	if (trigger->kind == TRIGGER_FLIP)
		selection_flip_events(selection, &names);
	for (size_t i = 0; i < names.count; i++)
		if (plan_event(watch, names.items[i], trigger, err) < 0)
			return error_result(err);
	return 0;
}

static int check_trigger(const struct trigger_watch *watch, const struct selection *selection,
			 const struct trigger_spec *trigger, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	if (trigger->limit_ns >= watch->tapped.idle_gap_ns)
		return error_set(
			err, EINVAL,
			"a gap of over %s counts as idle, so the limit must be below that; "
			"see --idle-gap",
			format_time_ns(watch->tapped.idle_gap_ns).text);
	if (trigger->kind != TRIGGER_FLIP || selection_flip_events(selection, &names))
		return 0;
	if (!selection_may_grow(selection))
		return error_set(err, ENOTSUP,
				 "this device has no events for page flips; try slice:NAME:TIME");
	string_list_add(watch->context->warnings,
			"a flip trigger cannot fire until a display driver is loaded");
	return 0;
}

static int read_format(const struct trigger_watch *watch, const char *name,
		       struct event_format *format, struct error *err)
{
	CLEANUP(freep) char *text = instance_read_event(&watch->instance, name, "format", err);

	return text ? event_format_parse(format, span_of(text), err) : error_result(err);
}

static int set_filter(const struct trigger_watch *watch, const struct watched_event *watched,
		      struct error *err)
{
	CLEANUP(freep) char *complaint = NULL;
	const char *cause;

	if (!*watched->filter || instance_write_event(&watch->instance, watched->name, "filter",
						      watched->filter, err) == 0)
		return 0;
	complaint = instance_read_event(&watch->instance, watched->name, "filter", err);
	cause = complaint ? strstr(complaint, "parse_error: ") : NULL;
	cause = cause ? cause + strlen("parse_error: ") : "the kernel refuses it";
	return error_set(err, EINVAL, "the filter '%.300s' on %s is wrong: %.*s", watched->filter,
			 watched->name, (int)strcspn(cause, "\n"), cause);
}

static int enable_event(struct trigger_watch *watch, struct watched_event *watched,
			struct error *err)
{
	struct event_format format;
	const struct flip_event *flip = flip_event_find(strchr(watched->name, ':') + 1);

	if (read_format(watch, watched->name, &format, err) < 0 ||
	    set_filter(watch, watched, err) < 0)
		return error_result(err);
	watched->id = format.id;
	watched->flip = flip;
	watched->file = event_format_field(&format, "file");
	watched->seq = event_format_field(&format, "seq");
	if (!flip)
		watched->crtc = event_format_field(&format, "crtc");
	for (size_t i = 0; flip && i < ARRAY_SIZE(flip->crtc_fields); i++)
		if (flip->crtc_fields[i] && !watched->crtc.present)
			watched->crtc = event_format_field(&format, flip->crtc_fields[i]);
	if (flip && flip->skip_field)
		watched->skip = event_format_field(&format, flip->skip_field);
	return instance_write_event(&watch->instance, watched->name, "enable", "1", err);
}

static void forget_events(struct trigger_watch *watch)
{
	while (watch->event_count) {
		struct watched_event *watched = &watch->events[--watch->event_count];

		free(watched->name);
		free(watched->filter);
		*watched = (struct watched_event){ 0 };
	}
}

/* One that cannot be watched, such as for a filter that no longer fits, must stop no other. */
static void enable_what_can_be(struct trigger_watch *watch, struct string_list *missing)
{
	struct error err;

	for (size_t i = 0; i < watch->event_count; i++) {
		struct watched_event *watched = &watch->events[i];

		if (enable_event(watch, watched, &err) == 0)
			continue;
		log_warning("%s: %s", watch->instance.name, err.message);
		string_list_addf(missing, "%s (as a trigger)", watched->name);
		watched->is_hit = watched->tells_frames = false;
	}
}

void watch_follow_events(struct trigger_watch *watch, struct selection *selection)
{
	struct error err;

	if (!watch)
		return;
	tap_drain(watch->tap);
	forget_events(watch);
	for (size_t i = 0; i < watch->tapped.trigger_count; i++)
		if (plan_trigger(watch, selection, &watch->triggers[i], &err) < 0)
			string_list_addf(&selection->missing, "%s (as a trigger)",
					 watch->context->options->triggers.items[i]);
	enable_what_can_be(watch, &selection->missing);
}

static int plan(struct trigger_watch *watch, bool *needs_markers, struct error *err)
{
	const struct string_list *texts = &watch->context->options->triggers;
	CLEANUP(selection_deinit) struct selection selection = { 0 };

	if (texts->count > MAX_TRIGGERS)
		return error_set(err, EINVAL, "a capture may have at most %d triggers",
				 MAX_TRIGGERS);
	watch->triggers = calloc(texts->count, sizeof(*watch->triggers));
	watch->events = calloc(MAX_WATCHED_EVENTS, sizeof(*watch->events));
	if (!watch->triggers || !watch->events)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	watch->tapped = watch->relayed = watch->own = (struct trigger_judge){
		.triggers = watch->triggers,
		.trigger_count = texts->count,
		.idle_gap_ns = watch->context->options->idle_gap_ms * NS_PER_MS,
		.hit = on_hit,
		.context = watch,
	};
	if (selection_list_available(&selection, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < texts->count; i++) {
		struct trigger_spec *trigger = &watch->triggers[i];

		if (trigger_spec_parse(texts->items[i], trigger, err) < 0 ||
		    check_trigger(watch, &selection, trigger, err) < 0 ||
		    plan_trigger(watch, &selection, trigger, err) < 0)
			return error_prefix(err, "trigger '%.200s'", texts->items[i]);
		*needs_markers |= trigger->kind == TRIGGER_MARKER || trigger->kind == TRIGGER_SLICE;
	}
	return 0;
}

static int begin(struct trigger_watch *watch, struct error *err)
{
	static const struct tap_handler handler = {
		.period_ms = 500, .lost = on_lost, .event = on_event, .end = on_end
	};
	struct source_context *context = watch->context;
	const struct instance_settings settings = { context->clock.name, MIB,
						    .may_be_larger = true };
	struct event_format marker;
	bool needs_markers = false;

	if (plan(watch, &needs_markers, err) < 0 ||
	    source_take_instance(context, INSTANCE_OF_WATCH, &settings, &watch->instance, err) <
		    0 ||
	    read_format(watch, MARKER_EVENT, &marker, err) < 0)
		return error_result(err);
	watch->marker_id = marker.id;
	watch->marker_text = event_format_field(&marker, "buf");
	if (context->adopting)
		enable_what_can_be(watch, &context->missing);
	for (size_t i = 0; i < watch->event_count && !context->adopting; i++)
		if (enable_event(watch, &watch->events[i], err) < 0)
			return error_result(err);
	return instance_start(&watch->instance, needs_markers, err)
		       ?: tap_open(context->loop, &watch->instance, &handler, watch, &watch->tap,
				   err);
}

static void watch_free(void *argument)
{
	struct trigger_watch *watch = argument;

	watch->context->watch = NULL;
	tap_close(watch->tap);
	source_destroy_instance(&watch->instance);
	trigger_judge_deinit(&watch->tapped);
	trigger_judge_deinit(&watch->relayed);
	trigger_judge_deinit(&watch->own);
	forget_events(watch);
	free(watch->events);
	free(watch->triggers);
	free(watch);
}

static int watch_start(struct source_context *context, void **out, struct error *err)
{
	struct trigger_watch *watch;

	if (context->options->triggers.count == 0)
		return 0;
	watch = calloc(1, sizeof(*watch));
	if (!watch)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	watch->context = context;
	watch->instance = INSTANCE_INIT;
	watch->own_pid = getpid();
	if (begin(watch, err) < 0) {
		watch_free(watch);
		return error_result(err);
	}
	*out = context->watch = watch;
	return 0;
}

static void watch_flush(void *source)
{
	tap_drain(((struct trigger_watch *)source)->tap);
}

const struct source_type watch_source_type = {
	.start = watch_start,
	.flush = watch_flush,
	.free = watch_free,
};
