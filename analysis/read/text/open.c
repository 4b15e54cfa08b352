/* The first pass over ftrace text. It learns the types and the threads, and finds the damage. */
#include <errno.h>
#include <inttypes.h>

#include "analysis/read/text/cursor.h"
#include "analysis/read/text/text.h"
#include "common/util/scan.h"

/* Perfetto's converter, and the programs that copy it, write this whatever the trace holds. */
#define STOCK_COUNTS "30624/30624 "

struct pass {
	struct trace *trace;
	struct text_types *types;
	struct reader reader;
	uint64_t lines, events, odd_lines, first_odd_line;
	uint64_t promised; /* events, by the headers */
	uint64_t last_ns;
	bool is_unordered, is_unterminated, has_call_graph;
	bool is_in_gap; /* a line since the last event was a broken event */
	GArray *gaps;
	struct notice notices[LIMIT_CPUS];
	uint64_t cpu_last_ns[LIMIT_CPUS];
};

static void pass_free(struct pass *pass)
{
	reader_deinit(&pass->reader);
	g_array_unref(pass->gaps);
	g_free(pass);
}

DEFINE_CLEANUP(struct pass *, pass_free)

static void read_counts(struct pass *pass, struct span text)
{
	uint64_t held, written;

	if (!scan_number(&text, 10, &held) || !scan_literal(&text, "/") ||
	    !scan_number(&text, 10, &written))
		return;
	pass->promised += held;
	pass->trace->coverage.written += written;
	pass->trace->coverage.overrun += written - MIN(held, written);
}

