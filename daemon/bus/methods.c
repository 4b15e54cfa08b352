/* The methods of org.ringtap.Tracer1, which the XML in dbus/ describes. */
#include <errno.h>

#include "daemon/bus/call.h"
#include "daemon/sources/persistent/mirror.h"
#include "daemon/tracefs/event_sets.h"
#include "dbus/names.h"

/* That of a save may quote a marker. */
static const char *reason_for(struct identity caller, const struct capture *capture)
{
	const bool is_hidden = capture->manifest.state == CAPTURE_SAVED &&
			       !access_allows(caller, capture, ACCESS_READ);

	return capture_is_running(capture) || is_hidden ? "" : capture->manifest.reason;
}

static bool append_status(DBusMessageIter *parent, struct capture *capture, struct identity caller)
{
	const struct manifest *manifest = &capture->manifest;
	const struct contents *contents = &manifest->contents;
	struct dict_writer dict;

	capture_refresh(capture);
	dict_begin(&dict, parent);
	dict_put_text(&dict, "name", capture->name);
	dict_put_text(&dict, "state", capture_state_name(manifest->state));
	dict_put_text(&dict, "mode", manifest->options.mode ?: "");
	dict_put_u32(&dict, "uid", manifest->uid);
	dict_put_text(&dict, "reason", reason_for(caller, capture));
	dict_put_u64(&dict, "held_bytes", contents->held_bytes);
	dict_put_u64(&dict, "held_ms", contents->held_ms);
	dict_put_u64(&dict, "events", contents->tally.events);
	dict_put_u64(&dict, "lost", contents->tally.lost);
	dict_put_u64(&dict, "evicted", contents->tally.evicted);
	dict_put_texts(&dict, "gaps", &contents->gaps);
	dict_put_texts(&dict, "missing", capture_missing(capture));
	dict_put_u64(&dict, "expires_ms", capture_expires_ms(capture));
	dict_put_u32(&dict, "sample_hz", manifest->options.sample_hz);
	dict_put_text(&dict, "parent", manifest->parent);
	dict_put_bool(&dict, "saving", capture_is_saving(capture));
	dict_put_text(&dict, "save_error", capture->trigger.save_error);
	dict_put_u64(&dict, "saved_at_ms",
		     manifest->state == CAPTURE_SAVED ? manifest->stopped_at_ms : 0);
	dict_put_u64(&dict, "dropped_saves", manifest->dropped_saves);
	dict_put_u64(&dict, "skipped_hits", manifest->skipped_hits);
	return dict_end(&dict);
}

static int handle_start(struct call *call, struct error *err)
{
	struct registry *registry = &call->service->registry;
	struct start_request request = { call->caller.uid, call->token, { 0 } };
	CLEANUP(start_report_deinit) struct start_report report = { 0 };
	struct dict_writer dict;
	const bool is_started =
		dict_get_options(&call->arguments, &request.options, err) == 0 &&
		access_check_start(call->service, call->caller, &request.options, err) == 0 &&
		capture_start(registry, &request, &report, err) == 0;

	options_deinit(&request.options);
	if (!is_started)
		return error_result(err);
	if (!message_append_text(&call->results, report.capture->name))
		return call_appended(false, err);
	dict_begin(&dict, &call->results);
	dict_put_texts(&dict, "enabled", &report.selection.enabled);
	dict_put_texts(&dict, "missing", &report.selection.missing);
	dict_put_texts(&dict, "warnings", &report.warnings);
	dict_put_u64(&dict, "kept_ms", capture_lifetime_ms(report.capture));
	return call_appended(dict_end(&dict), err);
}

static int handle_stop(struct call *call, struct error *err)
{
	capture_stop(call->capture, "requested");
	return call_appended(append_status(&call->results, call->capture, call->caller), err);
}

static int handle_release(struct call *call, struct error *err UNUSED)
{
	capture_release(call->capture);
	return 0;
}

static int handle_mark(struct call *call, struct error *err)
{
	return capture_mark(call->capture, call_next_text(call), err);
}

