#include "analysis/export/text/lines.h"

#include <inttypes.h>

#include "analysis/export/text/body.h"
#include "analysis/export/text/chrome.h"
#include "analysis/read/bytes/bounds.h"
#include "analysis/read/gap.h"
#include "analysis/read/notes.h"
#include "analysis/read/text/line.h"
#include "common/util/scan.h"
#include "common/util/utf8.h"

enum {
	BATCH_SIZE = 256 << 10,
	BATCH_LINES = 4096,
	LINE_ROOM = LIMIT_LINE - 1, /* so that every line can be read again */
	COMM_WIDTH = 16,
	CACHED_THREADS = 4096,
};

/* "            comm-tid   (tgid) ", ready to copy. */
struct thread_column {
	int32_t tid, pid;
	uint64_t until_ns; /* when the tid passes to another thread */
	bool unnamed;
	uint8_t length; /* 0 while the slot is empty */
	char text[48];
};

/* "   12.", ready to copy. */
struct second_column {
	uint64_t second;
	uint8_t length; /* 0 at first */
	char text[16];
};

struct writer {
	struct trace *trace;
	enum text_dialect dialect;
	struct relay *relay;
	bool ended;
	struct body *bodies; /* by the type's index */
	size_t tid_width;
	bool has_tgids;
	GArray *chrome_markers;
	guint chrome_markers_done;
	struct thread_column threads[CACHED_THREADS];
	struct second_column second;
	bool is_vacant[LIMIT_CPUS]; /* under a pid filter: its last switch was to tid 0 */
	size_t filled;
	char *batch; /* the relay's */
	size_t lines;
	uint32_t line_ends[BATCH_LINES]; /* each holds a blank until the batch is closed */
};

static struct text begin_line(struct writer *writer)
{
	return (struct text){ writer->batch + writer->filled,
			      writer->batch + writer->filled + LINE_ROOM };
}

static void blank_out(char *start, char *end, char c)
{
	while ((start = memchr(start, c, end - start)))
		*start++ = ' ';
}

/* Users' text may break no line. One search of a batch costs far less than one of each line. */
static size_t close_batch(struct writer *writer)
{
	char *const batch = writer->batch;

	blank_out(batch, batch + writer->filled, '\n');
	blank_out(batch, batch + writer->filled, '\r');
	for (size_t i = TAKE_VALUE(writer->lines, 0); i-- > 0;)
		batch[writer->line_ends[i]] = '\n';
	return TAKE_VALUE(writer->filled, 0);
}

static void flush(struct writer *writer)
{
	writer->ended = !relay_pass(writer->relay, close_batch(writer));
	writer->batch = relay_batch(writer->relay);
}

static inline void end_line(struct writer *writer, struct text *line)
{
	*line->at = ' ';
	writer->line_ends[writer->lines++] = line->at - writer->batch;
	writer->filled = line->at + 1 - writer->batch;
	if (writer->filled >= BATCH_SIZE || writer->lines == BATCH_LINES)
		flush(writer);
}

static PRINTF(2) void write_comment(struct writer *writer, const char *format, ...)
{
	struct text line = begin_line(writer);
	va_list args;
	int length;

	text_add_string(&line, "# ");
	va_start(args, format);
	length = vsnprintf(line.at, line.end - line.at, format, args);
	va_end(args);
	line.at += MIN(length, line.end - line.at - 1);
	end_line(writer, &line);
}

/* JSON would make an invalid byte three, which would move ARC's columns. */
static void add_comm(const struct writer *writer, struct span comm, struct text *text)
{
	char kept[COMM_WIDTH - 1];
	size_t length = 0;

	while (length < comm.length) {
		const size_t size = utf8_character_length(comm.data + length, comm.length - length);

		if (length + MAX(size, 1) > sizeof(kept))
			break;
		memcpy(kept + length, comm.data + length, MAX(size, 1));
		if (!size && writer->dialect == TEXT_ARC)
			kept[length] = '?';
		length += MAX(size, 1);
	}
	text_pad(text, ' ', length, COMM_WIDTH);
	text_add(text, (struct span){ kept, length });
}

static void fill_thread_column(const struct writer *writer, struct thread_column *column,
			       const struct event *event, struct span comm)
{
	const int32_t tid = MAX(event->tid, 0);
	const struct listed_thread *thread = trace_find_thread(writer->trace, tid, event->ts_ns);
	const int32_t tgid = thread ? MAX(thread->tgid, 0) : 0;
	struct text text = { column->text, column->text + sizeof(column->text) };
	const char *digits;

	if (tid == 0 || (thread && *thread->comm))
		comm = span_of(tid ? thread->comm : "<idle>");
	*column =
		(struct thread_column){ tid, tgid ?: tid, .unnamed = !comm.length,
					.until_ns = thread && thread->later ? thread->later->born_ns
									    : UINT64_MAX };
	add_comm(writer, column->unnamed ? span_of("<...>") : comm, &text);
	text_add_char(&text, '-');
	digits = text.at;
	text_add_unsigned(&text, tid);
	text_pad(&text, ' ', text.at - digits, writer->tid_width);
	if (writer->has_tgids) {
		text_add_string(&text, " (");
		if (tgid)
			text_add_number(&text, tgid, 10, ' ', writer->tid_width);
		else
			text_pad(&text, '-', 0, writer->tid_width);
		text_add_char(&text, ')');
	}
	text_add_string(&text, " [");
	column->length = text.at - column->text;
}