static void read_comment(struct pass *pass, struct span comment)
{
	struct trace *trace = pass->trace;
	uint64_t number;

	if (span_find(comment, STOCK_COUNTS))
		return;
	if (span_find_number(comment, "#P:", &number) && number <= LIMIT_CPUS)
		trace->info.cpu_count = MAX(trace->info.cpu_count, number);
	if (scan_literal(&comment, "entries-in-buffer/entries-written: "))
		read_counts(pass, comment);
	else
		trace_read_note(trace, comment);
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

/* Whether it has zeros, or an event's CPU or time; a title, or a marker's second line, has not. */
static bool is_broken_event(struct span text)
{
	if (memchr(text.data, '\0', text.length))
		return true;
	while (text.length) {
		const char before = *scan_bytes(&text, 1).data;
		const size_t digits = scan_while(&text, is_digit).length;

		if ((before == '[' && digits == 3 && span_starts_with(text, "] ")) ||
		    (before == '.' && digits >= 6 && span_starts_with(text, ":")))
			return true;
	}
	return false;
}

static void read_other_line(struct pass *pass, const struct line *line)
{
	struct trace_info *info = &pass->trace->info;
	struct span text = span_trim(line->text);
	const bool has_zeros = memchr(text.data, '\0', text.length);
	struct text_line dummy;
	uint64_t number;

	if (!has_zeros && (text_notice_parse(text, pass->notices) ||
			   (text_line_parse(text, &dummy) && text_line_is_dummy(&dummy))))
		return;
	if (!has_zeros && scan_literal(&text, "#")) {
		read_comment(pass, span_trim(text));
	} else if (!has_zeros && scan_literal(&text, "cpus=") && scan_number(&text, 10, &number)) {
		info->cpu_count = MAX(info->cpu_count, MIN(number, LIMIT_CPUS));
	} else if (has_zeros || line->too_long || !is_chatter(text)) {
		if (pass->odd_lines++ == 0)
			pass->first_odd_line = pass->lines;
		pass->is_in_gap |= line->too_long || is_broken_event(text);
		pass->has_call_graph |= span_find(text, "() {") || span_find(text, "();");
	}
}

static void add_gap(struct pass *pass, uint64_t end_ns, const char *reason)
{
	const struct gap gap = { pass->last_ns, end_ns, GAP_ALL_CPUS, .reason = reason };

	g_array_append_val(pass->gaps, gap);
}

static void learn_buffer(struct trace *trace, struct span name)
{
	const char *interned = name.length ? trace_intern(trace, name) : NULL;

	if (interned && trace->buffers->len < LIMIT_BUFFERS &&
	    !g_ptr_array_find(trace->buffers, interned, NULL))
		g_ptr_array_add(trace->buffers, (void *)interned);
}

static void learn_thread(struct pass *pass, const struct text_line *line)
{
	struct trace *trace = pass->trace;
	struct listed_thread *thread =
		line->tid ? trace_add_thread(trace, line->tid, line->ts_ns) : NULL;
	struct event event = { .ts_ns = line->ts_ns };

	if (thread && line->tgid)
		thread->tgid = line->tgid;
	if (thread && !span_is(line->comm, thread->comm) && !span_is(line->comm, "<...>"))
		thread->comm = trace_intern(trace, line->comm);
	if (span_is(line->name, ringtap_events[RINGTAP_TASK].name) &&
	    text_types_fill(pass->types, line, &event))
		trace_note_task_event(trace, &event);
}

/* Chrome writes its own clock's reading into the kernel's trace. The first one counts. */
static void learn_clocks(struct trace *trace, const struct text_line *line)
{
	struct span text = line->body;
	uint64_t parent_ns;

	if (line->counts_ticks && !*trace->info.clock)
		trace->info.clock = "ticks";
	if (!trace->info.chrome_offset_ns &&
	    scan_literal(&text, "trace_event_clock_sync: parent_ts=") &&
	    scan_decimal(&text, NS_PER_S, &parent_ns) && parent_ns)
		trace->info.chrome_offset_ns = (int64_t)(line->ts_ns - parent_ns);
}

static int read_event(struct pass *pass, const struct text_line *line, struct error *err)
{
	struct trace *trace = pass->trace;

	if (!text_types_learn(pass->types, line))
		return error_set(err, EINVAL, "it has more than %d kinds of event", LIMIT_TYPES);
	if (TAKE_VALUE(pass->is_in_gap, false))
		add_gap(pass, line->ts_ns, GAP_DAMAGE);
	pass->events++;
	pass->is_unordered |= line->ts_ns < TAKE_VALUE(pass->last_ns, line->ts_ns);
	pass->notices[line->cpu] = (struct notice){ 0 };
	pass->cpu_last_ns[line->cpu] = line->ts_ns;
	trace->info.cpu_count = MAX(trace->info.cpu_count, line->cpu + 1);
	learn_buffer(trace, line->instance);
	learn_thread(pass, line);
	learn_clocks(trace, line);
	return 0;
}

static void warn_of_damage(const struct pass *pass)
{
	struct trace *trace = pass->trace;

	trace->info.odd_lines += pass->odd_lines;
	if (pass->odd_lines)
		trace_warn(trace, "skipped %" PRIu64 " %s, the first at line %" PRIu64,
			   pass->odd_lines,
			   pass->odd_lines == 1 ? "line that is no event"
						: "lines that are no events",
			   pass->first_odd_line);
	if (pass->events < pass->promised)
		trace_warn(trace,
			   "it is truncated or edited: it has %" PRIu64 " of the %" PRIu64
			   " events that its header counts",
			   pass->events, pass->promised);
	else if (pass->is_unterminated && !pass->promised)
		trace_warn(trace, "its last line has no end, so it may be truncated");
}

static void state_gaps(struct pass *pass)
{
	const uint64_t missing = pass->promised - MIN(pass->events, pass->promised);
	struct trace *trace = pass->trace;

	for (uint32_t cpu = 0; cpu < LIMIT_CPUS; cpu++) {
		if (!pass->notices[cpu].loss)
			continue;
		trace->info.cpu_count = MAX(trace->info.cpu_count, cpu + 1);
		trace_add_gap(trace, (struct gap){ pass->cpu_last_ns[cpu], UINT64_MAX, (int32_t)cpu,
						   .lost = pass->notices[cpu].lost,
						   .reason = GAP_OVERFLOW });
	}
	if (pass->promised && pass->events == pass->promised)
		return;
	if (pass->is_in_gap || pass->is_unterminated)
		add_gap(pass, UINT64_MAX, pass->is_in_gap ? GAP_DAMAGE : GAP_TRUNCATION);
	/* Among lines that are out of order, a line's neighbours do not tell its time. */
	if (pass->gaps->len ? pass->is_unordered : missing > 0) {
		trace_add_unplaced_gap(trace, missing, "the file is truncated, edited or damaged");
		return;
	}
	for (guint i = 0; i < pass->gaps->len; i++) {
		struct gap gap = g_array_index(pass->gaps, struct gap, i);

		gap.lost = pass->gaps->len == 1 ? missing : 0;
		trace_add_gap(trace, gap);
	}
}

static int open_lines(struct trace *trace, struct extent file, bool is_embedded, struct error *err)
{
	CLEANUP(pass_freep) struct pass *pass = g_new0(struct pass, 1);
	struct cursor *cursor;
	struct text_line event;
	struct line line;

	pass->trace = trace;
	pass->types = text_types_new(trace);
	pass->gaps = g_array_new(FALSE, FALSE, sizeof(struct gap));
	reader_init(&pass->reader, file);
	cursor = text_cursor_new(trace, file, pass->types);
	while (reader_line(&pass->reader, &line)) {
		pass->lines++;
		pass->is_unterminated =
			!is_embedded && line.unterminated && span_trim(line.text).length;
		if (!text_event_parse(&line, &event))
			read_other_line(pass, &line);
		else if (read_event(pass, &event, err) < 0)
			return error_result(err);
	}
	if (reader_check(&pass->reader, err) < 0)
		return error_result(err);
	if (!pass->events && pass->has_call_graph)
		return error_set(
			err, EINVAL,
			"it is the function_graph tracer's drawing of calls, which ringtap "
			"does not read; record events, or keep its trace.dat");
	if (!pass->events && pass->odd_lines && !is_embedded)
		return error_set(err, EINVAL,
				 "it has no events, and line %" PRIu64 " is the first of %" PRIu64
				 " that make no sense; the reports of tracers are not read",
				 pass->first_odd_line, pass->odd_lines);
	warn_of_damage(pass);
	state_gaps(pass);
	if (pass->is_unordered)
		text_cursor_sort(cursor);
	return 0;
}

int text_open_embedded(struct trace *trace, struct extent file, struct error *err)
{
	return open_lines(trace, file, true, err);
}

static int text_open(struct trace *trace, struct extent file, struct error *err)
{
	char start[KIB];
	const ssize_t got = extent_read(&file, 0, start, sizeof(start));
	const struct span head = span_trim((struct span){ start, MAX(got, 0) });

	if (!span_find(head, "\n") && span_find(head, "\r"))
		return error_set(err, EINVAL,
				 "its lines end in CR alone; change that with tr '\\r' '\\n'");
	trace_describe(trace, TRACE_TEXT, "ftrace text");
	return open_lines(trace, file, false, err);
}

static bool has_trace_line(struct span text)
{
	struct text_line line;

	while (text.length) {
		const struct span candidate = scan_until(&text, '\n');

		if (span_starts_with(span_trim(candidate), "# tracer:") ||
		    span_find(candidate, " us    |  ") || text_line_parse(candidate, &line))
			return true;
	}
	return false;
}

const struct input_format text_format = { "ftrace text", has_trace_line, text_open };
