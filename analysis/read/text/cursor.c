/*
 * The events of ftrace text. A first pass learns the types, their fields and the tasks; lines that
 * are out of order, as in files joined by hand, are then read through a sorted index.
 */
#include <errno.h>
#include <inttypes.h>

#include "analysis/read/bytes/reader.h"
#include "analysis/read/cursor.h"
#include "analysis/read/text/layouts.h"
#include "analysis/read/text/line.h"
#include "common/util/scan.h"

struct text_type {
	struct type *type;
	const struct text_layout *layout;
};

/* What notices said of the events missing before a CPU's next one. */
struct notice {
	uint64_t lost;
	bool loss, eviction;
};

struct cpu_state {
	struct notice notice;
	uint64_t last_ns;
	bool started;
};

struct index_entry {
	uint64_t ts_ns, offset;
	uint32_t length;
	struct notice notice;
};

struct text_cursor {
	struct cursor cursor;
	struct trace *trace;
	struct reader reader;
	GHashTable *types; /* by name */
	GArray *index;     /* NULL if the lines are in order */
	guint position;
	/* Counted by the first pass. */
	bool learning, unterminated;
	uint64_t lines, odd_lines, first_odd_line, promised;

	struct text_line line;
	struct text_field fields[LIMIT_FIELDS];
	struct span values[LIMIT_FIELDS];
	struct cpu_state cpus[LIMIT_CPUS];
};

static void learn_comment(struct text_cursor *cursor, struct span comment)
{
	struct trace *trace = cursor->trace;
	uint64_t number;

	if (span_find_number(comment, "#P:", &number) && number <= LIMIT_CPUS)
		trace->info.cpu_count = MAX(trace->info.cpu_count, number);
	if (scan_literal(&comment, "entries-in-buffer/entries-written: ")) {
		if (scan_number(&comment, 10, &cursor->promised) && scan_literal(&comment, "/") &&
		    scan_number(&comment, 10, &number) && number > cursor->promised)
			trace->coverage.overrun = number - cursor->promised;
	} else if (scan_literal(&comment, "ringtap clock: ")) {
		trace->info.clock = trace_intern(trace, scan_until(&comment, ' '));
		if (scan_literal(&comment, "offset_ns=") && scan_integer(&comment, 10, &number))
			trace->info.offset_ns = (int64_t)number;
	} else if (scan_literal(&comment, "ringtap uname: ")) {
		trace->info.uname = trace_intern(trace, comment);
	} else {
		coverage_parse(&trace->coverage, comment);
	}
}

/* What atrace and trace-cmd print around the events, and the frames of a stack trace. */
static bool is_chatter(struct span text)
{
	uint64_t number;

	if (scan_literal(&text, "CPU "))
		return scan_number(&text, 10, &number) && span_is(text, " is empty");
	return !text.length || span_starts_with(text, "=>") || span_is(text, "TRACE:") ||
	       span_starts_with(text, "capturing trace...") || span_starts_with(text, "version = ");
}

static void read_other_line(struct text_cursor *cursor, const struct line *line)
{
	struct span text = span_trim(line->text);
	uint64_t number;
	uint32_t cpu;

	if (text_loss_parse(text, &cpu, &number)) {
		cursor->cpus[cpu].notice.loss = true;
		cursor->cpus[cpu].notice.lost += number;
	} else if (span_find_number(text, "##### CPU ", &number) && number < LIMIT_CPUS) {
		cursor->cpus[number].notice.eviction = true;
	} else if (!cursor->learning) {
		return;
	} else if (scan_literal(&text, "#")) {
		learn_comment(cursor, span_trim(text));
	} else if (scan_literal(&text, "cpus=") && scan_number(&text, 10, &number)) {
		cursor->trace->info.cpu_count =
			MAX(cursor->trace->info.cpu_count, MIN(number, LIMIT_CPUS));
	} else if ((line->too_long || !is_chatter(text)) && cursor->odd_lines++ == 0) {
		cursor->first_odd_line = cursor->lines;
	}
}

/* The page of 2012 closes its text with this. */
static bool is_dummy(const struct text_line *line)
{
	return line->ts_ns == 0 && span_starts_with(line->body, "trace_event_clock_sync");
}

