/*
 * An event and its fields, the same whatever file it came from.
 *
 * Events from text have the names and fields of their binary formats (text/layouts.c says
 * how); an event unknown there gets a field for each `key=value`. Every marker is ftrace:print with
 * the field `buf`. A Chrome event is chrome:trace_event with the strings `ph`, `name`, `cat`, `id`
 * (from `id` or `id2`), `s`, `args` (JSON text), `track` (the row of an asynchronous event of
 * Perfetto's) and the integers `pid` and `dur_ns`.
 */
#pragma once

#include "common/trace/event_format.h"

enum field_kind {
	FIELD_INTEGER,
	FIELD_STRING,
	FIELD_ARRAY, /* of integers */
};

struct field {
	const char *name;
	enum field_kind kind;
	bool is_signed;
	bool is_pointer; /* best shown in hexadecimal */
	/* Private to read/. */
	bool swapped;
	bool is_native_word; /* a 32-bit integer in this machine's byte order */
	enum field_place place;
	uint32_t offset, size, item_size;
	const struct event_type *type;
};

/* Lives as long as its trace. */
struct event_type {
	const char *system; /* "" where text does not tell, so match on the name */
	const char *name;
	uint32_t index;             /* 0, 1, 2... for a consumer's own tables */
	const struct field *fields; /* without the common_ ones */
	uint32_t field_count;
	/* Of a trace.dat; else 0 and empty. */
	uint32_t id;
	struct span format;
};

static inline bool event_is_chrome(const struct event_type *type)
{
	return !type->format.length && strcmp(type->system, "chrome") == 0;
}

/* The kernel's common_flags. */
enum {
	EVENT_IRQS_OFF = 0x01,
	EVENT_NEED_RESCHED = 0x04,
	EVENT_HARDIRQ = 0x08,
	EVENT_SOFTIRQ = 0x10,
	EVENT_PREEMPT_RESCHED = 0x20,
	EVENT_NMI = 0x40,
	EVENT_BH_OFF = 0x80,
};

/* It, and every span taken from it, is good until the next trace_next(). */
struct event {
	uint64_t ts_ns; /* includes trace_info.offset_ns */
	const struct event_type *type;
	int32_t tid;
	uint32_t cpu;    /* below trace_info.cpu_count; 0 for a Chrome event */
	uint32_t buffer; /* an index into trace_info.buffers */
	uint8_t flags, preempt_count;
	/* This CPU of this buffer lost events between loss_start_ns and this event. */
	bool after_loss;
	/* Or: this is the oldest that it kept, having overwritten earlier ones. That is no loss. */
	bool after_eviction;
	uint64_t lost; /* how many, or 0 if unknown */
	uint64_t loss_start_ns;
	/* The record of a trace.dat, or the text after the event's name. */
	const uint8_t *data;
	uint32_t size;
	const struct span *values; /* private to read/ */
};

/* NULL if there is none. Look a field up once for each type, not for each event. */
const struct field *event_type_field(const struct event_type *type, const char *name);

/*
 * `field` must be of the event's type, or NULL. A field that is NULL, or that this event lacks,
 * reads as 0 or as empty.
 */
bool event_has(const struct event *event, const struct field *field);
/* What event_int() does with all but the commonest fields. */
int64_t event_int_in_general(const struct event *event, const struct field *field);

/* Sign-extended if the field is signed. */
static inline int64_t event_int(const struct event *event, const struct field *field)
{
	uint32_t word;

	if (!field || !field->is_native_word || field->offset + sizeof(word) > event->size)
		return event_int_in_general(event, field);
	memcpy(&word, event->data + field->offset, sizeof(word));
	return field->is_signed ? (int32_t)word : (int64_t)word;
}

static inline uint64_t event_uint(const struct event *event, const struct field *field)
{
	return (uint64_t)event_int(event, field);
}

/* All the bytes of a string or an array. */
struct span event_bytes(const struct event *event, const struct field *field);

/* Up to the first NUL. A marker's `buf` may end in a newline. */
static inline struct span event_string(const struct event *event, const struct field *field)
{
	const bool is_fixed =
		field && field->place == PLACE_FIXED && field->offset + field->size <= event->size;
	const struct span bytes =
		is_fixed ? (struct span){ (const char *)event->data + field->offset, field->size }
			 : event_bytes(event, field);

	return (struct span){ bytes.data, strnlen(bytes.data, bytes.length) };
}

/* The same, cut to fit `buffer` and ended with NUL. Returns `buffer`. */
char *event_copy_string(const struct event *event, const struct field *field, char *buffer,
			size_t size);
size_t event_array_length(const struct event *event, const struct field *field);
uint64_t event_array_item(const struct event *event, const struct field *field, size_t index);

/*
 * sched_switch's prev_state in the encoding of Linux 4.14 and later, whichever kernel wrote it:
 * 0 is R, bits 0 to 7 are S D T t X Z P I, and TASK_STATE_PREEMPTED is the + of R+.
 */
enum {
	TASK_STATE_PREEMPTED = 0x100
};

uint32_t event_task_state(const struct event *event, const struct field *field);

/* What the kernel would print after the event's name. Good until the next call on this trace. */
struct span event_text(const struct event *event);
