#include "client/link/tracer.h"

#include <errno.h>
#include <string.h>

#include "client/link/keeping.h"
#include "client/util/program.h"
#include "dbus/dict.h"
#include "dbus/names.h"

/* NULL when out of memory. */
static DBusMessage *new_call(const char *method, const char *name, DBusMessageIter *arguments)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *call =
		dbus_message_new_method_call(TRACER_NAME, TRACER_PATH, TRACER_INTERFACE, method);

	if (!call)
		return NULL;
	dbus_message_iter_init_append(call, arguments);
	return !name || message_append_text(arguments, name) ? TAKE(call) : NULL;
}

/* For a method whose arguments are none, `name`, or `name` and `text`. `result` may be NULL. */
static int call_method(struct session *session, const char *method, const char *name,
		       const char *text, json_object **result, struct error *err)
{
	DBusMessageIter arguments;
	CLEANUP(dbus_message_unrefp) DBusMessage *call = new_call(method, name, &arguments);
	CLEANUP(json_object_putp) json_object *results = NULL;

	if (!call || (text && !message_append_text(&arguments, text)))
		return error_set(err, ENOMEM, "out of memory");
	if (session_call(session, call, &results, err) < 0)
		return error_result(err);
	if (result)
		*result = json_object_get(list_item(results, 0));
	return 0;
}

/* Start and Fetch both end in a dictionary, and return one thing and a report. */
static int call_for_report(struct session *session, DBusMessage *call, struct dict_writer *options,
			   json_object **results, struct error *err)
{
	if (!dict_end(options))
		return error_set(err, ENOMEM, "out of memory");
	if (session_call(session, call, results, err) < 0)
		return error_result(err);
	if (!json_object_is_type(list_item(*results, 1), json_type_object))
		return error_set(err, EPROTO, "ringtapd's reply holds no report");
	return 0;
}

int tracer_start(struct session *session, const struct capture_options *options,
		 struct start_report *report, struct error *err)
{
	DBusMessageIter arguments;
	CLEANUP(dbus_message_unrefp) DBusMessage *call = new_call("Start", NULL, &arguments);
	CLEANUP(json_object_putp) json_object *results = NULL;
	struct kept_status stale;
	struct dict_writer dict;

	if (!call)
		return error_set(err, ENOMEM, "out of memory");
	dict_begin(&dict, &arguments);
	dict_put_options(&dict, options);
	if (call_for_report(session, call, &dict, &results, err) < 0)
		return error_result(err);
	report->json = json_object_get(list_item(results, 1));
	json_set_text(report->json, "name", list_text(results, 0));
	report->name = field_text(report->json, "name");
	report->kept_ms = field_number(report->json, "kept_ms");
	field_texts(report->json, "missing", &report->missing);
	field_texts(report->json, "warnings", &report->warnings);
	/* What an earlier capture of that name left behind must not pass for a part of this one. */
	return options->replace ? 0 : keeping_release(session, report->name, &stale, err);
}

void start_report_deinit(struct start_report *report)
{
	json_object_put(report->json);
	string_list_clear(&report->missing);
	string_list_clear(&report->warnings);
}

static void parse_status(json_object *json, struct capture_status *status)
{
	capture_status_deinit(status);
	*status = (struct capture_status){
		.json = json_object_get(json),
		.name = field_text(json, "name"),
		.state = field_text(json, "state"),
		.mode = field_text(json, "mode"),
		.reason = field_text(json, "reason"),
		.save_error = field_text(json, "save_error"),
		.parent = field_text(json, "parent"),
		.saved_at_ms = field_number(json, "saved_at_ms"),
		.dropped_saves = field_number(json, "dropped_saves"),
		.skipped_hits = field_number(json, "skipped_hits"),
		.uid = field_number(json, "uid"),
		.held_bytes = field_number(json, "held_bytes"),
		.held_ms = field_number(json, "held_ms"),
		.events = field_number(json, "events"),
		.lost = field_number(json, "lost"),
		.evicted = field_number(json, "evicted"),
		.expires_ms = field_number(json, "expires_ms"),
		.running = strcmp(field_text(json, "state"), "running") == 0,
		.saving = field_flag(json, "saving"),
	};
	field_texts(json, "gaps", &status->gaps);
}

void capture_status_deinit(struct capture_status *status)
{
	json_object_put(TAKE(status->json));
	string_list_clear(&status->gaps);
}

static int list_named(struct session *session, const char *method, const char *noun,
		      const char *const *names, struct listing *listing, struct error *err)
{
	CLEANUP(json_object_putp) json_object *all = NULL;

	if (call_method(session, method, NULL, NULL, &all, err) < 0)
		return error_result(err);
	listing->json = *names ? json_object_new_array() : TAKE(all);
	for (; *names; names++) {
		size_t i = 0;

		while (i < list_length(all) &&
		       strcmp(field_text(list_item(all, i), "name"), *names) != 0)
			i++;
		if (i == list_length(all))
			return error_set(err, ENOENT, "there is no %s '%s'", noun, *names);
		json_object_array_add(listing->json, json_object_get(list_item(all, i)));
	}
	listing->count = list_length(listing->json);
	return 0;
}

int tracer_list_captures(struct session *session, const char *const *names, struct listing *listing,
			 struct error *err)
{
	if (list_named(session, "ListCaptures", "capture", names, listing, err) < 0)
		return error_result(err);
	listing->captures = allocate(MAX(listing->count, 1) * sizeof(*listing->captures));
	for (size_t i = 0; i < listing->count; i++)
		parse_status(list_item(listing->json, i), &listing->captures[i]);
	return 0;
}

