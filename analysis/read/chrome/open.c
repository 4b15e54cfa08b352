/*
 * The outer layer of Chrome JSON. It is cut into events here, and each is parsed alone: so one bad
 * event spoils no other, and systemTraceEvents, one string of any length, is never held in memory.
 */
#include <errno.h>

#include "analysis/read/bytes/reader.h"
#include "analysis/read/chrome/chrome.h"
#include "analysis/read/chrome/events.h"
#include "analysis/read/text/text.h"
#include "common/util/scan.h"

struct document {
	struct trace *trace;
	struct reader reader;
	struct chrome_events *events;
	GString *value;
	bool has_text, truncated; /* or damaged outside any one event */
};

/* The next character that is not blank or a separator, or 0 at the end. */
static char peek(struct document *document)
{
	struct reader *reader = &document->reader;

	while (reader_fill(reader, 1)) {
		const char c = reader->rest.data[0];

		document->truncated |= !c;
		if (c && !is_blank(c) && c != ',' && c != ':')
			return c;
		scan_bytes(&reader->rest, 1);
	}
	return '\0';
}

struct nesting {
	int depth;
	bool quoted, escaped, started, done;
};

/* Returns how much of `text` belongs to the value. */
static size_t follow_value(struct nesting *state, struct span text)
{
	size_t i = 0;

	for (; i < text.length && !state->done && state->depth <= LIMIT_JSON_DEPTH; i++) {
		const char c = text.data[i];

		if (state->quoted) {
			state->quoted = c != '"' || state->escaped;
			state->escaped = c == '\\' && !state->escaped;
			state->done = !state->quoted && !state->depth;
		} else if (!state->depth && state->started && (c == ',' || c == ']' || c == '}')) {
			state->done = true;
			break;
		} else if (c == ']' || c == '}') {
			state->done = --state->depth <= 0;
		} else {
			state->quoted = c == '"';
			state->depth += c == '[' || c == '{';
		}
		state->started = true;
	}
	return i;
}

/* Takes one value. Its text is left in document->value, unless it is longer than `most`. */
static int take_value(struct document *document, size_t most, struct error *err)
{
	struct reader *reader = &document->reader;
	struct nesting state = { 0 };
	uint64_t length = 0;

	g_string_truncate(document->value, 0);
	while (!state.done && reader_fill(reader, 1)) {
		const struct span piece =
			scan_bytes(&reader->rest, follow_value(&state, reader->rest));

		if (state.depth > LIMIT_JSON_DEPTH)
			return error_set(err, EINVAL, "its JSON is nested more than %d deep",
					 LIMIT_JSON_DEPTH);
		length += piece.length;
		if (length <= most)
			g_string_append_len(document->value, piece.data, piece.length);
	}
	if (length > most || !state.done)
		g_string_truncate(document->value, 0);
	document->truncated |= !state.done;
	return 0;
}

static struct span value_of(const struct document *document)
{
	return (struct span){ document->value->str, document->value->len };
}

static void begin_collection(struct document *document)
{
	document->events = document->events ?: chrome_events_new(document->trace);
	scan_bytes(&document->reader.rest, 1);
}

/* The format lets the closing bracket be missing. */
static int read_array(struct document *document, void (*add)(struct chrome_events *, struct span),
		      struct error *err)
{
	begin_collection(document);
	while (peek(document) && !scan_literal(&document->reader.rest, "]")) {
		if (take_value(document, LIMIT_JSON_EVENT, err) < 0)
			return error_result(err);
		add(document->events, value_of(document));
	}
	return 0;
}

static int read_events(struct document *document, struct error *err)
{
	return read_array(document, chrome_events_add, err);
}

