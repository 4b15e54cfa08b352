#include "daemon/store/event_format.h"

#include <errno.h>

int event_format_parse(struct event_format *format, const char *text, struct error *err)
{
	const char *print_format = strstr(text, "\nprint fmt:");
	CLEANUP(freep) char *fields = NULL;
	int length;

	/* libtraceevent before 1.7.2 frees memory twice on a print format that has sizeof in it. */
	length = asprintf(&fields, "%.*s\nprint fmt: \"\"\n",
			  (int)(print_format ? (size_t)(print_format - text) : strlen(text)), text);
	if (length < 0)
		fields = NULL;
	*format = (struct event_format){ .tep = tep_alloc() };
	if (!fields || !format->tep)
		return error_set(err, ENOMEM, "out of memory for an event's format");
	tep_set_long_size(format->tep, sizeof(long));
	if (tep_parse_format(format->tep, &format->event, fields, length, "system") != 0 ||
	    !format->event)
		return error_set(err, EBADMSG, "cannot understand the format that begins '%.*s'",
				 (int)strcspn(text, "\n"), text);
	return 0;
}

void event_format_deinit(struct event_format *format)
{
	if (format->tep)
		tep_free(format->tep);
	*format = (struct event_format){ 0 };
}

struct event_field event_format_field(const struct event_format *format, const char *name)
{
	const struct tep_format_field *field = tep_find_any_field(format->event, name);

	return field ? (struct event_field){ field->offset, field->size, true }
		     : (struct event_field){ 0 };
}

uint64_t event_field_number(struct event_field field, const struct page_event *event)
{
	const uint8_t *at = event->data + field.offset;
	uint64_t wide;
	uint16_t narrow;

	if ((uint32_t)field.offset + field.size > event->size)
		return 0;
	switch (field.size) {
	case 1:
		return *at;
	case 2:
		memcpy(&narrow, at, sizeof(narrow));
		return narrow;
	case 4:
		return page_u32(at, false);
	case 8:
		memcpy(&wide, at, sizeof(wide));
		return wide;
	default:
		return 0;
	}
}

void event_field_text(struct event_field field, const struct page_event *event, char *text,
		      size_t capacity)
{
	size_t length = 0;

	if (field.present && field.offset < event->size) {
		const size_t rest = event->size - field.offset;

		length = strnlen((const char *)event->data + field.offset,
				 MIN(field.size ? MIN(field.size, rest) : rest, capacity - 1));
		memcpy(text, event->data + field.offset, length);
	}
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
}
