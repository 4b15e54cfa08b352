/* Introspection and properties, which anyone may ask for. libdbus answers for Peer. */
#include <errno.h>

#include "daemon/bus/call.h"
#include "dbus/names.h"

static const char interface_xml[] =
#include "interface.inc"
	;

/* The objects above ours have just the one child. */
static int handle_introspect(struct call *call, struct error *err)
{
	const char *path = dbus_message_get_path(call->message);
	const size_t length = strcmp(path, "/") == 0 ? 0 : strlen(path);
	const char *child;
	char xml[128];

	if (strcmp(path, TRACER_PATH) == 0)
		return call_appended(message_append_text(&call->results, interface_xml), err);
	if (strncmp(path, TRACER_PATH, length) != 0 || TRACER_PATH[length] != '/')
		return error_set(err, ENOENT, "the only object is " TRACER_PATH);
	child = &TRACER_PATH[length + 1];
	snprintf(xml, sizeof(xml), "<node><node name=\"%.*s\"/></node>", (int)strcspn(child, "/"),
		 child);
	return call_appended(message_append_text(&call->results, xml), err);
}

static void list_features(struct string_list *features)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		string_list_add(features, option_specs[id].key);
	for (const char *const *key = fetch_option_keys; *key; key++)
		string_list_add(features, *key);
}

static bool names_our_interface(struct call *call)
{
	const char *interface = call_next_text(call);

	return !*interface || strcmp(interface, TRACER_INTERFACE) == 0;
}

static int handle_get(struct call *call, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list features = { 0 };
	const bool is_ours = names_our_interface(call);
	const char *name = call_next_text(call);
	const bool is_version = strcmp(name, "Version") == 0;
	DBusMessageIter value;

	if (!is_ours || (!is_version && strcmp(name, "Features") != 0))
		return error_set(err, ENOENT,
				 "the properties are Version and Features, of " TRACER_INTERFACE);
	list_features(&features);
	return call_appended(dbus_message_iter_open_container(&call->results, DBUS_TYPE_VARIANT,
							      is_version ? "s" : "as", &value) &&
				     (is_version ? message_append_text(&value, RINGTAP_VERSION)
						 : message_append_texts(&value, &features)) &&
				     dbus_message_iter_close_container(&call->results, &value),
			     err);
}

static int handle_get_all(struct call *call, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list features = { 0 };
	struct dict_writer dict;

	list_features(&features);
	dict_begin(&dict, &call->results);
	if (names_our_interface(call)) {
		dict_put_text(&dict, "Version", RINGTAP_VERSION);
		dict_put_texts(&dict, "Features", &features);
	}
	return call_appended(dict_end(&dict), err);
}

static int handle_set(struct call *call UNUSED, struct error *err)
{
	return error_set(err, EACCES, "no property can be set");
}

const struct method standard_methods[] = {
	{ DBUS_INTERFACE_INTROSPECTABLE, "Introspect", "", ACCESS_ANYONE, handle_introspect },
	{ DBUS_INTERFACE_PROPERTIES, "Get", "ss", ACCESS_ANYONE, handle_get },
	{ DBUS_INTERFACE_PROPERTIES, "GetAll", "s", ACCESS_ANYONE, handle_get_all },
	{ DBUS_INTERFACE_PROPERTIES, "Set", "ssv", ACCESS_ANYONE, handle_set },
	{ 0 },
};
