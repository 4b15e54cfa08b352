#include "common/util/json.h"

#include <math.h>
#include <string.h>

#include "common/util/terminal.h"
#include "common/util/utf8.h"

struct json_object *json_text_sized(const char *text, size_t size)
{
	CLEANUP(freep) char *valid = utf8_make_valid(text, size);

	return valid ? json_object_new_string(valid) : NULL;
}

struct json_object *json_text(const char *text)
{
	return json_text_sized(text, strlen(text));
}

struct json_object *json_texts(const struct string_list *texts)
{
	struct json_object *list = json_object_new_array();

	for (size_t i = 0; i < texts->count; i++)
		json_object_array_add(list, json_text(texts->items[i]));
	return list;
}

struct json_object *json_number(double value, int decimals)
{
	char text[400];
	int length;

	if (!isfinite(value))
		return NULL;
	length = snprintf(text, sizeof(text), "%.*f", MIN(MAX(decimals, 0), 17), value);
	while (decimals > 0 && text[length - 1] == '0' && text[length - 2] != '.')
		text[--length] = '\0';
	return json_object_new_double_s(value, text);
}

struct json_object *json_set(struct json_object *object, const char *key, struct json_object *value)
{
	CLEANUP(freep) char *valid = utf8_make_valid(key, strlen(key));

	json_object_object_add(object, valid ? valid : "", value);
	return value;
}

void json_set_text(struct json_object *object, const char *key, const char *text)
{
	json_set(object, key, text ? json_text(text) : NULL);
}

void json_set_int(struct json_object *object, const char *key, int64_t value)
{
	json_set(object, key, json_object_new_int64(value));
}

void json_set_uint(struct json_object *object, const char *key, uint64_t value)
{
	json_set(object, key, json_object_new_uint64(value));
}

void json_set_bool(struct json_object *object, const char *key, bool value)
{
	json_set(object, key, json_object_new_boolean(value));
}

const char *json_compact(struct json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_print(FILE *out, struct json_object *value)
{
	const int flags =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	terminal_print(out, json_object_to_json_string_ext(value, flags));
	fputc('\n', out);
}
