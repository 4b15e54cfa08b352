#include "common/trace/event_format.h"

#include <errno.h>
#include <limits.h>

#include "common/trace/record.h"
#include "common/util/scan.h"

enum {
	MAX_FIELD_BYTES = 8 << 20
};

int event_format_parse(struct event_format *format, struct span text, struct error *err)
{
	const struct span first_line = scan_until(&text, '\n');
	struct span name = first_line;
	const bool has_name = scan_literal(&name, "name:");
	uint64_t id;

	name = span_trim(name);
	if (!has_name || name.length == 0 || name.length > NAME_MAX ||
	    !span_find_number(scan_until(&text, '\n'), "ID:", &id) || id > UINT16_MAX)
		return error_set(err, EBADMSG, "cannot understand the format that begins '%.*s'",
				 (int)MIN(first_line.length, NAME_MAX), first_line.data);
	*format = (struct event_format){ id, name, text, span_of("") };
	for (; scan_blanks(&text), text.length; scan_until(&text, '\n')) {
		const char *line = text.data;

		/* A print format may hold newlines. */
		if (scan_literal(&text, "print fmt:")) {
			format->fields = span_between(format->fields.data, line);
			format->print = span_trim(text);
			break;
		}
	}
	return 0;
}

/* "unsigned long caller[8]", or "__data_loc char[] name". */
static struct field_line split_declaration(struct span text)
{
	struct field_line line = { .dimension = span_of("") };
	const char *bracket = memchr(text.data, '[', text.length), *name;

	if (bracket && span_end(text)[-1] == ']') {
		line.is_array = true;
		line.dimension = span_between(bracket + 1, span_end(text) - 1);
		text = span_trim(span_between(text.data, bracket));
	}
	for (name = span_end(text); name > text.data && is_word(name[-1]);)
		name--;
	line.name = span_between(name, span_end(text));
	line.type = span_trim(span_between(text.data, name));
	return line;
}

static enum field_place place_of(struct span type, uint64_t size)
{
	if (size == 4 && span_starts_with(type, "__data_loc"))
		return PLACE_DYNAMIC;
	if (size == 4 && span_starts_with(type, "__rel_loc"))
		return PLACE_RELATIVE;
	return size ? PLACE_FIXED : PLACE_TAIL;
}

bool field_line_next(struct span *lines, struct field_line *line)
{
	while (scan_blanks(lines), lines->length) {
		struct span text = scan_until(lines, '\n');
		uint64_t offset, size, is_signed = 0;

		if (!scan_literal(&text, "field:") && !scan_literal(&text, "field special:"))
			continue;
		*line = split_declaration(span_trim(scan_until(&text, ';')));
		if (!line->name.length || span_starts_with(line->name, "common_") ||
		    !span_find_number(text, "offset:", &offset) ||
		    !span_find_number(text, "size:", &size) || MAX(offset, size) > MAX_FIELD_BYTES)
			continue;
		line->field =
			(struct event_field){ offset, size, place_of(line->type, size), true };
		line->states_sign = span_find_number(text, "signed:", &is_signed);
		line->is_signed = is_signed;
		return true;
	}
	return false;
}

bool field_line_find(struct span lines, const char *name, struct field_line *line)
{
	while (field_line_next(&lines, line))
		if (span_is(line->name, name))
			return true;
	return false;
}

struct event_field event_format_field(const struct event_format *format, const char *name)
{
	struct field_line line;

	return field_line_find(format->fields, name, &line) ? line.field
							    : (struct event_field){ 0 };
}

uint8_t header_page_long_size(struct span header_page)
{
	const uint32_t size =
		event_format_field(&(struct event_format){ .fields = header_page }, "commit").size;

	return size == 4 || size == 8 ? size : 0;
}

struct span event_field_bytes(struct event_field field, const struct page_event *event)
{
	if (field.offset + field.size > event->size)
		return span_of("");
	return field_bytes(field, event->data, event->size, false);
}

uint64_t event_field_number(struct event_field field, const struct page_event *event)
{
	if (field.offset + field.size > event->size || !is_integer_size(field.size))
		return 0;
	return record_load(event->data + field.offset, field.size, false);
}

char *event_field_text(struct event_field field, const struct page_event *event, char *text,
		       size_t capacity)
{
	const struct span bytes = event_field_bytes(field, event);
	size_t length = strnlen(bytes.data, MIN(bytes.length, capacity - 1));

	length -= length && bytes.data[length - 1] == '\n';
	*(char *)mempcpy(text, bytes.data, length) = '\0';
	return text;
}
