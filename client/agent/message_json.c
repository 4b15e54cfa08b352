#include "client/agent/message_json.h"

/* libdbus has validated the message, which bounds the depth. */
static json_object *value_json(DBusMessageIter *iter);

static json_object *append_values(DBusMessageIter *iter, json_object *array)
{
	for (; dbus_message_iter_get_arg_type(iter); dbus_message_iter_next(iter))
		json_object_array_add(array, value_json(iter));
	return array;
}

static json_object *dictionary_json(DBusMessageIter *entries)
{
	json_object *object = json_object_new_object();

	for (; dbus_message_iter_get_arg_type(entries); dbus_message_iter_next(entries)) {
		DBusMessageIter entry;

		dbus_message_iter_recurse(entries, &entry);

		json_object *key = value_json(&entry);

		dbus_message_iter_next(&entry);
		json_object_object_add(object, json_object_get_string(key) ?: "",
				       value_json(&entry));
		json_object_put(key);
	}
	return object;
}

static json_object *value_json(DBusMessageIter *iter)
{
	int type = dbus_message_iter_get_arg_type(iter);
	DBusBasicValue value = { 0 };
	DBusMessageIter inner;

	if (dbus_type_is_container(type))
		dbus_message_iter_recurse(iter, &inner);
	else if (type != DBUS_TYPE_UNIX_FD)
		dbus_message_iter_get_basic(iter, &value);

	switch (type) {
	case DBUS_TYPE_VARIANT:
		return value_json(&inner);
	case DBUS_TYPE_ARRAY:
		if (dbus_message_iter_get_element_type(iter) == DBUS_TYPE_DICT_ENTRY)
			return dictionary_json(&inner);
		/* fall through */
	case DBUS_TYPE_STRUCT:
		return append_values(&inner, json_object_new_array());
	case DBUS_TYPE_STRING:
		return json_object_new_string(value.str);
	case DBUS_TYPE_BOOLEAN:
		return json_object_new_boolean(value.bool_val);
	case DBUS_TYPE_INT32:
		return json_object_new_int64(value.i32);
	case DBUS_TYPE_UINT32:
		return json_object_new_int64(value.u32);
	case DBUS_TYPE_INT64:
		return json_object_new_int64(value.i64);
	case DBUS_TYPE_UINT64:
		return json_object_new_uint64(value.u64);
	case DBUS_TYPE_DOUBLE:
		return json_object_new_double(value.dbl);
	default:
		return NULL;
	}
}

void message_append_json(DBusMessage *message, json_object *array)
{
	DBusMessageIter iter;

	if (dbus_message_iter_init(message, &iter))
		append_values(&iter, array);
}
