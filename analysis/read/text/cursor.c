#include "analysis/read/text/cursor.h"

#include <errno.h>

#include "common/util/scan.h"

struct index_entry {
	uint64_t ts_ns, offset;
	uint32_t length;
	struct notice notice;
};

struct text_cursor {
	struct cursor cursor;
	struct trace *trace;
	struct text_types *types;
	struct reader reader;
	GArray *index; /* NULL if the lines are in order */
	guint position;
	struct text_line line;
	struct notice notices[LIMIT_CPUS];
	struct {
		uint64_t last_ns;
		bool started;
	} cpus[LIMIT_CPUS];
};

bool text_event_parse(const struct line *line, struct text_line *event)
{
	/* Zeros may have joined the start of one line to the end of another. */
	return !span_starts_with(line->text, "#") &&
	       !memchr(line->text.data, '\0', line->text.length) &&
	       text_line_parse(line->text, event) && !text_line_is_dummy(event);
}

bool text_notice_parse(struct span text, struct notice *notices)
{
	uint64_t number;
	uint32_t cpu;

	if (text_loss_parse(text, &cpu, &number)) {
		notices[cpu].loss = true;
		notices[cpu].lost += number;
		return true;
	}
	if (!span_find_number(text, "##### CPU ", &number) || number >= LIMIT_CPUS)
		return false;
	notices[number].eviction = true;
	return true;
}

/* Reads on to the next event, into cursor->line. Returns false at the end. */
static bool next_in_file(struct text_cursor *cursor, struct index_entry *entry)
{
	struct line line;

	while (reader_line(&cursor->reader, &line)) {
		if (text_event_parse(&line, &cursor->line)) {
			*entry = (struct index_entry){
				cursor->line.ts_ns, line.offset, line.text.length,
				TAKE_VALUE(cursor->notices[cursor->line.cpu], (struct notice){ 0 })
			};
			return true;
		}
		text_notice_parse(line.text, cursor->notices);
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

static uint32_t find_buffer(const struct trace *trace, struct span name)
{
	for (guint i = 1; name.length && i < trace->buffers->len; i++)
		if (span_is(name, trace->buffers->pdata[i]))
			return i;
	return 0;
}

static void make_event(struct text_cursor *cursor, struct notice notice)
{
	const struct text_line *line = &cursor->line;
	const struct coverage *coverage = &cursor->trace->coverage;
	const bool started = TAKE_VALUE(cursor->cpus[line->cpu].started, true);
	const uint64_t last_ns = TAKE_VALUE(cursor->cpus[line->cpu].last_ns, line->ts_ns);
	const bool evicted = notice.loss ? !started && coverage_is_eviction(coverage, notice.lost)
					 : notice.eviction;

	cursor->cursor.event = (struct event){
		.ts_ns = line->ts_ns,
		.tid = line->tid,
		.cpu = line->cpu,
		.buffer = find_buffer(cursor->trace, line->instance),
		.flags = line->flags,
		.preempt_count = line->preempt_count,
		.after_loss = notice.loss && !evicted,
		.after_eviction = evicted,
		.lost = notice.lost,
		.loss_start_ns = started ? last_ns : coverage->start_ns,
	};
}

static int text_next(struct cursor *base, struct error *err)
{
	struct text_cursor *cursor = (struct text_cursor *)base;
	struct index_entry entry;

	if (!(cursor->index ? next_in_index : next_in_file)(cursor, &entry))
		return reader_check(&cursor->reader, err);
	make_event(cursor, entry.notice);
	if (!text_types_fill(cursor->types, &cursor->line, &base->event) ||
	    cursor->line.cpu >= cursor->trace->info.cpu_count)
		return error_set(err, ESTALE, "it changed while it was read");
	return 1;
}

static void text_rewind(struct cursor *base)
{
	struct text_cursor *cursor = (struct text_cursor *)base;

	reader_seek(&cursor->reader, 0);
	cursor->position = 0;
	memset(cursor->notices, 0, sizeof(cursor->notices));
	memset(cursor->cpus, 0, sizeof(cursor->cpus));
}

static void text_free(struct cursor *base)
{
	struct text_cursor *cursor = (struct text_cursor *)base;

	reader_deinit(&cursor->reader);
	text_types_free(cursor->types);
	if (cursor->index)
		g_array_unref(cursor->index);
	g_free(cursor);
}

static int by_time(const void *a, const void *b)
{
	const struct index_entry *left = a, *right = b;

	return COMPARE(left->ts_ns, right->ts_ns);
}

void text_cursor_sort(struct cursor *base)
{
	struct text_cursor *cursor = (struct text_cursor *)base;
	GArray *index = g_array_new(FALSE, FALSE, sizeof(struct index_entry));
	struct index_entry entry;

	text_rewind(base);
	while (next_in_file(cursor, &entry))
		g_array_append_val(index, entry);
	g_array_sort(index, by_time);
	cursor->index = index;
}

struct cursor *text_cursor_new(struct trace *trace, struct extent file, struct text_types *types)
{
	struct text_cursor *cursor = g_new0(struct text_cursor, 1);

	cursor->cursor =
		(struct cursor){ .next = text_next, .rewind = text_rewind, .free = text_free };
	cursor->trace = trace;
	cursor->types = types;
	reader_init(&cursor->reader, file);
	g_ptr_array_add(trace->cursors, cursor);
	return &cursor->cursor;
}