/* The kernel forgets most names, but says them again at each switch. */
static inline const struct thread_column *
find_thread_column(struct writer *writer, const struct body *body, const struct event *event)
{
	const int32_t tid = MAX(event->tid, 0);
	struct thread_column *column = &writer->threads[tid % CACHED_THREADS];

	if (!column->length || column->tid != tid || column->until_ns <= event->ts_ns ||
	    (column->unnamed && body->kind == BODY_SWITCH))
		fill_thread_column(writer, column, event, body_thread_name(body, event));
	return column;
}

/* Four flags, of the letters that chrome://tracing accepts. Returns their end. */
static char *put_flags(const struct event *event, char *at)
{
	const uint8_t flags = event->flags;
	const bool hard = flags & (EVENT_HARDIRQ | EVENT_NMI), soft = flags & EVENT_SOFTIRQ;
	const bool need = flags & EVENT_NEED_RESCHED, preempt = flags & EVENT_PREEMPT_RESCHED;

	at[0] = flags & EVENT_IRQS_OFF ? 'd' : '.';
	at[1] = ".npN"[need + 2 * preempt];
	at[2] = ".shH"[soft + 2 * hard];
	at[3] = ".123456789abcdef"[event->preempt_count & 15];
	return at + 4;
}

static void set_second(struct second_column *column, uint64_t second)
{
	struct text text = { column->text, column->text + sizeof(column->text) };

	text_add_char(&text, ' ');
	text_add_number(&text, second, 10, ' ', 5);
	text_add_char(&text, '.');
	column->second = second;
	column->length = text.at - column->text;
}

/*
 * They begin a line, which has room for far more. So each cached part is copied whole, since a
 * constant size is several times as fast.
 */
static void add_columns(struct writer *writer, const struct thread_column *thread,
			const struct event *event, struct text *line)
{
	const uint64_t us = event->ts_ns / NS_PER_US + (event->ts_ns % NS_PER_US >= NS_PER_US / 2);
	struct second_column *second = &writer->second;
	char *at = line->at;

	memcpy(at, thread->text, sizeof(thread->text));
	at += thread->length;
	at = event->cpu < 1000 ? put_digits(at, event->cpu, 10, 3)
			       : put_digits(at, event->cpu, 10, digit_count(event->cpu, 10));
	at = put_flags(event, mempcpy(at, "] ", 2));
	if (!second->length || second->second != us / 1000000)
		set_second(second, us / 1000000);
	memcpy(at, second->text, sizeof(second->text));
	line->at = mempcpy(put_digits(at + second->length, us % 1000000, 10, 6), ": ", 2);
}

static void write_chrome_marker(struct writer *writer, const struct chrome_marker *marker,
				const char *text)
{
	const struct event event = { .ts_ns = marker->ts_ns, .tid = marker->tid };
	struct text line = begin_line(writer);

	add_columns(writer, find_thread_column(writer, &(struct body){ 0 }, &event), &event, &line);
	text_add_string(&line, "tracing_mark_write: ");
	text_add_string(&line, text);
	end_line(writer, &line);
}

static void write_chrome_markers(struct writer *writer, uint64_t until_ns)
{
	for (; writer->chrome_markers_done < writer->chrome_markers->len;
	     writer->chrome_markers_done++) {
		const struct chrome_marker *marker = &g_array_index(
			writer->chrome_markers, struct chrome_marker, writer->chrome_markers_done);

		if (marker->ts_ns > until_ns)
			break;
		write_chrome_marker(writer, marker, marker->text);
		if (marker->closes_at_once)
			write_chrome_marker(writer, marker, "E");
	}
}

static void write_filter_switch(struct writer *writer, const struct body *body, struct event event,
				bool is_after)
{
	struct text line = begin_line(writer);

	event.tid = is_after ? body_switched_tid(body, &event, true) : 0;
	add_columns(writer, find_thread_column(writer, body, &event), &event, &line);
	body_add_filter_switch(body, &event, is_after, writer->dialect, &line);
	end_line(writer, &line);
}

/* Other programs would let a thread that was not followed hold its CPU until the next switch. */
static void end_filtered_run(struct writer *writer, const struct body *body,
			     const struct event *event)
{
	const int32_t tid = body_switched_tid(body, event, true);
	const struct listed_thread *next = trace_find_thread(writer->trace, tid, event->ts_ns);
	const bool is_hidden = tid && (!next || next->filtered_out);

	if (is_hidden)
		write_filter_switch(writer, body, *event, true);
	writer->is_vacant[event->cpu] = is_hidden || !tid;
}

