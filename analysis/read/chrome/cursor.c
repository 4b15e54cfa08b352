/* Each event is parsed once, and kept in the spool as the texts of its fields. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "analysis/read/chrome/events.h"
#include "analysis/read/text/line.h"
#include "common/util/json.h"
#include "common/util/scan.h"

enum value {
	VALUE_PH,
	VALUE_NAME,
	VALUE_CAT,
	VALUE_ID,
	VALUE_SCOPE,
	VALUE_ARGS,
	VALUE_PID, /* the integers start here */
	VALUE_DURATION,
	VALUE_JSON, /* the whole event, which is no field */
	VALUE_COUNT,
};

static const char *const field_names[VALUE_JSON] = { "ph", "name", "cat", "id",
						     "s",  "args", "pid", "dur_ns" };

/* The values follow it. */
struct record {
	int32_t tid;
	int32_t lengths[VALUE_COUNT]; /* -1 where there is none */
};

struct index_entry {
	uint64_t ts_ns, offset;
	uint32_t size;
};

struct chrome_cursor {
	struct cursor cursor;
	struct trace *trace;
	struct type *type;
	struct json_tokener *tokener;
	GArray *index;
	guint position;
	uint64_t odd_events;
	struct extent records;
	GByteArray *record;
	struct span values[VALUE_COUNT];
};

static struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

static const char *member_text(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key));
}

/* json-c keeps a number's digits, which hold more than a double does. Below 0 counts as 0. */
static bool microseconds(struct json_object *value, uint64_t *ns)
{
	struct span digits = span_of(json_object_get_string(value) ?: "");
	const double rough = json_object_get_double(value) * NS_PER_US;

	if (!digits.length || (!is_digit(digits.data[0]) && digits.data[0] != '-'))
		return false;
	if (scan_decimal(&digits, NS_PER_US, ns) && !digits.length)
		return true;
	if (!(rough < (double)INT64_MAX))
		return false;
	*ns = rough > 0 ? (uint64_t)llround(rough) : 0;
	return true;
}

/* A number above those of Linux. */
static int32_t made_up_id(const char *text)
{
	return (int32_t)(g_str_hash(text) % (1 << 30) + (1 << 30));
}

/* Some writers give a name, or an address, where the id belongs. */
static int32_t task_id(struct trace *trace, struct json_object *value, bool is_process)
{
	const char *text = json_object_get_string(value) ?: "0";
	struct span digits = span_of(text);
	struct listed_thread *task;
	uint64_t number;

	if (scan_integer(&digits, 10, &number) && (!digits.length || span_is(digits, ".0")))
		return (int64_t)number == (int32_t)number ? (int32_t)number : made_up_id(text);
	number = made_up_id(text);
	task = trace_add_thread(trace, (int32_t)number, 0);
	if (task)
		*(is_process ? &task->cmdline : &task->comm) = trace_intern(trace, span_of(text));
	return (int32_t)number;
}

static void learn_metadata(struct trace *trace, struct json_object *event, int32_t pid, int32_t tid)
{
	const char *kind = member_text(event, "name");
	const char *name = member_text(member(event, "args"), "name");
	const bool is_process = g_strcmp0(kind, "process_name") == 0;
	struct listed_thread *task;

	if (!name || (!is_process && g_strcmp0(kind, "thread_name") != 0))
		return;
	task = trace_add_thread_in_process(trace, is_process ? pid : tid, pid);
	if (!task)
		return;
	*(is_process ? &task->cmdline : &task->comm) = trace_intern(trace, span_of(name));
}

static const char *async_id(struct json_object *event)
{
	struct json_object *scoped = member(event, "id2");

	return member_text(event, "id") ?: member_text(scoped, "local") ?: member_text(scoped, "global");
}

static int keep(struct chrome_cursor *cursor, struct index_entry entry, int32_t tid,
		const char *const values[VALUE_COUNT], struct error *err)
{
	struct spool *spool = &cursor->trace->spool;
	struct record record = { .tid = tid };

	entry.offset = spool->size;
	for (int i = 0; i < VALUE_COUNT; i++)
		record.lengths[i] = values[i] ? (int32_t)strlen(values[i]) : -1;
	if (spool_write(spool, &record, sizeof(record), err) < 0)
		return error_result(err);
	for (int i = 0; i < VALUE_COUNT; i++)
		if (values[i] && spool_write(spool, values[i], record.lengths[i], err) < 0)
			return error_result(err);
	entry.size = spool->size - entry.offset;
	g_array_append_val(cursor->index, entry);
	return 0;
}

