#include "daemon/sources/triggers/watch.h"

#include <errno.h>
#include <fnmatch.h>

#include "common/util/units.h"
#include "daemon/sources/triggers/prospects.h"
#include "daemon/tracefs/tap.h"
#include "daemon/util/log.h"

enum {
	MAX_TRIGGERS = 32,
	MAX_WATCHED_EVENTS = 256,
	MAX_MARKER_BYTES = 4096, /* the kernel cuts a longer one */
};

struct watched_event {
	char *name;
	uint16_t id;  /* 0 if it cannot be watched */
	char *filter; /* of all the triggers on it; empty if any has none */
	bool is_fault;
	struct event_field message; /* of a fault that the kernel logs */
};

struct trigger_watch {
	struct source_context *context;
	struct instance instance;
	struct tap *tap;
	struct trigger_spec triggers[MAX_TRIGGERS];
	size_t trigger_count;
	struct watched_event events[MAX_WATCHED_EVENTS];
	size_t event_count;
	uint16_t marker_id;
	struct event_field marker_text;
	uint64_t hit_ns; /* of the latest */
	uint32_t own_pid;
};

static void tell_hit(struct trigger_watch *watch, uint64_t ts, const char *kind, const char *detail)
{
	char reason[224];

	/* Hits that come in a flood all end in one save. */
	if (ts - watch->hit_ns < NS_PER_MS)
		return;
	watch->hit_ns = ts;
	snprintf(reason, sizeof(reason), "%s%.200s", kind, detail);
	watch->context->triggered(watch->context, &(struct hit){ ts, ts, reason });
}

void watch_marker(struct trigger_watch *watch, uint64_t ts, const char *text)
{
	for (size_t i = 0; watch && i < watch->trigger_count; i++) {
		const struct trigger_spec *trigger = &watch->triggers[i];
		char anywhere[sizeof(trigger->subject) + 2];

		if (trigger->kind != TRIGGER_MARKER)
			continue;
		snprintf(anywhere, sizeof(anywhere), "*%s*", trigger->subject);
		if (strstr(text, trigger->subject) || fnmatch(anywhere, text, 0) == 0)
			tell_hit(watch, ts, "marker: ", text);
	}
}

void watch_marker_event(struct trigger_watch *watch, const struct page_event *event)
{
	char text[MAX_MARKER_BYTES + 1];

	if (watch)
		watch_marker(watch, event->ts,
			     event_field_text(watch->marker_text, event, text, sizeof(text)));
}

static void on_event(void *context, uint32_t cpu UNUSED, const struct page_event *event)
{
	struct trigger_watch *watch = context;
	char message[200];

	if (event_id(event) == watch->marker_id)
		watch_marker_event(watch, event);
	/* Our own reading of the rings must not fire a trigger on system calls, say, for ever. */
	if (event_pid(event) == watch->own_pid && !event_is_of_interrupt(event))
		return;
	for (size_t i = 0; i < watch->event_count; i++) {
		const struct watched_event *watched = &watch->events[i];

		if (watched->id != event_id(event))
			continue;
		event_field_text(watched->message, event, message, sizeof(message));
		tell_hit(watch, event->ts, watched->is_fault ? "GPU fault: " : "",
			 *message ? message : watched->name);
	}
}

static int plan_event(struct trigger_watch *watch, const char *name,
		      const struct trigger_spec *trigger, bool is_fault, struct error *err)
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
	watched->is_fault = is_fault && (watched->is_fault || !watched->filter);
	if (!watched->filter || !*trigger->filter || !*watched->filter)
		filter = strdup(watched->filter ? "" : trigger->filter);
	else if (asprintf(&filter, "(%s) || (%s)", watched->filter, trigger->filter) < 0)
		filter = NULL;
	free(watched->filter);
	watched->filter = filter;
	return filter ? 0 : error_set(err, ENOMEM, "out of memory for the triggers");
}

static int plan_events(struct trigger_watch *watch, const struct selection *selection,
		       const struct trigger_spec *trigger, bool is_fault, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	/* The request was checked, so one that matches nothing may yet come with a module. */
	selection_match(selection, trigger->subject, &names, err);
	for (size_t i = 0; i < names.count; i++)
		if (plan_event(watch, names.items[i], trigger, is_fault, err) < 0)
			return error_result(err);
	return 0;
}

