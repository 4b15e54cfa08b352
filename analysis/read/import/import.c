#include "analysis/read/import/import.h"

#include "analysis/read/bytes/sorter.h"
#include "analysis/read/import/formats.h"
#include "common/trace/record.h"
#include "common/util/scan.h"

enum {
	COMMON_BYTES = 8,
	MAX_RECORD_BYTES = UINT16_MAX, /* as far as a __data_loc reaches */
	FIRST_ID = 40000,              /* above the kernel's and ringtap's own */
};

/* The values follow it. */
struct chrome_record {
	int32_t tid;
	int32_t lengths[CHROME_VALUES]; /* -1 where there is none */
};

struct import {
	struct cursor cursor;
	struct trace *trace;
	struct sorter *events, *statements;
	bool has_stated;
	uint64_t start_ns;
	const struct event_type *chrome;
	uint8_t buffers[UINT16_MAX + 1]; /* by event_type.index */
	struct span values[CHROME_VALUES];
};

static uint64_t on_kernel_clock(const struct trace *trace, uint64_t ts_ns)
{
	const int64_t by_ns = trace->info.chrome_offset_ns;

	if (by_ns < 0)
		return ts_ns - MIN(ts_ns, -(uint64_t)by_ns);
	return ts_ns + MIN((uint64_t)by_ns, UINT64_MAX - 1 - ts_ns);
}

static void give_chrome(struct import *import, struct event *event)
{
	struct span rest = { (const char *)event->data, event->size };
	struct chrome_record record;

	memcpy(&record, scan_bytes(&rest, sizeof(record)).data, sizeof(record));
	for (int i = 0; i < CHROME_VALUES; i++)
		import->values[i] = record.lengths[i] < 0 ? (struct span){ 0 }
		: scan_bytes(&rest, record.lengths[i]);
	event->tid = record.tid;
	event->data = (const uint8_t *)import->values[CHROME_JSON].data;
	event->size = import->values[CHROME_JSON].length;
	event->values = import->values;
}

static int import_next(struct cursor *cursor, struct error *err)
{
	struct import *import = (struct import *)cursor;
	struct event *event = &cursor->event;
	const struct sorted_record *record;
	int result = import->has_stated ? 0 : sorter_next(import->statements, &record, err);

	import->has_stated = result == 0;
	if ((result = result ?: sorter_next(import->events, &record, err)) <= 0)
		return result;
	*event = (struct event){
		.ts_ns = on_kernel_clock(import->trace, MAX(record->ts_ns, import->start_ns)),
		.type = import->trace->types->pdata[record->kind],
		.cpu = record->cpu,
		.buffer = import->buffers[record->kind],
		.data = (const uint8_t *)(record + 1),
		.size = record->size,
	};
	if (event->type == import->chrome) {
		give_chrome(import, event);
		return 1;
	}
	event->flags = event->data[2];
	event->preempt_count = event->data[3];
	event->tid = (int32_t)page_u32(event->data + 4, import->trace->is_swapped);
	return 1;
}

static void import_rewind(struct cursor *cursor)
{
	struct import *import = (struct import *)cursor;

	import->has_stated = false;
	sorter_rewind(import->statements);
	sorter_rewind(import->events);
}

static void import_free(struct cursor *cursor)
{
	struct import *import = (struct import *)cursor;

	sorter_free(import->statements);
	sorter_free(import->events);
	g_free(import);
}

struct import *import_new(struct trace *trace)
{
	struct import *import = g_new0(struct import, 1);

	import->cursor = (struct cursor){ .next = import_next,
					  .rewind = import_rewind,
					  .free = import_free };
	import->trace = trace;
	import->events = sorter_new();
	import->statements = sorter_new();
	import->start_ns = UINT64_MAX;
	g_ptr_array_add(trace->cursors, import);
	return import;
}

int import_finish(struct import *import, struct error *err)
{
	import->start_ns = import->start_ns == UINT64_MAX ? 0 : import->start_ns;
	return sorter_finish(import->statements, err) ?: sorter_finish(import->events, err);
}

uint32_t import_buffer(struct import *import, const char *name)
{
	GPtrArray *buffers = import->trace->buffers;
	guint index = buffers->len;

	if (!g_ptr_array_find_with_equal_func(buffers, name, g_str_equal, &index))
		g_ptr_array_add(buffers, (void *)name);
	return index;
}