static int add_event(struct chrome_cursor *cursor, struct json_object *event, struct error *err)
{
	struct json_object *args = member(event, "args"), *thread = member(event, "tid");
	const int32_t pid = task_id(cursor->trace, member(event, "pid"), true);
	const int32_t tid = thread ? task_id(cursor->trace, thread, false) : pid;
	const char *phase = member_text(event, "ph");
	struct index_entry entry = { 0 };
	char pid_text[24], duration_text[24] = "";
	uint64_t duration_ns;

	if (g_strcmp0(phase, "M") == 0) {
		learn_metadata(cursor->trace, event, pid, tid);
		return 0;
	}
	if (!phase || !microseconds(member(event, "ts"), &entry.ts_ns)) {
		cursor->odd_events++;
		return 0;
	}
	trace_add_thread_in_process(cursor->trace, tid, pid);
	snprintf(pid_text, sizeof(pid_text), "%" PRId32, pid);
	if (microseconds(member(event, "dur"), &duration_ns))
		snprintf(duration_text, sizeof(duration_text), "%" PRIu64, duration_ns);
	return keep(cursor, entry, tid,
		    (const char *[VALUE_COUNT]){
			    phase, member_text(event, "name"), member_text(event, "cat"),
			    async_id(event), member_text(event, "s"),
			    args ? json_compact(args) : NULL, pid_text,
			    *duration_text ? duration_text : NULL, json_compact(event) },
		    err);
}

int chrome_cursor_add(struct chrome_cursor *cursor, struct span json, struct error *err)
{
	CLEANUP(json_object_putp) struct json_object *event = NULL;

	json_tokener_reset(cursor->tokener);
	event = json_tokener_parse_ex(cursor->tokener, json.data, (int)json.length);
	if (!json_object_is_type(event, json_type_object)) {
		cursor->odd_events++;
		return 0;
	}
	/* Old writers close the array with an empty event. Ours restate some of their text. */
	if (!json_object_object_length(event) || member(event, "ringtap_restated"))
		return 0;
	return add_event(cursor, event, err);
}

static int by_time(const void *a, const void *b)
{
	const struct index_entry *left = a, *right = b;

	return COMPARE(left->ts_ns, right->ts_ns);
}

int chrome_cursor_finish(struct chrome_cursor *cursor, struct error *err)
{
	struct trace *trace = cursor->trace;

	g_array_sort(cursor->index, by_time);
	trace->info.odd_lines += cursor->odd_events;
	if (cursor->odd_events) {
		trace_warn(trace,
			   "skipped %" PRIu64 " of its JSON events, damaged or without ph or ts",
			   cursor->odd_events);
		trace_add_unplaced_gap(trace, 0, GAP_DAMAGE);
	}
	return spool_extent(&trace->spool, 0, &cursor->records, err);
}

static uint64_t on_kernel_clock(const struct trace *trace, uint64_t ts_ns)
{
	const int64_t by_ns = trace->info.chrome_offset_ns;

	if (by_ns < 0)
		return ts_ns - MIN(ts_ns, -(uint64_t)by_ns);
	return ts_ns + MIN((uint64_t)by_ns, UINT64_MAX - 1 - MIN(ts_ns, UINT64_MAX - 1));
}

static int chrome_next(struct cursor *base, struct error *err)
{
	struct chrome_cursor *cursor = (struct chrome_cursor *)base;
	struct index_entry entry;
	struct record record;
	struct span rest;

	if (cursor->position == cursor->index->len)
		return 0;
	entry = g_array_index(cursor->index, struct index_entry, cursor->position++);
	g_byte_array_set_size(cursor->record, entry.size);
	if (extent_read(&cursor->records, entry.offset, cursor->record->data, entry.size) !=
	    (ssize_t)entry.size)
		return error_errno(err, "reading a temporary file");
	rest = (struct span){ (const char *)cursor->record->data, entry.size };
	memcpy(&record, scan_bytes(&rest, sizeof(record)).data, sizeof(record));
	for (int i = 0; i < VALUE_COUNT; i++)
		cursor->values[i] = record.lengths[i] < 0 ? (struct span){ 0 }
							  : scan_bytes(&rest, record.lengths[i]);
	base->event = (struct event){
		.ts_ns = on_kernel_clock(cursor->trace, entry.ts_ns),
		.type = &cursor->type->public,
		.tid = record.tid,
		.data = (const uint8_t *)cursor->values[VALUE_JSON].data,
		.size = cursor->values[VALUE_JSON].length,
		.values = cursor->values,
	};
	return 1;
}

static void chrome_rewind(struct cursor *base)
{
	((struct chrome_cursor *)base)->position = 0;
}

static void chrome_free(struct cursor *base)
{
	struct chrome_cursor *cursor = (struct chrome_cursor *)base;

	json_tokener_free(cursor->tokener);
	g_array_unref(cursor->index);
	g_byte_array_unref(cursor->record);
	g_free(cursor);
}

struct chrome_cursor *chrome_cursor_new(struct trace *trace)
{
	struct chrome_cursor *cursor = g_new(struct chrome_cursor, 1);

	*cursor = (struct chrome_cursor){
		.cursor = { .next = chrome_next, .rewind = chrome_rewind, .free = chrome_free },
		.trace = trace,
		.type = trace_add_type(trace, "chrome", span_of("trace_event")),
		.tokener = json_tokener_new_ex(LIMIT_JSON_DEPTH),
		.index = g_array_new(FALSE, FALSE, sizeof(struct index_entry)),
		.record = g_byte_array_new(),
	};
	for (uint32_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		struct field *field = type_add_field(cursor->type, span_of(field_names[i]));

		field->kind = i < VALUE_PID ? FIELD_STRING : FIELD_INTEGER;
		field->place = PLACE_TEXT;
		field->offset = i;
	}
	g_ptr_array_add(trace->cursors, cursor);
	return cursor;
}
