/*
 * The options of Start, of any type and nesting. Raw messages would mostly test libdbus, so the
 * input is a recipe for a valid one. What the daemon accepts must survive being sent again.
 */
#include "client/agent/message_json.h"
#include "dbus/dict.h"
#include "tests/fuzz/fuzz.h"

static const char *const signatures[] = { "s",  "as",  "t",  "u",  "b",  "au",   "i",     "x",
					  "y",  "n",   "q",  "d",  "v",  "ai",   "at",    "av",
					  "ay", "aas", "ab", "ad", "ax", "(su)", "a{sv}", "a{uv}" };

static void append_text(DBusMessageIter *iter, struct fuzz_input *input)
{
	const size_t length = fuzz_number(input, 1);
	const struct fuzz_input bytes = fuzz_take(input, length);
	CLEANUP(freep) char *text = strndup((const char *)bytes.data, bytes.size);

	REQUIRE(message_append_text(iter, text));
}

static void append_variant(DBusMessageIter *iter, struct fuzz_input *input, int depth);

static void append(DBusMessageIter *iter, DBusSignatureIter *type, struct fuzz_input *input,
		   int depth)
{
	const int code = dbus_signature_iter_get_current_type(type);
	DBusSignatureIter inner;
	DBusMessageIter container;
	DBusBasicValue value;
	char *element = NULL;

	if (code == DBUS_TYPE_STRING) {
		append_text(iter, input);
	} else if (code == DBUS_TYPE_VARIANT) {
		append_variant(iter, input, depth + 1);
	} else if (dbus_type_is_basic(code)) {
		value.u64 = code == DBUS_TYPE_BOOLEAN ? fuzz_number(input, 1) & 1
						      : fuzz_number(input, 8);
		REQUIRE(dbus_message_iter_append_basic(iter, code, &value));
	} else {
		dbus_signature_iter_recurse(type, &inner);
		if (code == DBUS_TYPE_ARRAY)
			element = dbus_signature_iter_get_signature(&inner);
		REQUIRE(dbus_message_iter_open_container(iter, code, element, &container));
		for (int left = element ? fuzz_number(input, 1) : 0; left > 0 && input->size;
		     left--)
			append(&container, &inner, input, depth);
		for (bool more = !element; more; more = dbus_signature_iter_next(&inner))
			append(&container, &inner, input, depth);
		REQUIRE(dbus_message_iter_close_container(iter, &container));
		dbus_free(element);
	}
}

static void append_variant(DBusMessageIter *iter, struct fuzz_input *input, int depth)
{
	const char *signature =
		signatures[depth < 15 ? fuzz_number(input, 1) % ARRAY_SIZE(signatures) : 0];
	DBusSignatureIter type;
	DBusMessageIter variant;

	dbus_signature_iter_init(&type, signature);
	REQUIRE(dbus_message_iter_open_container(iter, DBUS_TYPE_VARIANT, signature, &variant));
	append(&variant, &type, input, depth);
	REQUIRE(dbus_message_iter_close_container(iter, &variant));
}

static DBusMessage *start_call(DBusMessageIter *iter)
{
	DBusMessage *message = dbus_message_new_method_call(NULL, "/", NULL, "Start");

	dbus_message_iter_init_append(message, iter);
	return message;
}

static DBusMessage *build(struct fuzz_input input)
{
	DBusMessageIter iter, dict, entry;
	DBusMessage *message = start_call(&iter);

	REQUIRE(dbus_message_iter_open_container(&iter, DBUS_TYPE_ARRAY, "{sv}", &dict));
	while (input.size) {
		const size_t key = fuzz_number(&input, 1) % (OPTION_COUNT + 1);

		REQUIRE(dbus_message_iter_open_container(&dict, DBUS_TYPE_DICT_ENTRY, NULL,
							 &entry));
		if (key < OPTION_COUNT)
			REQUIRE(message_append_text(&entry, option_specs[key].key));
		else
			append_text(&entry, &input);
		append_variant(&entry, &input, 0);
		REQUIRE(dbus_message_iter_close_container(&dict, &entry));
	}
	REQUIRE(dbus_message_iter_close_container(&iter, &dict));
	return message;
}

static void require_round_trip(const struct capture_options *options)
{
	CLEANUP(options_deinit) struct capture_options again = { 0 };
	DBusMessageIter iter;
	CLEANUP(dbus_message_unrefp) DBusMessage *message = start_call(&iter);
	struct dict_writer dict;
	struct error err;

	dict_begin(&dict, &iter);
	dict_put_options(&dict, options);
	REQUIRE(dict_end(&dict) && dbus_message_iter_init(message, &iter));
	REQUIRE(dict_get_options(&iter, &again, &err) == 0);
	REQUIRE(again.buffer_bytes == options->buffer_bytes &&
		again.pids.count == options->pids.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *message = build((struct fuzz_input){ data, size });
	CLEANUP(json_object_putp) json_object *json = json_object_new_array();
	CLEANUP(options_deinit) struct capture_options options = { 0 };
	DBusMessageIter iter;
	struct error err;

	message_append_json(message, json);
	REQUIRE(dbus_message_iter_init(message, &iter));
	dict_get_text(&iter, "name");
	dict_get_number(&iter, "buffer_bytes");
	if (dict_get_options(&iter, &options, &err) == 0)
		require_round_trip(&options);
	else
		REQUIRE(*err.message);
	return 0;
}
