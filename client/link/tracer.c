#include "client/link/tracer.h"

#include <errno.h>
#include <string.h>

#include "dbus/dict.h"
#include "dbus/names.h"

const char *field_text(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

uint64_t field_number(json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

bool field_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(json_object_object_get(object, key));
}

size_t list_length(json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json_object *list_item(json_object *list, size_t index)
{
	return index < list_length(list) ? json_object_array_get_idx(list, index) : NULL;
}

const char *list_text(json_object *list, size_t index)
{
	return json_object_get_string(list_item(list, index)) ?: "";
}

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

int tracer_call(struct session *session, const char *method, const char *name, const char *text,
		json_object **result, struct error *err)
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
		 json_object **report, struct error *err)
{
	DBusMessageIter arguments;
	CLEANUP(dbus_message_unrefp) DBusMessage *call = new_call("Start", NULL, &arguments);
	CLEANUP(json_object_putp) json_object *results = NULL;
	struct dict_writer dict;

	if (!call)
		return error_set(err, ENOMEM, "out of memory");
	dict_begin(&dict, &arguments);
	dict_put_options(&dict, options);
	if (call_for_report(session, call, &dict, &results, err) < 0)
		return error_result(err);
	*report = json_object_get(list_item(results, 1));
	json_set_text(*report, "name", list_text(results, 0));
	return 0;
}

int tracer_status(struct session *session, const char *name, json_object **status,
		  struct error *err)
{
	CLEANUP(json_object_putp) json_object *all = NULL;

	if (tracer_call(session, "ListCaptures", NULL, NULL, &all, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < list_length(all); i++) {
		if (strcmp(field_text(list_item(all, i), "name"), name) == 0) {
			*status = json_object_get(list_item(all, i));
			return 0;
		}
	}
	return error_set(err, ENOENT, "there is no capture '%s'", name);
}

int tracer_fetch(struct session *session, const char *name, const struct fetch_limits *limits,
		 json_object **report, struct error *err)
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
	if (call_for_report(session, call, &dict, &results, err) < 0)
		return error_result(err);
	*report = json_object_get(list_item(results, 1));
	return 0;
}
