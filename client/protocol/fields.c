#include "client/protocol/fields.h"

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

void list_texts(json_object *list, struct string_list *texts)
{
	for (size_t i = 0; i < list_length(list); i++)
		string_list_add(texts, list_text(list, i));
}

void field_texts(json_object *object, const char *key, struct string_list *texts)
{
	list_texts(json_object_object_get(object, key), texts);
}