/* Reads on to the next event, into cursor->line. Returns false at the end. */
static bool next_in_file(struct text_cursor *cursor, struct index_entry *entry)
{
	struct line line;

	while (reader_line(&cursor->reader, &line)) {
		cursor->lines++;
		cursor->unterminated = line.unterminated && span_trim(line.text).length;
		if (span_starts_with(line.text, "#") ||
		    !text_line_parse(line.text, &cursor->line)) {
			read_other_line(cursor, &line);
		} else if (!is_dummy(&cursor->line)) {
			*entry = (struct index_entry){
				cursor->line.ts_ns, line.offset, line.text.length,
				TAKE_VALUE(cursor->cpus[cursor->line.cpu].notice,
					   (struct notice){ 0 })
			};
			return true;
		}
	}
	return false;
}

static bool next_in_index(struct text_cursor *cursor, struct index_entry *entry)
{
	struct reader *reader = &cursor->reader;
	ssize_t got;

	if (cursor->position == cursor->index->len)
		return false;
	*entry = g_array_index(cursor->index, struct index_entry, cursor->position++);
	got = extent_read(&reader->file, entry->offset, reader->buffer, entry->length);
	if (got < 0 || !text_line_parse((struct span){ reader->buffer, got }, &cursor->line))
		reader->failure = got < 0 ? errno : ESTALE;
	return !reader->failure;
}

/* NULL past the limit, or if the file changed after the first pass. */
static struct text_type *find_type(struct text_cursor *cursor, struct span name)
{
	char key[NAME_MAX + 1];
	struct text_type *found;

	*(char *)mempcpy(key, name.data, name.length) = '\0';
	found = g_hash_table_lookup(cursor->types, key);
	if (found || !cursor->learning || trace_type_count(cursor->trace) >= LIMIT_TYPES)
		return found;
	found = g_new(struct text_type, 1);
	found->type = trace_add_type(cursor->trace, text_system_of(name), name);
	found->layout = text_layout_find(name);
	g_hash_table_insert(cursor->types, (void *)found->type->public.name, found);
	return found;
}

static struct field *find_field(struct text_cursor *cursor, struct type *type, size_t position)
{
	const struct text_field *found = &cursor->fields[position];
	const uint32_t count = type->public.field_count;
	struct field *field;

	/* It is nearly always where it was on the first line. */
	for (uint32_t i = 0; i < count; i++) {
		field = &g_array_index(type->fields, struct field, (position + i) % count);
		if (span_is(found->name, field->name))
			return field;
	}
	field = cursor->learning ? type_add_field(type, found->name) : NULL;
	if (field) {
		field->place = PLACE_TEXT;
		field->offset = count;
		field->is_pointer = found->is_hex;
	}
	return field;
}

/* A field is an integer until one of its values is not. */
static void learn_kind(struct field *field, const struct text_field *found)
{
	struct span value = found->value;
	uint64_t number;

	field->is_signed |= span_starts_with(value, "-");
	if (found->is_string ||
	    (!found->is_hex && !(scan_integer(&value, 10, &number) && !value.length)))
		field->kind = FIELD_STRING;
}

static uint32_t find_buffer(struct text_cursor *cursor, struct span name)
{
	GPtrArray *buffers = cursor->trace->buffers;

	for (guint i = 0; i < buffers->len; i++)
		if (span_is(name, buffers->pdata[i]))
			return i;
	if (!cursor->learning || buffers->len >= LIMIT_BUFFERS || memchr(name.data, 0, name.length))
		return 0;
	g_ptr_array_add(buffers, (void *)trace_intern(cursor->trace, name));
	return buffers->len - 1;
}

static void make_event(struct text_cursor *cursor, const struct text_type *type,
		       struct notice notice)
{
	const struct text_line *line = &cursor->line;
	const size_t count = text_fields_split(type->layout, line->body, cursor->fields);
	struct cpu_state *cpu = &cursor->cpus[line->cpu];
	const struct coverage *coverage = &cursor->trace->coverage;
	const bool evicted = notice.loss
				     ? !cpu->started && coverage_is_eviction(coverage, notice.lost)
				     : notice.eviction;

	memset(cursor->values, 0,
	       MIN(type->type->fields->len + count, LIMIT_FIELDS) * sizeof(*cursor->values));
	for (size_t i = 0; i < count; i++) {
		struct field *field = find_field(cursor, type->type, i);

		if (!field || cursor->values[field->offset].data)
			continue;
		cursor->values[field->offset] = cursor->fields[i].value;
		if (cursor->learning)
			learn_kind(field, &cursor->fields[i]);
	}
	cursor->cursor.event = (struct event){
		.ts_ns = line->ts_ns,
		.type = &type->type->public,
		.tid = line->tid,
		.cpu = line->cpu,
		.buffer = find_buffer(cursor, line->instance),
		.flags = line->flags,
		.preempt_count = line->preempt_count,
		.after_loss = notice.loss && !evicted,
		.after_eviction = evicted,
		.lost = notice.lost,
		.loss_start_ns = cpu->started ? cpu->last_ns : coverage->start_ns,
		.data = (const uint8_t *)line->body.data,
		.size = line->body.length,
		.values = cursor->values,
	};
	cpu->started = true;
	cpu->last_ns = line->ts_ns;
}