const struct event_type *import_define(struct import *import, const char *system, struct span name,
				       const char *fields)
{
	const uint32_t index = trace_type_count(import->trace);

	return index < LIMIT_TYPES
		       ? format_make(import->trace, system, name, FIRST_ID + index, fields)
		       : NULL;
}

static void *add(struct import *import, struct sorter *sorter, const struct event *event,
		 size_t size)
{
	struct trace_info *info = &import->trace->info;
	const uint64_t ts_ns = MIN(event->ts_ns, UINT64_MAX - 1);
	const uint32_t cpu = MIN(event->cpu, LIMIT_CPUS - 1);

	if (sorter == import->events)
		import->start_ns = MIN(import->start_ns, ts_ns);
	info->cpu_count = MAX(info->cpu_count, cpu + 1);
	import->buffers[event->type->index] = event->buffer;
	return sorter_add(sorter, (struct sorted_record){ ts_ns, size, event->type->index, cpu });
}

/* A string is followed by a NUL. What does not fit the record is cut. */
static size_t attached_size(const struct field *field, struct span bytes, size_t start)
{
	return field->place == PLACE_DYNAMIC
		       ? MIN(bytes.length + (field->kind == FIELD_STRING), MAX_RECORD_BYTES - start)
		       : 0;
}

static void write_record(struct import *import, struct sorter *sorter, struct event *event,
			 const struct import_value *values)
{
	const struct event_type *type = event->type;
	const struct field *fields = type->fields;
	const uint32_t count = type->field_count;
	const bool swapped = import->trace->is_swapped;
	size_t end = count ? fields[count - 1].offset + fields[count - 1].size : COMMON_BYTES;
	size_t size = end;
	uint8_t *record;

	for (uint32_t i = 0; i < count; i++)
		size += attached_size(&fields[i], values[i].bytes, size);
	record = memset(add(import, sorter, event, size), 0, size);
	record_store(record, 2, swapped, type->id);
	record[2] = event->flags;
	record_store(record + 4, 4, swapped, (uint32_t)event->tid);
	for (uint32_t i = 0; i < count; i++) {
		const size_t length = attached_size(&fields[i], values[i].bytes, end);

		record_store(record + fields[i].offset, fields[i].size, swapped,
			     fields[i].place == PLACE_DYNAMIC ? length << 16 | end
							      : values[i].number);
		if (length && values[i].bytes.length)
			memcpy(record + end, values[i].bytes.data,
			       MIN(length, values[i].bytes.length));
		end += length;
	}
	event->data = record;
	event->size = size;
}

void import_event(struct import *import, struct event *event, const struct import_value *values)
{
	if (event->type)
		write_record(import, import->events, event, values);
}

void import_statement(struct import *import, const struct event_type *type, uint32_t buffer,
		      const struct import_value *values)
{
	if (type)
		write_record(import, import->statements,
			     &(struct event){ .type = type, .buffer = buffer }, values);
}

void import_record(struct import *import, const struct event *event)
{
	if (event->size >= COMMON_BYTES)
		memcpy(add(import, import->events, event, event->size), event->data, event->size);
}

static const struct event_type *define_chrome(struct trace *trace)
{
	static const char *const names[CHROME_JSON] = { "ph",   "name",  "cat", "id",    "s",
							"args", "track", "pid", "dur_ns" };
	struct type *type = trace_add_type(trace, "chrome", span_of("trace_event"));

	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct field *field = type_add_field(type, span_of(names[i]));

		field->kind = i < CHROME_PID ? FIELD_STRING : FIELD_INTEGER;
		field->place = PLACE_TEXT;
		field->offset = i;
	}
	return &type->public;
}

void import_chrome(struct import *import, uint64_t ts_ns, int32_t tid,
		   const struct span values[CHROME_VALUES])
{
	struct chrome_record record = { .tid = tid };
	size_t size = sizeof(record);
	char *at;

	if (!import->chrome)
		import->chrome = define_chrome(import->trace);
	for (int i = 0; i < CHROME_VALUES; i++) {
		record.lengths[i] = values[i].data ? (int32_t)values[i].length : -1;
		size += values[i].length;
	}
	at = add(import, import->events, &(struct event){ .ts_ns = ts_ns, .type = import->chrome },
		 size);
	at = mempcpy(at, &record, sizeof(record));
	for (int i = 0; i < CHROME_VALUES; i++)
		if (values[i].length)
			at = mempcpy(at, values[i].data, values[i].length);
}
