#include "analysis/read/html/html.h"

#include <errno.h>

#include "analysis/read/bytes/reader.h"
#include "analysis/read/chrome/chrome.h"
#include "analysis/read/text/line.h"
#include "analysis/read/text/text.h"
#include "common/util/scan.h"

enum {
	MAX_BLOCKS = 16
};

/* A JavaScript string that goes on while its lines end in a backslash. */
static int open_string(struct trace *trace, struct reader *reader, struct error *err)
{
	const uint64_t start = trace->spool.size;
	struct extent text;
	struct line line;
	bool goes_on = true;

	while (goes_on && reader_line(reader, &line)) {
		struct span piece = line.text;
		const char *quote = memrchr(piece.data, '"', piece.length);

		while (piece.length && is_blank(span_end(piece)[-1]))
			piece.length--;
		goes_on = !piece.length || span_end(piece)[-1] == '\\';
		if (goes_on)
			piece.length -= piece.length > 0;
		else if (quote)
			piece = span_between(piece.data, quote);
		if (unescape_to_spool(&piece, false, &trace->spool, err) < 0)
			return error_result(err);
	}
	if (goes_on || line.unterminated)
		trace_note_truncation(trace);
	if (spool_extent(&trace->spool, start, &text, err) < 0)
		return error_result(err);
	return text_open_embedded(trace, text, err);
}

static bool is_backslash(char c)
{
	return c == '\\';
}

/* Writers hide a `</script` or `<!--` in the text by putting a backslash after its bracket. */
static bool has_added_backslash(struct span text)
{
	return scan_literal(&text, "<") && scan_while(&text, is_backslash).length &&
	       (span_starts_with(text, "!--") ||
		(text.length >= 7 && g_ascii_strncasecmp(text.data, "/script", 7) == 0));
}

static int open_text(struct trace *trace, struct extent block, struct error *err)
{
	CLEANUP(reader_deinit) struct reader reader;
	const uint64_t start = trace->spool.size;

	reader_init(&reader, block);
	while (reader_fill(&reader, KIB), reader.rest.length) {
		const struct span rest = reader.rest;
		const char *bracket = memchr(rest.data + 1, '<', rest.length - 1);
		struct span piece = span_between(rest.data, bracket ?: span_end(rest));

		scan_bytes(&reader.rest, piece.length);
		if (has_added_backslash(piece)) {
			scan_bytes(&piece, 2);
			if (spool_write(&trace->spool, "<", 1, err) < 0)
				return error_result(err);
		}
		if (spool_write(&trace->spool, piece.data, piece.length, err) < 0)
			return error_result(err);
	}
	if (reader_check(&reader, err) < 0 || spool_extent(&trace->spool, start, &block, err) < 0)
		return error_result(err);
	return text_open_embedded(trace, block, err);
}

/* systrace.py adds a trace of itself, on the clock of the machine that it ran on. */
static bool is_of_the_host(struct span head)
{
	const char *domain = span_find(head, "\"clock-domain\"");
	struct span rest = domain ? span_between(domain, span_end(head)) : span_of("");

	scan_until(&rest, ':');
	return span_starts_with(span_trim(rest), "\"SYSTRACE\"") ||
	       (span_find(head, "\"category\": \"python\"") && span_find(head, "\"issue_ts\""));
}

/* An element's text: ftrace text, JSON, a list of processes, or something of no use here. */
static int open_block(struct trace *trace, struct reader *reader, struct error *err)
{
	struct extent block = extent_from(reader->file, reader_offset(reader));
	const uint64_t start = reader_offset(reader);
	int (*open)(struct trace *, struct extent, struct error *) = NULL;
	struct span head;

	reader_fill(reader, INPUT_HEAD_SIZE);
	head = (struct span){ reader->rest.data, MIN(reader->rest.length, INPUT_HEAD_SIZE) };
	head = span_trim(span_between(head.data, span_find(head, "</script>") ?: span_end(head)));
	if (chrome_format.recognises(head))
		open = is_of_the_host(head) ? NULL : chrome_format.open;
	else if (span_starts_with(head, "PROCESS DUMP"))
		open = process_dump_read;
	else if (memchr(head.data, '\0', head.length) ||
		 (text_format.recognises(head) && !span_find(head, "\nCGROUP DUMP")))
		open = open_text;
	if (!reader_find(reader, "</script>"))
		trace_note_truncation(trace);
	block.size = reader_offset(reader) - start;
	return open ? open(trace, block, err) : 0;
}

/* Zeros, or an event outside any block, show that a block's opening was destroyed. */
static void note_stray_line(struct trace *trace, struct span rest)
{
	struct span line = scan_until(&rest, '\n');
	const guint warnings = trace->warnings->len;
	struct text_line event;

	if (memchr(line.data, '\0', line.length) ||
	    (trace->cursors->len && text_line_parse(line, &event)))
		trace_warn(trace, "the page is damaged outside the blocks that were read");
	if (trace->warnings->len > warnings)
		trace_add_unplaced_gap(trace, 0, GAP_DAMAGE);
}

/* The viewer's code mentions both openings, but never at the start of a line. */
static int open_line(struct trace *trace, struct reader *reader, bool *is_unfinished,
		     struct error *err)
{
	scan_blanks(&reader->rest);
	reader_fill(reader, KIB);
	if (span_starts_with(reader->rest, "<!-- BEGIN TRACE -->"))
		*is_unfinished = true;
	if (span_starts_with(reader->rest, "<!-- END TRACE -->"))
		*is_unfinished = false;
	if (scan_literal(&reader->rest, "var linuxPerfData = \""))
		return open_string(trace, reader, err);
	if (!scan_literal(&reader->rest, "<script class=\"trace-data\"")) {
		note_stray_line(trace, reader->rest);
		return 0;
	}
	scan_until(&reader->rest, '>');
	return open_block(trace, reader, err);
}

static int html_open(struct trace *trace, struct extent file, struct error *err)
{
	CLEANUP(reader_deinit) struct reader reader;
	bool is_unfinished = false;

	reader_init(&reader, file);
	trace_describe(trace, TRACE_TEXT, "systrace HTML");
	while (reader_find(&reader, "\n")) {
		reader_fill(&reader, KIB);
		if (open_line(trace, &reader, &is_unfinished, err) < 0)
			return error_result(err);
		if (trace->cursors->len > MAX_BLOCKS)
			return error_set(err, EINVAL, "the page holds more than %d traces",
					 MAX_BLOCKS);
	}
	if (is_unfinished)
		trace_note_truncation(trace);
	if (reader_check(&reader, err) < 0)
		return error_result(err);
	if (trace->cursors->len == 0)
		return error_set(
			err, EINVAL,
			"the page holds no trace text; ringtap's own pages hold it only when "
			"written with --with-text");
	return 0;
}

static bool is_html(struct span text)
{
	static const char *const starts[] = { "<!doctype", "<html", "<head", "<script", "<!--" };

	scan_blanks(&text);
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text.length >= strlen(starts[i]) &&
		    g_ascii_strncasecmp(text.data, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

const struct input_format html_format = { "systrace HTML", is_html, html_open };