static int text_next(struct cursor *base, struct error *err)
{
	struct text_cursor *cursor = (struct text_cursor *)base;
	const struct text_type *type;
	struct index_entry entry;

	if (!(cursor->index ? next_in_index : next_in_file)(cursor, &entry))
		return reader_check(&cursor->reader, err);
	type = find_type(cursor, cursor->line.name);
	if (!type && cursor->learning)
		return error_set(err, EINVAL, "it has more than %d kinds of event", LIMIT_TYPES);
	if (!type || (!cursor->learning && cursor->line.cpu >= cursor->trace->info.cpu_count))
		return error_set(err, ESTALE, "it changed while it was read");
	make_event(cursor, type, entry.notice);
	return 1;
}

static void text_rewind(struct cursor *base)
{
	struct text_cursor *cursor = (struct text_cursor *)base;

	reader_seek(&cursor->reader, 0);
	cursor->position = 0;
	memset(cursor->cpus, 0, sizeof(cursor->cpus));
}

static void text_free(struct cursor *base)
{
	struct text_cursor *cursor = (struct text_cursor *)base;

	reader_deinit(&cursor->reader);
	g_hash_table_unref(cursor->types);
	if (cursor->index)
		g_array_unref(cursor->index);
	g_free(cursor);
}

static void learn_task(struct trace *trace, const struct text_line *line, const struct event *event)
{
	struct listed_thread *task =
		line->tid ? trace_add_thread(trace, line->tid, event->ts_ns) : NULL;

	if (task && line->tgid)
		task->tgid = line->tgid;
	if (task && !span_is(line->comm, task->comm) && !span_is(line->comm, "<...>"))
		task->comm = trace_intern(trace, line->comm);
	if (event_type_is(event->type, RINGTAP_TASK))
		trace_note_task_event(trace, event);
}

static void warn_of_damage(struct text_cursor *cursor, uint64_t events)
{
	struct trace *trace = cursor->trace;

	trace->info.odd_lines += cursor->odd_lines;
	if (cursor->odd_lines)
		trace_warn(trace, "skipped %" PRIu64 " %s, the first at line %" PRIu64,
			   cursor->odd_lines,
			   cursor->odd_lines == 1 ? "line that is no event"
						  : "lines that are no events",
			   cursor->first_odd_line);
	if (events < cursor->promised)
		trace_warn(trace,
			   "it is truncated or edited: it has %" PRIu64 " of the %" PRIu64
			   " events that its header counts",
			   events, cursor->promised);
	else if (cursor->unterminated && !cursor->promised)
		trace_warn(trace, "its last line has no end, so it may be truncated");
}

static int by_time(const void *a, const void *b)
{
	const struct index_entry *left = a, *right = b;

	return COMPARE(left->ts_ns, right->ts_ns);
}

static void build_index(struct text_cursor *cursor)
{
	GArray *index = g_array_new(FALSE, FALSE, sizeof(struct index_entry));
	struct index_entry entry;

	text_rewind(&cursor->cursor);
	while (next_in_file(cursor, &entry))
		g_array_append_val(index, entry);
	g_array_sort(index, by_time);
	cursor->index = index;
}

int text_open(struct trace *trace, struct extent file, struct error *err)
{
	struct text_cursor *cursor = g_new0(struct text_cursor, 1);
	const struct event *event = &cursor->cursor.event;
	uint64_t events = 0, last_ns = 0;
	bool in_order = true;
	int result;

	cursor->cursor =
		(struct cursor){ .next = text_next, .rewind = text_rewind, .free = text_free };
	cursor->trace = trace;
	cursor->types = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	reader_init(&cursor->reader, file);
	g_ptr_array_add(trace->cursors, cursor);
	trace_describe(trace, TRACE_TEXT, "ftrace text");

	cursor->learning = true;
	for (; (result = text_next(&cursor->cursor, err)) > 0; events++) {
		in_order &= event->ts_ns >= TAKE_VALUE(last_ns, event->ts_ns);
		trace->info.cpu_count = MAX(trace->info.cpu_count, event->cpu + 1);
		learn_task(trace, &cursor->line, event);
	}
	cursor->learning = false;
	warn_of_damage(cursor, events);
	if (result == 0 && !in_order)
		build_index(cursor);
	return result;
}