static int read_stack_frames(struct document *document, struct error *err)
{
	begin_collection(document);
	while (peek(document) == '"') {
		if (take_value(document, KIB, err) < 0)
			return error_result(err);

		g_autofree char *id = g_strdup(document->value->str + (document->value->len > 0));

		peek(document);
		if (take_value(document, LIMIT_JSON_EVENT, err) < 0)
			return error_result(err);
		chrome_events_add_frame(document->events, (struct span){ id, strcspn(id, "\"") },
					value_of(document));
	}
	document->truncated |= !scan_literal(&document->reader.rest, "}");
	return 0;
}

/* Takes a string of any length, and hands it to `open`. */
static int read_text(struct document *document,
		     int (*open)(struct trace *, struct extent, struct error *), struct error *err)
{
	struct reader *reader = &document->reader;
	struct spool *spool = &document->trace->spool;
	const uint64_t start = spool->size;
	struct extent text;

	scan_bytes(&reader->rest, 1);
	while (reader_fill(reader, KIB), reader->rest.length && !scan_literal(&reader->rest, "\""))
		if (unescape_to_spool(&reader->rest, true, spool, err) < 0)
			return error_result(err);
	if (spool_extent(spool, start, &text, err) < 0)
		return error_result(err);
	return open(document->trace, text, err);
}

static int read_members(struct document *document, struct error *err)
{
	scan_bytes(&document->reader.rest, 1);
	while (peek(document) == '"') {
		int result = take_value(document, KIB, err);
		const char *key = document->value->str, first = peek(document);

		if (result < 0)
			return result;
		if (strcmp(key, "\"traceEvents\"") == 0 && first == '[')
			result = read_events(document, err);
		else if (strcmp(key, "\"samples\"") == 0 && first == '[')
			result = read_array(document, chrome_events_add_sample, err);
		else if (strcmp(key, "\"stackFrames\"") == 0 && first == '{')
			result = read_stack_frames(document, err);
		else if (strcmp(key, "\"systemTraceEvents\"") == 0 && first == '"' &&
			 !TAKE_VALUE(document->has_text, true))
			result = read_text(document, text_open_embedded, err);
		else if (strcmp(key, "\"androidProcessDump\"") == 0 && first == '"')
			result = read_text(document, process_dump_read, err);
		else
			result = take_value(document, 0, err);
		if (result < 0)
			return result;
	}
	document->truncated |= !peek(document) || !scan_literal(&document->reader.rest, "}");
	return 0;
}

static void document_deinit(struct document *document)
{
	reader_deinit(&document->reader);
	chrome_events_free(document->events);
	g_string_free(document->value, TRUE);
}

static int chrome_open(struct trace *trace, struct extent file, struct error *err)
{
	CLEANUP(document_deinit) struct document document = { trace, .value = g_string_new("") };
	const bool is_whole_file = !*trace->info.description;
	char first;

	reader_init(&document.reader, file);
	trace_describe(trace, TRACE_JSON, "Chrome JSON");
	first = peek(&document);
	if ((first && (first == '[' ? read_events : read_members)(&document, err) < 0) ||
	    reader_check(&document.reader, err) < 0)
		return error_result(err);
	if (!document.events && !document.has_text && is_whole_file)
		return error_set(err, EINVAL,
				 "it is JSON, but has neither traceEvents nor systemTraceEvents");
	/* Damage may have closed it early. */
	if (peek(&document) || document.truncated) {
		trace_warn(trace,
			   "its JSON is truncated or damaged; the events before that were read");
		trace_add_unplaced_gap(trace, 0, GAP_DAMAGE);
	}
	return document.events ? chrome_events_finish(document.events, err) : 0;
}

static bool is_chrome_json(struct span text)
{
	scan_blanks(&text);
	if (scan_literal(&text, "{"))
		return scan_blanks(&text), span_starts_with(text, "\"") &&
						   !span_find(text, "\"linux-perf-json-version\"");
	return scan_literal(&text, "[") &&
	       (scan_blanks(&text), span_starts_with(text, "{") || span_starts_with(text, "]"));
}

const struct input_format chrome_format = { "Chrome JSON", is_chrome_json, chrome_open };