static int handle_trigger(struct call *call, struct error *err)
{
	struct capture *capture = call->capture;
	const char *reason = call_next_text(call);

	if (strlen(reason) > MAX_MARK_BYTES)
		return error_set(err, EINVAL, "a reason may have at most %d bytes", MAX_MARK_BYTES);
	if (!capture_is_running(capture))
		return error_set(err, EAGAIN, "the capture '%s' is not running", capture->name);

	const uint64_t now_ns = trace_clock_now(&capture->sources.context.clock);

	return capture_hit(capture, &(struct hit){ now_ns, now_ns, reason }, err);
}

static int handle_list_captures(struct call *call, struct error *err)
{
	DBusMessageIter array;
	bool ok =
		dbus_message_iter_open_container(&call->results, DBUS_TYPE_ARRAY, "a{sv}", &array);

	for (struct capture *each = call->service->registry.captures; ok && each; each = each->next)
		ok = append_status(&array, each, call->caller);
	return call_appended(ok && dbus_message_iter_close_container(&call->results, &array), err);
}

/* A set whose file is bad is listed with the fault as its description. */
static bool append_set(DBusMessageIter *array, struct selection *selection, const char *dir,
		       const char *name)
{
	CLEANUP(event_set_deinit) struct event_set set = { 0 };
	struct dict_writer dict;
	struct error err;
	const bool is_sound = event_set_load(dir, name, &set, &err) == 0 &&
			      selection_add_set(selection, dir, name, &err) == 0;

	dict_begin(&dict, array);
	dict_put_text(&dict, "name", name);
	dict_put_text(&dict, "description", is_sound ? set.description ?: "" : err.message);
	dict_put_texts(&dict, "available", &selection->enabled);
	dict_put_texts(&dict, "missing", &selection->missing);
	string_list_clear(&selection->enabled);
	string_list_clear(&selection->missing);
	return dict_end(&dict);
}

static int handle_list_event_sets(struct call *call, struct error *err)
{
	const char *dir = call->service->settings->sets_dir;
	CLEANUP(selection_deinit) struct selection selection = { 0 };
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	DBusMessageIter array;
	bool ok;

	if (selection_list_available(&selection, err) < 0)
		return error_result(err);
	event_set_names(dir, &names);
	ok = dbus_message_iter_open_container(&call->results, DBUS_TYPE_ARRAY, "a{sv}", &array);
	for (size_t i = 0; ok && i < names.count; i++)
		ok = append_set(&array, &selection, dir, names.items[i]);
	return call_appended(ok && dbus_message_iter_close_container(&call->results, &array), err);
}

static int handle_get_last_boot_support(struct call *call, struct error *err)
{
	const enum mirror_support support = mirror_support();
	struct dict_writer dict;

	dict_begin(&dict, &call->results);
	dict_put_bool(&dict, "ready", support == MIRROR_READY);
	dict_put_text(&dict, "boot_arguments",
		      support == MIRROR_UNSUPPORTED ? "" : MIRROR_BOOT_ARGUMENTS);
	return call_appended(dict_end(&dict), err);
}

const struct method tracer_methods[] = {
	{ TRACER_INTERFACE, "Start", "a{sv}", ACCESS_ADMITTED, handle_start },
	{ TRACER_INTERFACE, "Stop", "s", ACCESS_CONTROL, handle_stop },
	{ TRACER_INTERFACE, "Fetch", "sa{sv}", ACCESS_READ, fetch_call_handle },
	{ TRACER_INTERFACE, "Release", "s", ACCESS_CONTROL, handle_release },
	{ TRACER_INTERFACE, "Mark", "ss", ACCESS_ANNOTATE, handle_mark },
	{ TRACER_INTERFACE, "Trigger", "ss", ACCESS_ANNOTATE, handle_trigger },
	{ TRACER_INTERFACE, "ListCaptures", "", ACCESS_ADMITTED, handle_list_captures },
	{ TRACER_INTERFACE, "ListEventSets", "", ACCESS_ADMITTED, handle_list_event_sets },
	{ TRACER_INTERFACE, "GetLastBootSupport", "", ACCESS_ADMITTED,
	  handle_get_last_boot_support },
	{ 0 },
};
