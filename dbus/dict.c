#include "dbus/dict.h"

#include <errno.h>
#include <string.h>

#include "dbus/names.h"

bool message_append_text(DBusMessageIter *iter, const char *text)
{
	CLEANUP(freep) char *ascii = NULL;

	if (!dbus_validate_utf8(text, NULL)) {
		text = ascii = strdup(text);
		if (!ascii)
			return false;
		for (char *c = ascii; *c; c++)
			if (*c & 0x80)
				*c = '?';
	}
	return dbus_message_iter_append_basic(iter, DBUS_TYPE_STRING, &text);
}

static bool close_container(DBusMessageIter *parent, DBusMessageIter *container, bool ok)
{
	if (ok)
		return dbus_message_iter_close_container(parent, container);
	dbus_message_iter_abandon_container_if_open(parent, container);
	return false;
}

bool message_append_texts(DBusMessageIter *iter, const struct string_list *list)
{
	DBusMessageIter array = DBUS_MESSAGE_ITER_INIT_CLOSED;
	bool ok = dbus_message_iter_open_container(iter, DBUS_TYPE_ARRAY, "s", &array);

	for (size_t i = 0; ok && i < list->count; i++)
		ok = message_append_text(&array, list->items[i]);
	return close_container(iter, &array, ok);
}

static bool append_pids(DBusMessageIter *iter, const struct pid_list *pids)
{
	DBusMessageIter array = DBUS_MESSAGE_ITER_INIT_CLOSED;
	const uint32_t *items = pids->items;
	bool ok =
		dbus_message_iter_open_container(iter, DBUS_TYPE_ARRAY, "u", &array) &&
		dbus_message_iter_append_fixed_array(&array, DBUS_TYPE_UINT32, &items, pids->count);

	return close_container(iter, &array, ok);
}

static bool append_value(DBusMessageIter *iter, const char *signature, const void *value)
{
	if (strcmp(signature, "s") == 0)
		return message_append_text(iter, value);
	if (strcmp(signature, "as") == 0)
		return message_append_texts(iter, value);
	if (strcmp(signature, "au") == 0)
		return append_pids(iter, value);
	return dbus_message_iter_append_basic(iter, *signature, value);
}

static void put(struct dict_writer *dict, const char *key, const char *signature, const void *value)
{
	DBusMessageIter entry = DBUS_MESSAGE_ITER_INIT_CLOSED;
	DBusMessageIter variant = DBUS_MESSAGE_ITER_INIT_CLOSED;
	bool ok =
		dict->ok &&
		dbus_message_iter_open_container(&dict->array, DBUS_TYPE_DICT_ENTRY, NULL,
						 &entry) &&
		message_append_text(&entry, key) &&
		dbus_message_iter_open_container(&entry, DBUS_TYPE_VARIANT, signature, &variant) &&
		append_value(&variant, signature, value);

	dict->ok = close_container(&dict->array, &entry, close_container(&entry, &variant, ok));
}

void dict_begin(struct dict_writer *dict, DBusMessageIter *parent)
{
	dict->parent = parent;
	dict->ok = dbus_message_iter_open_container(parent, DBUS_TYPE_ARRAY, "{sv}", &dict->array);
}

void dict_put_text(struct dict_writer *dict, const char *key, const char *text)
{
	put(dict, key, "s", text);
}

void dict_put_texts(struct dict_writer *dict, const char *key, const struct string_list *list)
{
	put(dict, key, "as", list);
}

void dict_put_u64(struct dict_writer *dict, const char *key, uint64_t number)
{
	put(dict, key, "t", &number);
}

void dict_put_u32(struct dict_writer *dict, const char *key, uint32_t number)
{
	put(dict, key, "u", &number);
}

void dict_put_bool(struct dict_writer *dict, const char *key, bool value)
{
	const dbus_bool_t wide = value;

	put(dict, key, "b", &wide);
}

bool dict_end(struct dict_writer *dict)
{
	return close_container(dict->parent, &dict->array, dict->ok);
}

