#include "analysis/read/event.h"

#include "analysis/read/bytes/record.h"
#include "analysis/read/bytes/scan.h"
#include "analysis/read/cursor.h"
#include "analysis/read/print/print_format.h"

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
	const char *record = (const char *)event->data, *text;
	uint32_t location, start;

	if (!event_has(event, field))
		return span_of("");
	switch (field->place) {
	case PLACE_TEXT:
		return event->values[field->offset];
	case PLACE_FIXED:
		return (struct span){ record + field->offset, field->size };
	case PLACE_TAIL:
		return (struct span){ record + field->offset, event->size - field->offset };
	case PLACE_POINTER:
		text = symbols_find_string(&type_of(event->type)->trace->kernel_strings,
					   event_uint(event, field));
		return span_of(text ? text : "");
	default:
		location = record_load(event->data + field->offset, 4, field->swapped);
		start = (location & 0xffff) +
			(field->place == PLACE_RELATIVE ? field->offset + 4 : 0);
		start = MIN(start, event->size);
		return (struct span){ record + start, MIN(location >> 16, event->size - start) };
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

/* Before Linux 4.14, a dead task was `x` and an idle kernel thread `D|N`. */
static uint32_t state_from_letters(struct span letters)
{
	enum {
		BLOCKED = 0x02,
		DEAD = 0x10,
		IDLE = 0x80
	};
	static const char modern[] = "SDTtXZPI+";
	uint32_t state = 0;

	/* trace-cmd's plugin has stale letters. */
	if (span_is(letters, "W"))
		return IDLE;
	for (size_t i = 0; i < letters.length; i++) {
		const char *found = memchr(modern, letters.data[i], sizeof(modern) - 1);

		if (found)
			state |= 1U << (found - modern);
		else if (letters.data[i] == 'x')
			state |= DEAD;
		else if (letters.data[i] == 'N')
			state = (state & ~BLOCKED) | IDLE;
	}
	return state;
}

static const struct print_format *print_format_of(const struct event_type *event_type)
{
	struct type *type = type_of(event_type);

	if (!type->print)
		type->print = print_format_compile(event_type, type->print_source);
	return type->print;
}

static uint32_t state_from_bits(const struct event_type *type, uint64_t raw)
{
	size_t count, length = 0;
	const struct value_name *names = print_format_flag_names(print_format_of(type), &count);
	uint64_t named = 0;
	char letters[64];

	if (!names)
		return raw;
	for (size_t i = 0; i < MIN(count, sizeof(letters)); i++) {
		named |= names[i].value;
		if (raw & names[i].value)
			letters[length++] = names[i].name[0];
	}
	/* Every kernel marks preemption with a bit above those that it names. */
	return state_from_letters((struct span){ letters, length }) |
	       (raw > named ? TASK_STATE_PREEMPTED : 0);
}

uint32_t event_task_state(const struct event *event, const struct field *field)
{
	const uint64_t raw = event_uint(event, field);
	struct known_state *known = &type_of(event->type)->states[raw % KNOWN_STATES];

	if (field && field->place == PLACE_TEXT)
		return raw ? raw : state_from_letters(event_string(event, field));
	if (known->raw != raw)
		*known = (struct known_state){ raw, state_from_bits(event->type, raw) };
	return known->state;
}

struct span event_text(const struct event *event)
{
	char *buffer = type_of(event->type)->trace->text;
	struct text text = { buffer, buffer + LIMIT_LINE };

	if (event->values)
		return (struct span){ (const char *)event->data, event->size };
	print_format_render(print_format_of(event->type), event, &text);
	return span_between(buffer, text.at);
}
