/* The arguments of track events, as JSON. */
#include <inttypes.h>

#include "analysis/read/perfetto/reading.h"
#include "common/util/json.h"

enum {
	ANNOTATION_NAME_ID = 1,
	ANNOTATION_POINTER = 7,
	ANNOTATION_NESTED = 8,
	ANNOTATION_MEMBER = 11,
	ANNOTATION_ITEM = 12,
	ANNOTATION_STRING_ID = 17,
	INTERNED_ANNOTATION_NAMES = 3,
	INTERNED_ANNOTATION_STRINGS = 29,

	NESTED_KEY = 2,
	NESTED_MEMBER,
	NESTED_ITEM,
	NESTED_INT,
	NESTED_DOUBLE,
	NESTED_BOOL,
	NESTED_STRING,

	MAX_DEPTH = 24, /* within that of json-c's parser, which reads it again */
};

static struct json_object *text_of(struct span text)
{
	return json_text_sized(text.data, text.length);
}

/* JSON has no word for the others. */
static struct json_object *real_of(const struct proto_field *field)
{
	const double value = proto_double_of(field);

	return __builtin_isfinite(value) ? json_object_new_double(value) : NULL;
}

static struct json_object *container(struct json_object **value, enum json_type type)
{
	if (!json_object_is_type(*value, type)) {
		json_object_put(*value);
		*value = type == json_type_array ? json_object_new_array()
						 : json_object_new_object();
	}
	return *value;
}

static void add_member(struct json_object *object, struct span key, struct json_object *value)
{
	g_autofree char *valid = g_utf8_make_valid(key.data, (gssize)key.length);

	json_object_object_add(object, valid, value);
}

static struct json_object *nested_value(struct span message, int depth)
{
	struct json_object *value = NULL;
	struct span keys = message;
	struct proto_field field, key = { .bytes = span_of("") };

	while (depth < MAX_DEPTH && proto_next(&message, &field)) {
		if (field.number == NESTED_MEMBER) {
			while (proto_next(&keys, &key) && key.number != NESTED_KEY)
				continue;
			add_member(container(&value, json_type_object), key.bytes,
				   nested_value(field.bytes, depth + 1));
		} else if (field.number == NESTED_ITEM) {
			json_object_array_add(container(&value, json_type_array),
					      nested_value(field.bytes, depth + 1));
		} else if (field.number >= NESTED_INT && !value) {
			value = field.number == NESTED_INT
					? json_object_new_int64((int64_t)field.value)
				: field.number == NESTED_DOUBLE ? real_of(&field)
				: field.number == NESTED_BOOL
					? json_object_new_boolean(field.value != 0)
					: text_of(field.bytes);
		}
	}
	return value;
}

static struct json_object *parsed(struct span text, int depth)
{
	struct json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH - depth + 1);
	g_autofree char *ended = g_utf8_make_valid(text.data, (gssize)text.length);
	struct json_object *value = json_tokener_parse_ex(tokener, ended, -1);

	json_tokener_free(tokener);
	return value ?: text_of(text);
}

static struct json_object *plain_value(const struct sequence *sequence,
				       const struct proto_field *field, int depth)
{
	char pointer[24];

	switch (field->number) {
	case ANNOTATION_BOOL:
		return json_object_new_boolean(field->value != 0);
	case ANNOTATION_UINT:
		return json_object_new_uint64(field->value);
	case ANNOTATION_INT:
		return json_object_new_int64((int64_t)field->value);
	case ANNOTATION_DOUBLE:
		return real_of(field);
	case ANNOTATION_STRING:
		return text_of(field->bytes);
	case ANNOTATION_STRING_ID:
		return text_of(interned_text(sequence, INTERNED_ANNOTATION_STRINGS, field->value));
	case ANNOTATION_POINTER:
		snprintf(pointer, sizeof(pointer), "0x%" PRIx64, field->value);
		return json_text(pointer);
	case ANNOTATION_NESTED:
		return nested_value(field->bytes, depth);
	case ANNOTATION_JSON:
		return parsed(field->bytes, depth);
	default:
		return NULL;
	}
}

static struct span name_of(const struct sequence *sequence, struct span annotation)
{
	const uint64_t id = proto_find(annotation, ANNOTATION_NAME_ID).value;

	return id ? interned_text(sequence, INTERNED_ANNOTATION_NAMES, id)
		  : proto_find(annotation, ANNOTATION_NAME).bytes;
}

static struct json_object *value_of(const struct sequence *sequence, struct span annotation,
				    int depth)
{
	struct json_object *value = NULL;
	struct proto_field field;

	while (depth < MAX_DEPTH && proto_next(&annotation, &field))
		if (field.number == ANNOTATION_MEMBER)
			add_member(container(&value, json_type_object),
				   name_of(sequence, field.bytes),
				   value_of(sequence, field.bytes, depth + 1));
		else if (field.number == ANNOTATION_ITEM)
			json_object_array_add(container(&value, json_type_array),
					      value_of(sequence, field.bytes, depth + 1));
		else
			value = value ?: plain_value(sequence, &field, depth);
	return value;
}

void annotation_add(const struct sequence *sequence, struct span annotation,
		    struct json_object *object)
{
	add_member(object, name_of(sequence, annotation), value_of(sequence, annotation, 0));
}