void dict_put_options(struct dict_writer *dict, const struct capture_options *options)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const char *key = option_specs[id].key;
		const void *value = options_value(options, id);

		if (!options_given(options, id))
			continue;
		switch (option_specs[id].type) {
		case OPTION_TYPE_WORD:
			dict_put_text(dict, key, *(char *const *)value);
			break;
		case OPTION_TYPE_WORDS:
		case OPTION_TYPE_LINES:
			dict_put_texts(dict, key, value);
			break;
		case OPTION_TYPE_SIZE:
		case OPTION_TYPE_TIME:
			dict_put_u64(dict, key, *(const uint64_t *)value);
			break;
		case OPTION_TYPE_NUMBER:
			dict_put_u32(dict, key, *(const uint64_t *)value);
			break;
		case OPTION_TYPE_SWITCH:
			dict_put_bool(dict, key, *(const bool *)value);
			break;
		case OPTION_TYPE_PIDS:
			put(dict, key, "au", value);
			break;
		}
	}
}

bool dict_enter(DBusMessageIter *dict, DBusMessageIter *entries)
{
	char *signature;
	bool matches;

	if (dbus_message_iter_get_arg_type(dict) != DBUS_TYPE_ARRAY)
		return false;
	signature = dbus_message_iter_get_signature(dict);
	matches = signature && strcmp(signature, "a{sv}") == 0;
	dbus_free(signature);
	if (matches)
		dbus_message_iter_recurse(dict, entries);
	return matches;
}

bool dict_next(DBusMessageIter *entries, const char **key, DBusMessageIter *value)
{
	DBusMessageIter entry;

	if (dbus_message_iter_get_arg_type(entries) != DBUS_TYPE_DICT_ENTRY)
		return false;
	dbus_message_iter_recurse(entries, &entry);
	dbus_message_iter_get_basic(&entry, key);
	dbus_message_iter_next(&entry);
	dbus_message_iter_recurse(&entry, value);
	dbus_message_iter_next(entries);
	return true;
}

bool dict_find(DBusMessageIter *dict, const char *key, DBusMessageIter *value)
{
	DBusMessageIter entries;
	const char *found;

	if (!dict_enter(dict, &entries))
		return false;
	while (dict_next(&entries, &found, value))
		if (strcmp(found, key) == 0)
			return true;
	return false;
}

const char *dict_get_text(DBusMessageIter *dict, const char *key)
{
	DBusMessageIter value;
	struct error ignored;
	const char *text = "";

	if (dict_find(dict, key, &value))
		value_get_text(&value, &text, &ignored);
	return text;
}

bool dict_get_bool(DBusMessageIter *dict, const char *key)
{
	DBusMessageIter value;
	struct error ignored;
	bool flag = false;

	if (dict_find(dict, key, &value))
		value_get_bool(&value, &flag, &ignored);
	return flag;
}

uint64_t dict_get_number(DBusMessageIter *dict, const char *key)
{
	DBusMessageIter value;
	struct error ignored;
	uint64_t number = 0;

	if (dict_find(dict, key, &value))
		value_get_number(&value, &number, &ignored);
	return number;
}

static int wrong_type(DBusMessageIter *value, const char *wanted, struct error *err)
{
	char *signature = dbus_message_iter_get_signature(value);

	error_format(err, EINVAL, "must be %s, not of type '%s'", wanted, signature ?: "?");
	dbus_free(signature);
	return -EINVAL;
}

int value_get_number(DBusMessageIter *value, uint64_t *number, struct error *err)
{
	const int type = dbus_message_iter_get_arg_type(value);
	DBusBasicValue basic;
	int64_t signed_number;

	if (type == DBUS_TYPE_INVALID || !strchr("yqutnix", type))
		return wrong_type(value, "an integer", err);
	dbus_message_iter_get_basic(value, &basic);
	if (strchr("yqut", type)) {
		*number = type == 'y'   ? basic.byt
			  : type == 'q' ? basic.u16
			  : type == 'u' ? basic.u32
					: basic.u64;
		return 0;
	}
	signed_number = type == 'n' ? basic.i16 : type == 'i' ? basic.i32 : basic.i64;
	if (signed_number < 0)
		return error_set(err, EINVAL, "must not be negative");
	*number = signed_number;
	return 0;
}