static void write_event(struct writer *writer, struct event event)
{
	const struct body *body = &writer->bodies[event.type->index];
	const bool is_filtered =
		body->kind == BODY_SWITCH && trace_info(writer->trace)->pid_filtered;
	const struct thread_column *thread;
	struct text line;

	/* As comments, since the kernel's own notice makes ARC reject the trace. */
	if (event.after_loss && event.lost)
		write_comment(writer, "CPU:%u [LOST %" PRIu64 " EVENTS]", event.cpu, event.lost);
	else if (event.after_loss)
		write_comment(writer, "CPU:%u [LOST EVENTS]", event.cpu);
	if (body->kind == BODY_CHROME)
		return;
	if (is_filtered && writer->is_vacant[event.cpu] && body_switched_tid(body, &event, false))
		write_filter_switch(writer, body, event, false);
	line = begin_line(writer);
	if (writer->dialect == TEXT_ARC && body_adapt_to_arc(body, &event) == ARC_REJECTS)
		text_add_char(&line, '#');
	thread = find_thread_column(writer, body, &event);
	add_columns(writer, thread, &event, &line);
	body_add(body, &event, thread->pid, writer->dialect, &line);
	end_line(writer, &line);
	if (is_filtered)
		end_filtered_run(writer, body, &event);
}

static void write_note(void *writer, const char *note)
{
	write_comment(writer, "%s", note);
}

static void write_header(struct writer *writer, const struct trace_summary *summary, uint64_t lines)
{
	const struct trace_info *info = trace_info(writer->trace);
	const int width = (int)writer->tid_width;
	struct gap gap;

	write_comment(writer, "tracer: nop");
	write_comment(writer, "entries-in-buffer/entries-written: %" PRIu64 "/%" PRIu64 "   #P:%u",
		      lines, lines + summary->lost + summary->evicted, info->cpu_count);
	write_comment(writer, "%s", trace_summary_line(summary).text);
	for (size_t position = 0; trace_next_gap(writer->trace, &position, &gap);)
		write_comment(writer, "%s", gap_line(&gap).text);
	if (info->chrome_offset_ns && writer->dialect == TEXT_ARC)
		write_comment(writer, NOTE_CHROME_OFFSET "%" PRId64, info->chrome_offset_ns);
	notes_write(info, write_note, writer);
	write_comment(writer, "%14s-%-*s%*s  CPU# ||||    TIMESTAMP  FUNCTION", "TASK", width,
		      "PID", writer->has_tgids ? width + 3 : 0, writer->has_tgids ? "TGID " : "");
}

/* Returns the number of events that get a line. */
static uint64_t prepare(struct writer *writer, const struct trace_summary *summary,
			bool *has_chrome)
{
	struct trace *trace = writer->trace;
	uint64_t lines = summary->events;

	writer->bodies = g_new(struct body, trace_type_count(trace));
	for (uint32_t i = 0; i < trace_type_count(trace); i++) {
		writer->bodies[i] = body_of(trace_type_at(trace, i));
		if (writer->bodies[i].kind == BODY_CHROME && summary->counts[i]) {
			lines -= summary->counts[i];
			*has_chrome = true;
		}
	}
	/* Early versions of ARC's parser know only five digits and no tgid. */
	writer->tid_width = MAX(digit_count(summary->highest_tid, 10), 5);
	for (uint32_t i = 0; i < trace_thread_count(trace) && writer->dialect == TEXT_PLAIN; i++)
		writer->has_tgids |= trace_thread_at(trace, i)->tgid > 0;
	return lines;
}

static void writer_free(struct writer *writer)
{
	if (writer->chrome_markers)
		g_array_unref(writer->chrome_markers);
	g_free(writer->bodies);
	g_free(writer);
}

DEFINE_CLEANUP(struct writer *, writer_free)

int text_lines_write(struct trace *trace, enum text_dialect dialect, const struct text_route *route,
		     struct error *err)
{
	CLEANUP(writer_freep) struct writer *writer = g_new0(struct writer, 1);
	const struct trace_summary *summary;
	const struct event *event;
	bool has_chrome = false;
	uint64_t lines;
	int result = 0;

	trace_survey(trace);
	writer->trace = trace;
	writer->dialect = dialect;
	if (trace_summarize(trace, &summary, err) < 0)
		return error_result(err);
	lines = prepare(writer, summary, &has_chrome);
	if (has_chrome && dialect == TEXT_PLAIN &&
	    chrome_markers_collect(trace, &writer->chrome_markers, err) < 0)
		return error_result(err);

	writer->relay = relay_new(BATCH_SIZE + LINE_ROOM + 1, route);
	writer->batch = relay_batch(writer->relay);
	write_header(writer, summary, lines);
	trace_rewind(trace);
	while (!writer->ended && (result = trace_next(trace, &event, err)) > 0) {
		if (writer->chrome_markers)
			write_chrome_markers(writer, event->ts_ns);
		write_event(writer, *event);
	}
	if (writer->chrome_markers)
		write_chrome_markers(writer, UINT64_MAX);
	relay_finish(writer->relay, close_batch(writer));
	return MIN(result, 0);
}
