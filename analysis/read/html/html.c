/* Both generations of systrace's page. */
#include <errno.h>

#include "analysis/read/bytes/reader.h"
#include "analysis/read/cursor.h"
#include "analysis/read/unpack/unpack.h"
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
		trace_warn(trace, "it is truncated; the events that it still holds were read");
	if (spool_extent(&trace->spool, start, &text, err) < 0)
		return error_result(err);
	return text_open(trace, text, err);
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
	return text_open(trace, block, err);
}

/* An element's text: ftrace text, JSON, or something else, such as a list of processes. */
static int open_block(struct trace *trace, struct reader *reader, struct error *err)
{
	struct extent block = extent_from(reader->file, reader_offset(reader));
	const uint64_t start = reader_offset(reader);
	struct span head;
	bool is_json, is_wanted;

	reader_fill(reader, INPUT_HEAD_SIZE);
	head = (struct span){ reader->rest.data, MIN(reader->rest.length, INPUT_HEAD_SIZE) };
	head = span_trim(span_between(head.data, span_find(head, "</script>") ?: span_end(head)));
	is_json = span_starts_with(head, "{") || span_starts_with(head, "[");
	is_wanted = input_is_recognised(head);
	if (!reader_find(reader, "</script>"))
		trace_warn(trace, "it is truncated; the events that it still holds were read");
	block.size = reader_offset(reader) - start;
	return is_wanted ? (is_json ? chrome_open : open_text)(trace, block, err) : 0;
}

/* The viewer's code mentions both openings, but never at the start of a line. */
static int open_line(struct trace *trace, struct reader *reader, struct error *err)
{
	scan_blanks(&reader->rest);
	reader_fill(reader, KIB);
	if (scan_literal(&reader->rest, "var linuxPerfData = \""))
		return open_string(trace, reader, err);
	if (!scan_literal(&reader->rest, "<script class=\"trace-data\""))
		return 0;
	scan_until(&reader->rest, '>');
	return open_block(trace, reader, err);
}

int html_open(struct trace *trace, struct extent file, struct error *err)
{
	CLEANUP(reader_deinit) struct reader reader;

	reader_init(&reader, file);
	trace_describe(trace, TRACE_TEXT, "systrace HTML");
	while (trace->cursors->len < MAX_BLOCKS && reader_find(&reader, "\n")) {
		reader_fill(&reader, KIB);
		if (open_line(trace, &reader, err) < 0)
			return error_result(err);
	}
	if (reader_check(&reader, err) < 0)
		return error_result(err);
	if (trace->cursors->len == 0)
		return error_set(
			err, EINVAL,
			"the page holds no trace text; ringtap's own pages hold it only when "
			"written with --with-text");
	return 0;
}
