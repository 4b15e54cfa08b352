/*
 * The events of a format that is neither in order nor cheap to decode. Its reader decodes each once
 * and adds it here, as a binary record like the kernel's or as a Chrome event. Private to read/.
 */
#pragma once

#include "analysis/read/cursor.h"

struct import;

/* The trace owns it, as a cursor. */
struct import *import_new(struct trace *trace);
int import_finish(struct import *import, struct error *err);

/* Its index in trace_info.buffers; the name must last. */
uint32_t import_buffer(struct import *import, const char *name);

/* The character before a field's name in a list of them. A name without one is an int. */
enum field_mark {
	MARK_U32 = '#',
	MARK_S64 = '~',
	MARK_U64 = '+',
	MARK_STRING = '$',
	MARK_SYMBOL = '&', /* the address of a kernel function */
	MARK_STACK = '@',  /* an array of 64-bit words */
};

#define FIELD_MARKS "#~+$&@"

/* `fields` has marked names, between spaces. NULL if the name is unfit, and past LIMIT_TYPES. */
const struct event_type *import_define(struct import *import, const char *system, struct span name,
				       const char *fields);

/* A field takes whichever suits it. */
struct import_value {
	uint64_t number;
	struct span bytes; /* `data` may be NULL if it is empty */
};

/*
 * These take `ts_ns`, `type`, `cpu` and `buffer` from `event`. The first also takes its tid and
 * flags, and `values` in the order of the type's fields; it points `event` to the record made,
 * which lasts until the next is added. The second takes a whole record.
 */
void import_event(struct import *import, struct event *event, const struct import_value *values);
void import_record(struct import *import, const struct event *event);
/* An event that states what holds throughout, and is given at the trace's start. */
void import_statement(struct import *import, const struct event_type *type, uint32_t buffer,
		      const struct import_value *values);

/* The `data` of a value that the event lacks is NULL. */
void import_chrome(struct import *import, uint64_t ts_ns, int32_t tid,
		   const struct span values[CHROME_VALUES]);
