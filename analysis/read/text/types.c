#include "analysis/read/text/types.h"

#include "analysis/read/text/layouts.h"
#include "common/util/scan.h"

struct text_type {
	struct type *type;
	const struct text_layout *layout;
};

struct text_types {
	struct trace *trace;
	GHashTable *by_name;
	struct text_field fields[LIMIT_FIELDS]; /* of the latest line */
	struct span values[LIMIT_FIELDS];
};

struct text_types *text_types_new(struct trace *trace)
{
	struct text_types *types = g_new0(struct text_types, 1);

	types->trace = trace;
	types->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	return types;
}

void text_types_free(struct text_types *types)
{
	g_hash_table_unref(types->by_name);
	g_free(types);
}

static const struct text_type *find_type(const struct text_types *types, struct span name)
{
	char key[NAME_MAX + 1];

	*(char *)mempcpy(key, name.data, name.length) = '\0';
	return g_hash_table_lookup(types->by_name, key);
}

static const struct text_type *add_type(struct text_types *types, struct span name)
{
	struct text_type *added;

	if (trace_type_count(types->trace) >= LIMIT_TYPES)
		return NULL;
	added = g_new(struct text_type, 1);
	added->type = trace_add_type(types->trace, text_system_of(name), name);
	added->layout = text_layout_find(name);
	g_hash_table_insert(types->by_name, (void *)added->type->public.name, added);
	return added;
}

/* It is nearly always at the `position` that it had on the first line. */
static struct field *find_field(struct type *type, struct span name, size_t position)
{
	const uint32_t count = type->public.field_count;

	for (uint32_t i = 0; i < count; i++) {
		struct field *field =
			&g_array_index(type->fields, struct field, (position + i) % count);

		if (span_is(name, field->name))
			return field;
	}
	return NULL;
}

static struct field *add_field(struct type *type, const struct text_field *found)
{
	struct field *field = type_add_field(type, found->name);

	if (field) {
		field->place = PLACE_TEXT;
		field->offset = type->public.field_count - 1;
		field->is_pointer = found->is_hex;
	}
	return field;
}

/* A field is an integer until one of its values is not. */
static void learn_kind(struct field *field, const struct text_field *found)
{
	struct span value = found->value;
	uint64_t number;

	field->is_signed |= span_starts_with(value, "-");
	if (found->is_string ||
	    (!found->is_hex && !(scan_integer(&value, 10, &number) && !value.length)))
		field->kind = FIELD_STRING;
}

bool text_types_learn(struct text_types *types, const struct text_line *line)
{
	const struct text_type *type = find_type(types, line->name) ?: add_type(types, line->name);
	const size_t count =
		type ? text_fields_split(type->layout, line->body, types->fields).count : 0;

	for (size_t i = 0; i < count; i++) {
		const struct text_field *found = &types->fields[i];
		struct field *field =
			find_field(type->type, found->name, i) ?: add_field(type->type, found);

		if (field)
			learn_kind(field, found);
	}
	return type;
}

bool text_types_fill(struct text_types *types, const struct text_line *line, struct event *event)
{
	const struct text_type *type = find_type(types, line->name);
	size_t count;

	if (!type)
		return false;
	count = text_fields_split(type->layout, line->body, types->fields).count;
	memset(types->values, 0, type->type->fields->len * sizeof(*types->values));
	for (size_t i = 0; i < count; i++) {
		const struct field *field = find_field(type->type, types->fields[i].name, i);

		if (field && !types->values[field->offset].data)
			types->values[field->offset] = types->fields[i].value;
	}
	event->type = &type->type->public;
	event->data = (const uint8_t *)line->body.data;
	event->size = line->body.length;
	event->values = types->values;
	return true;
}
