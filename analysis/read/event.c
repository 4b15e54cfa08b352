#include "analysis/read/event.h"

#include "analysis/read/cursor.h"
#include "common/trace/record.h"
#include "common/util/scan.h"

const struct field *event_type_field(const struct event_type *type, const char *name)
{
	for (uint32_t i = 0; type && i < type->field_count; i++)
		if (strcmp(type->fields[i].name, name) == 0)
			return &type->fields[i];
	return NULL;
}

bool event_has(const struct event *event, const struct field *field)
{
	if (!field)
		return false;
	if (field->place == PLACE_TEXT)
		return event->values[field->offset].data != NULL;
	return field->offset + field->size <= event->size;
}

static int64_t text_integer(struct span text, const struct field *field)
{
	uint64_t value = 0;

	if (span_is(text, "true") || span_is(text, "yes"))
		return 1;
	scan_integer(&text, field->is_pointer ? 16 : 10, &value);
	return (int64_t)value;
}

int64_t event_int_in_general(const struct event *event, const struct field *field)
{
	uint64_t value;

	if (!event_has(event, field))
		return 0;
	if (field->place == PLACE_TEXT)
		return text_integer(event->values[field->offset], field);
	if (field->kind != FIELD_INTEGER && field->place != PLACE_POINTER)
		return 0;
	value = record_load(event->data + field->offset, field->size, field->swapped);
	return (int64_t)(field->is_signed ? sign_extend(value, field->size) : value);
}

struct span event_bytes(const struct event *event, const struct field *field)
{
	const char *text;

	if (!event_has(event, field))
		return span_of("");
	switch (field->place) {
	case PLACE_TEXT:
		return event->values[field->offset];
	case PLACE_POINTER:
		text = symbols_find_string(&type_of(event->type)->trace->kernel_strings,
					   event_uint(event, field));
		return span_of(text ? text : "");
	default:
		return field_bytes(
			(struct event_field){ field->offset, field->size, field->place, true },
			event->data, event->size, field->swapped);
	}
}

char *event_copy_string(const struct event *event, const struct field *field, char *buffer,
			size_t size)
{
	struct span text = event_string(event, field);

	*(char *)mempcpy(buffer, text.data, MIN(text.length, size - 1)) = '\0';
	return buffer;
}

size_t event_array_length(const struct event *event, const struct field *field)
{
	return field && field->item_size ? event_bytes(event, field).length / field->item_size : 0;
}

uint64_t event_array_item(const struct event *event, const struct field *field, size_t index)
{
	uint64_t value;

	if (index >= event_array_length(event, field))
		return 0;
	value = record_load(event_bytes(event, field).data + index * field->item_size,
			    field->item_size, field->swapped);
	return field->is_signed ? sign_extend(value, field->item_size) : value;
}