int value_get_bool(DBusMessageIter *value, bool *flag, struct error *err)
{
	dbus_bool_t wide;

	if (dbus_message_iter_get_arg_type(value) != DBUS_TYPE_BOOLEAN)
		return wrong_type(value, "a boolean (b)", err);
	dbus_message_iter_get_basic(value, &wide);
	*flag = wide;
	return 0;
}

int value_get_text(DBusMessageIter *value, const char **text, struct error *err)
{
	if (dbus_message_iter_get_arg_type(value) != DBUS_TYPE_STRING)
		return wrong_type(value, "a string (s)", err);
	dbus_message_iter_get_basic(value, text);
	return 0;
}

/* A single value, or one item of a list. */
static int get_item(DBusMessageIter *value, enum option_id id, struct capture_options *options,
		    struct error *err)
{
	const enum option_type type = option_specs[id].type;
	const char *text;
	bool flag = false;
	uint64_t number;

	if (type == OPTION_TYPE_WORD || type == OPTION_TYPE_WORDS || type == OPTION_TYPE_LINES)
		return value_get_text(value, &text, err)
			       ?: options_set_text(options, id, text, err);
	if (type != OPTION_TYPE_SWITCH)
		return value_get_number(value, &number, err)
			       ?: options_set_number(options, id, number, err);
	return value_get_bool(value, &flag, err) ?: options_set_number(options, id, flag, err);
}

static int get_option(DBusMessageIter *value, enum option_id id, struct capture_options *options,
		      struct error *err)
{
	const enum option_type type = option_specs[id].type;
	DBusMessageIter item;

	if (options_given(options, id))
		return error_set(err, EINVAL, "is given twice");
	if (type != OPTION_TYPE_WORDS && type != OPTION_TYPE_LINES && type != OPTION_TYPE_PIDS)
		return get_item(value, id, options, err);
	if (dbus_message_iter_get_arg_type(value) != DBUS_TYPE_ARRAY)
		return wrong_type(value, type == OPTION_TYPE_PIDS ? "a list (au)" : "a list (as)",
				  err);
	for (dbus_message_iter_recurse(value, &item);
	     dbus_message_iter_get_arg_type(&item) != DBUS_TYPE_INVALID;
	     dbus_message_iter_next(&item))
		if (get_item(&item, id, options, err) < 0)
			return error_result(err);
	return 0;
}

int dict_get_options(DBusMessageIter *dict, struct capture_options *options, struct error *err)
{
	DBusMessageIter entries, value;
	const char *key;

	if (!dict_enter(dict, &entries))
		return error_set(err, EINVAL, "the options must be a dictionary (a{sv})");
	while (dict_next(&entries, &key, &value)) {
		enum option_id id = 0;

		while (id < OPTION_COUNT && strcmp(option_specs[id].key, key) != 0)
			id++;
		if (id == OPTION_COUNT)
			return error_set(
				err, EINVAL,
				"unknown option '%.80s'; the property Features lists those "
				"of this daemon",
				key);
		if (get_option(&value, id, options, err) < 0)
			return error_prefix(err, "%s", key);
	}
	return 0;
}

static const struct {
	int code;
	const char *name;
} bus_errors[] = {
	{ EINVAL, TRACER_ERROR_PREFIX "InvalidArgument" },
	{ ENOENT, TRACER_ERROR_PREFIX "NotFound" },
	{ EEXIST, TRACER_ERROR_PREFIX "Exists" },
	{ EACCES, TRACER_ERROR_PREFIX "Denied" },
	{ EPERM, TRACER_ERROR_PREFIX "Denied" },
	{ EDQUOT, TRACER_ERROR_PREFIX "Quota" },
	{ ENODEV, TRACER_ERROR_PREFIX "Unavailable" },
	{ ENOTSUP, TRACER_ERROR_PREFIX "Unavailable" },
	{ EAGAIN, TRACER_ERROR_PREFIX "Unavailable" },
};

const char *bus_error_name(int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(bus_errors); i++)
		if (bus_errors[i].code == code)
			return bus_errors[i].name;
	return TRACER_ERROR_PREFIX "Failed";
}

int bus_error_code(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(bus_errors); i++)
		if (strcmp(bus_errors[i].name, name) == 0)
			return bus_errors[i].code;
	return EIO;
}
