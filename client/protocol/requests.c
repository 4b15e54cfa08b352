#include "client/protocol/requests.h"

static json_object *object_with_command(const char *key, const char *const *words)
{
	json_object *json = json_object_new_object();
	json_object *list = json_set(json, key, json_object_new_array());

	/* json-c passes any bytes through, which a file's name may need. */
	for (; words && *words; words++)
		json_object_array_add(list, json_object_new_string(*words));
	return json;
}

json_object *spawn_request_json(const struct spawn_request *request)
{
	json_object *json = object_with_command("argv", request->argv);

	json_set_text(json, "input", request->input);
	json_set_bool(json, "hold", request->hold);
	json_set_bool(json, "foreground", request->foreground);
	json_set_bool(json, "stdout_to_stderr", request->stdout_to_stderr);
	json_set_uint(json, "copy", request->copy);
	return json;
}

struct spawn_request spawn_request_parse(json_object *json, struct string_list *words)
{
	field_texts(json, "argv", words);
	return (struct spawn_request){
		.argv = string_list_argv(words),
		.input = field_text(json, "input"),
		.hold = field_flag(json, "hold"),
		.foreground = field_flag(json, "foreground"),
		.stdout_to_stderr = field_flag(json, "stdout_to_stderr"),
		.copy = MIN(field_number(json, "copy"), COPY_LASTING),
	};
}

json_object *keep_request_json(const struct keep_request *request)
{
	json_object *json = object_with_command("stop", request->stop);

	json_set_text(json, "name", request->name);
	json_set_uint(json, "kind", request->kind);
	json_set_uint(json, "patience_ms", request->patience_ms);
	return json;
}

static enum kept_kind parse_kind(json_object *json)
{
	const uint64_t kind = field_number(json, "kind");

	return kind <= KEPT_ATRACE ? kind : KEPT_NONE;
}

struct keep_request keep_request_parse(json_object *json, struct string_list *words)
{
	field_texts(json, "stop", words);
	return (struct keep_request){ field_text(json, "name"), parse_kind(json),
				      string_list_argv(words), field_number(json, "patience_ms") };
}

json_object *kept_status_json(const struct kept_status *status)
{
	json_object *json = json_object_new_object();

	json_set_uint(json, "kind", status->kind);
	json_set_bool(json, "growing", status->growing);
	json_set_uint(json, "size", status->size);
	return json;
}

struct kept_status kept_status_parse(json_object *json)
{
	return (struct kept_status){ parse_kind(json), field_flag(json, "growing"),
				     field_number(json, "size") };
}