int tracer_list_sets(struct session *session, const char *const *names, struct listing *listing,
		     struct error *err)
{
	if (list_named(session, "ListEventSets", "event set", names, listing, err) < 0)
		return error_result(err);
	listing->sets = allocate(MAX(listing->count, 1) * sizeof(*listing->sets));
	for (size_t i = 0; i < listing->count; i++) {
		struct event_set_status *set = &listing->sets[i];
		json_object *json = list_item(listing->json, i);

		set->name = field_text(json, "name");
		set->description = field_text(json, "description");
		field_texts(json, "available", &set->available);
		field_texts(json, "missing", &set->missing);
	}
	return 0;
}

int tracer_last_boot_support(struct session *session, struct last_boot_support *support,
			     struct error *err)
{
	CLEANUP(json_object_putp) json_object *reply = NULL;

	if (call_method(session, "GetLastBootSupport", NULL, NULL, &reply, err) < 0)
		return error_result(err);
	support->is_ready = field_flag(reply, "ready");
	snprintf(support->boot_arguments, sizeof(support->boot_arguments), "%s",
		 field_text(reply, "boot_arguments"));
	return 0;
}

void listing_deinit(struct listing *listing)
{
	for (size_t i = 0; listing->captures && i < listing->count; i++)
		capture_status_deinit(&listing->captures[i]);
	for (size_t i = 0; listing->sets && i < listing->count; i++) {
		string_list_clear(&listing->sets[i].available);
		string_list_clear(&listing->sets[i].missing);
	}
	free(listing->captures);
	free(listing->sets);
	json_object_put(listing->json);
}

int tracer_status(struct session *session, const char *name, struct capture_status *status,
		  struct error *err)
{
	CLEANUP(listing_deinit) struct listing listing = { 0 };

	if (tracer_list_captures(session, (const char *[]){ name, NULL }, &listing, err) < 0)
		return error_result(err);
	parse_status(list_item(listing.json, 0), status);
	return 0;
}

int tracer_stop(struct session *session, const char *name, struct capture_status *status,
		struct error *err)
{
	CLEANUP(json_object_putp) json_object *json = NULL;

	if (call_method(session, "Stop", name, NULL, &json, err) < 0)
		return error_result(err);
	parse_status(json, status);
	return 0;
}

int tracer_release(struct session *session, const char *name, struct error *err)
{
	struct kept_status kept;

	if (keeping_release(session, name, &kept, err) < 0)
		return error_result(err);
	return kept_is_alone(kept.kind) ? 0
					: call_method(session, "Release", name, NULL, NULL, err);
}

int tracer_tell(struct session *session, const char *method, const char *name, const char *text,
		struct error *err)
{
	return call_method(session, method, name, text, NULL, err);
}

int tracer_fetch(struct session *session, const char *name, const struct fetch_limits *limits,
		 struct fetch_report *report, struct error *err)
{
	DBusMessageIter arguments;
	CLEANUP(dbus_message_unrefp) DBusMessage *call = new_call("Fetch", name, &arguments);
	CLEANUP(json_object_putp) json_object *results = NULL;
	struct dict_writer dict;

	if (!call)
		return error_set(err, ENOMEM, "out of memory");
	dict_begin(&dict, &arguments);
	if (limits->last_ms)
		dict_put_u64(&dict, "last_ms", limits->last_ms);
	if (limits->max_bytes)
		dict_put_u64(&dict, "max_bytes", limits->max_bytes);
	if (limits->compressed)
		dict_put_text(&dict, "compression", "zstd");
	if (limits->redact)
		dict_put_bool(&dict, "redact", true);
	if (call_for_report(session, call, &dict, &results, err) < 0)
		return error_result(err);

	json_object *json = list_item(results, 1);

	*report = (struct fetch_report){
		.start_ns = field_number(json, "start_ns"),
		.end_ns = field_number(json, "end_ns"),
		.events = field_number(json, "events"),
		.lost = field_number(json, "lost"),
		.evicted = field_number(json, "evicted"),
		.size = field_number(json, "size"),
		.redacted = field_flag(json, "redacted"),
		.states_missing = json_object_object_get(json, "missing") != NULL,
	};
	field_texts(json, "gaps", &report->gaps);
	field_texts(json, "missing", &report->missing);
	return 0;
}

bool tracer_next_signal(struct session *session, struct daemon_signal *signal)
{
	json_object *json = json_object_get(list_item(session->signals, 0));
	const char *member = list_text(json, 0);

	daemon_signal_deinit(signal);
	if (!json)
		return false;
	json_object_array_del_idx(session->signals, 0, 1);
	*signal = (struct daemon_signal){ json, .name = list_text(json, 1) };
	if (!strcmp(member, SIGNAL_DAEMON_GONE)) {
		signal->kind = DAEMON_GONE;
	} else if (!strcmp(member, "Stopped")) {
		signal->kind = DAEMON_STOPPED;
		signal->reason = list_text(json, 2);
	} else if (!strcmp(member, "Saved")) {
		signal->kind = DAEMON_SAVED;
		signal->saved_name = list_text(json, 2);
		signal->reason = list_text(json, 3);
	}
	return true;
}

void daemon_signal_deinit(struct daemon_signal *signal)
{
	json_object_put(TAKE(signal->json));
}