static int plan_trigger(struct trigger_watch *watch, const struct selection *selection,
			const struct trigger_spec *trigger, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list faults = { 0 };
	struct trigger_spec fault;

	if (trigger->kind == TRIGGER_EVENT)
		return plan_events(watch, selection, trigger, false, err);
	if (trigger->kind == TRIGGER_GPU_FAULT)
		selection_gpu_faults(selection, watch->context->sets_dir, &faults);
	for (size_t i = 0; i < faults.count; i++)
		if (trigger_spec_parse(faults.items[i], &fault, err) < 0 ||
		    plan_events(watch, selection, &fault, true, err) < 0)
			return error_result(err);
	return 0;
}

/* Gives the event's id, and where the field `name` is. */
static int read_format(const struct trigger_watch *watch, const char *event, const char *name,
		       uint16_t *id, struct event_field *field, struct error *err)
{
	CLEANUP(freep) char *text = instance_read_event(&watch->instance, event, "format", err);
	struct event_format format;

	if (!text || event_format_parse(&format, span_of(text), err) < 0)
		return error_result(err);
	*id = format.id;
	*field = event_format_field(&format, name);
	return 0;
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
	if (set_filter(watch, watched, err) < 0 ||
	    read_format(watch, watched->name, watched->is_fault ? "msg" : "", &watched->id,
			&watched->message, err) < 0)
		return error_result(err);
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
		watched->id = 0;
	}
}

void watch_follow_events(struct trigger_watch *watch, struct selection *selection)
{
	struct error err;

	if (!watch)
		return;
	tap_drain(watch->tap);
	forget_events(watch);
	for (size_t i = 0; i < watch->trigger_count; i++)
		if (plan_trigger(watch, selection, &watch->triggers[i], &err) < 0)
			string_list_addf(&selection->missing, "%s (as a trigger)",
					 watch->context->options->triggers.items[i]);
	enable_what_can_be(watch, &selection->missing);
}

/* Returns whether any of them is the watch's to look for, or an error. */
static int plan(struct trigger_watch *watch, bool *needs_markers, struct error *err)
{
	const struct source_context *context = watch->context;
	const struct string_list *texts = &context->options->triggers;
	CLEANUP(selection_deinit) struct selection selection = { 0 };
	bool any = false;

	if (texts->count > MAX_TRIGGERS)
		return error_set(err, EINVAL, "a capture may have at most %d triggers",
				 MAX_TRIGGERS);
	if (selection_list_available(&selection, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < texts->count; i++) {
		struct trigger_spec *trigger = &watch->triggers[watch->trigger_count++];

		if (trigger_spec_parse(texts->items[i], trigger, err) < 0 ||
		    (!context->adopting && trigger_check_prospects(context, trigger, err) < 0) ||
		    plan_trigger(watch, &selection, trigger, err) < 0)
			return error_prefix(err, "trigger '%.200s'", texts->items[i]);
		*needs_markers |= trigger->kind == TRIGGER_MARKER;
		any |= !trigger_is_on_frames(trigger);
	}
	return any;
}

static int begin(struct trigger_watch *watch, bool needs_markers, struct error *err)
{
	static const struct tap_handler handler = { .period_ms = 500, .event = on_event };
	struct source_context *context = watch->context;
	/* All markers are copied, and come in floods. Other events come only as hits. */
	const struct instance_settings settings =
		source_side_settings(context, needs_markers ? MIB : 64 * KIB);

	if (source_take_instance(context, INSTANCE_OF_WATCH, &settings, &watch->instance, err) <
		    0 ||
	    read_format(watch, MARKER_EVENT, "buf", &watch->marker_id, &watch->marker_text, err) <
		    0)
		return error_result(err);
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
	if (watch->instance.handle)
		source_destroy_instance(&watch->instance);
	forget_events(watch);
	free(watch);
}

static int watch_start(struct source_context *context, void **out, struct error *err)
{
	struct trigger_watch *watch;
	bool needs_markers = false;
	int result;

	if (context->options->triggers.count == 0)
		return 0;
	watch = calloc(1, sizeof(*watch));
	if (!watch)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	watch->context = context;
	watch->instance = INSTANCE_INIT;
	watch->own_pid = getpid();
	result = plan(watch, &needs_markers, err);
	if (result > 0 && (result = begin(watch, needs_markers, err)) == 0)
		*out = context->watch = watch;
	else
		watch_free(watch);
	return result;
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
