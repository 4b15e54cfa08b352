/* The `format` file of an event, which may come from anywhere. Its spans point into the text. */
#pragma once

#include "common/trace/page.h"
#include "common/util/error.h"
#include "common/util/macros.h"
#include "common/util/span.h"

struct event_format {
	uint16_t id;
	struct span name;
	struct span fields; /* their lines */
	struct span print;  /* what follows "print fmt:" */
};

/* Fails if the text has no name or no id. */
int event_format_parse(struct event_format *format, struct span text, struct error *err);

enum field_place {
	PLACE_FIXED,    /* `size` bytes at `offset` */
	PLACE_TAIL,     /* from `offset` to the record's end */
	PLACE_DYNAMIC,  /* __data_loc */
	PLACE_RELATIVE, /* __rel_loc */
	/* These two are the analysis's. */
	PLACE_POINTER, /* the address of a string that the trace may list */
	PLACE_TEXT,    /* among the values of an event from text */
};

/* Where a field is. Zeroed, it is one that the event lacks. */
struct event_field {
	uint32_t offset, size;
	enum field_place place;
	bool present;
};

/* A line such as "field:unsigned long caller[8]; offset:16; size:64; signed:0;". */
struct field_line {
	struct span type, name, dimension;
	struct event_field field;
	bool is_array;
	bool states_sign, is_signed; /* old kernels do not say */
};

/* Takes the next field from `lines`. Skips the common_ ones, and any that makes no sense. */
bool field_line_next(struct span *lines, struct field_line *line);
bool field_line_find(struct span lines, const char *name, struct field_line *line);
struct event_field event_format_field(const struct event_format *format, const char *name);

/* The size of a page's commit word, which is the kernel's long: 4, 8, or 0 if it is not stated. */
uint8_t header_page_long_size(struct span header_page);

/* What a field holds, cut to the record. It must lie within the record's `size` itself. */
static inline struct span field_bytes(struct event_field field, const uint8_t *record,
				      uint32_t size, bool swapped)
{
	uint32_t start = field.offset, length = field.place == PLACE_TAIL ? size : field.size;

	if (field.place == PLACE_DYNAMIC || field.place == PLACE_RELATIVE) {
		const uint32_t location = page_u32(record + field.offset, swapped);

		start = MIN(size,
			    (location & 0xffff) + (field.place == PLACE_RELATIVE ? start + 4 : 0));
		length = location >> 16;
	}
	return (struct span){ (const char *)record + start, MIN(length, size - start) };
}

/* The rest is for events in our own byte order. Every event begins with these two. */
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

/* Whether it fired in a hard, soft or non-maskable interrupt, by its common_flags. */
static inline bool event_is_of_interrupt(const struct page_event *event)
{
	return event->size > 2 && event->data[2] & (0x08 | 0x10 | 0x40);
}

/* A field that is absent, or beyond the event's end, reads as empty or as 0. */
struct span event_field_bytes(struct event_field field, const struct page_event *event);
uint64_t event_field_number(struct event_field field, const struct page_event *event);
/* Copies a string without its last newline, and returns `text`. */
char *event_field_text(struct event_field field, const struct page_event *event, char *text,
		       size_t capacity);
