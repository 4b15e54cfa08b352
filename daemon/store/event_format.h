/* The fields of an event, found by name in the text of its format file. */
#pragma once

#include <event-parse.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/trace/page.h"
#include "common/util/error.h"

struct event_format {
	struct tep_handle *tep;
	struct tep_event *event;
};

/* Reads the name, the id and the fields, and leaves the print format alone. */
int event_format_parse(struct event_format *format, const char *text, struct error *err);
void event_format_deinit(struct event_format *format);

struct event_field {
	uint16_t offset, size;
	bool present;
};

struct event_field event_format_field(const struct event_format *format, const char *name);

/* Every event begins with these two. */
static inline uint16_t event_id(const struct page_event *event)
{
	uint16_t id = 0;

	if (event->size >= sizeof(id))
		memcpy(&id, event->data, sizeof(id));
	return id;
}

static inline uint32_t event_pid(const struct page_event *event)
{
	return event->size >= 8 ? page_u32(event->data + 4, false) : 0;
}

/* 0 for a field that is absent, or beyond the event's end. */
uint64_t event_field_number(struct event_field field, const struct page_event *event);
/* Copies a char array, which runs to the event's end if its size is 0, without a last newline. */
void event_field_text(struct event_field field, const struct page_event *event, char *text,
		      size_t capacity);
