#include "analysis/read/bytes/reader.h"

#include <errno.h>
#include <glib.h>

#include "analysis/read/bytes/bounds.h"
#include "common/util/scan.h"

enum {
	BUFFER_SIZE = 2 * LIMIT_LINE
};

void reader_init(struct reader *reader, struct extent file)
{
	*reader = (struct reader){ .file = file, .buffer = g_malloc(BUFFER_SIZE) };
	reader_seek(reader, 0);
}

void reader_deinit(struct reader *reader)
{
	g_free(TAKE(reader->buffer));
}

void reader_seek(struct reader *reader, uint64_t offset)
{
	reader->read_to = offset;
	reader->rest = (struct span){ reader->buffer, 0 };
}

bool reader_fill(struct reader *reader, size_t size)
{
	ssize_t got;

	if (reader->rest.length >= size || reader->read_to >= reader->file.size)
		return reader->rest.length >= size;
	reader->rest.data = memmove(reader->buffer, reader->rest.data, reader->rest.length);
	got = extent_read(&reader->file, reader->read_to, reader->buffer + reader->rest.length,
			  BUFFER_SIZE - reader->rest.length);
	if (got < 0)
		reader->failure = errno;
	reader->rest.length += MAX(got, 0);
	reader->read_to += MAX(got, 0);
	return reader->rest.length >= size;
}

bool reader_find(struct reader *reader, const char *text)
{
	while (reader_fill(reader, strlen(text))) {
		const char *found = span_find(reader->rest, text);

		scan_bytes(&reader->rest, found ? (size_t)(found - reader->rest.data)
						: reader->rest.length - strlen(text) + 1);
		if (found)
			return true;
	}
	scan_bytes(&reader->rest, reader->rest.length);
	return false;
}

int reader_check(const struct reader *reader, struct error *err)
{
	if (reader->failure)
		return error_set(err, reader->failure, "reading: %s", strerror(reader->failure));
	return 0;
}

bool reader_line(struct reader *reader, struct line *line)
{
	const char *end;

	reader_fill(reader, LIMIT_LINE);
	if (!reader->rest.length)
		return false;
	*line = (struct line){ span_of(""), .offset = reader_offset(reader) };
	end = memchr(reader->rest.data, '\n', MIN(reader->rest.length, LIMIT_LINE));
	if (!end && reader->rest.length >= LIMIT_LINE) {
		line->too_long = true;
		reader_find(reader, "\n");
		scan_literal(&reader->rest, "\n");
		return true;
	}
	line->unterminated = !end;
	line->text = scan_bytes(&reader->rest,
				end ? (size_t)(end - reader->rest.data) : reader->rest.length);
	scan_literal(&reader->rest, "\n");
	while (line->text.length && span_end(line->text)[-1] == '\r')
		line->text.length--;
	return true;
}

static bool scan_hex_digits(struct span *text, size_t count, uint64_t *value)
{
	struct span digits = { text->data, MIN(count, text->length) };

	return digits.length == count && scan_number(&digits, 16, value) && !digits.length &&
	       scan_bytes(text, count).length;
}

/* After the backslash. Returns the number of bytes that it put in `out`. */
static size_t undo_escape(struct span *text, char out[6])
{
	static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
	const char letter = text->length ? *scan_bytes(text, 1).data : '\\';
	const char *named = memchr(letters, letter, sizeof(letters) - 1);
	uint64_t code, low;

	if (letter != 'u' || !scan_hex_digits(text, 4, &code)) {
		out[0] = named ? controls[named - letters] : letter;
		return 1;
	}
	if (code >> 10 == 0xd800 >> 10 && scan_literal(text, "\\u") &&
	    scan_hex_digits(text, 4, &low))
		code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
	return g_unichar_to_utf8(g_unichar_validate(code) ? code : 0xfffd, out);
}

int unescape_to_spool(struct span *text, bool to_quote, struct spool *spool, struct error *err)
{
	const size_t longest_escape = strlen("\\ud83d\\ude00");

	while (text->length) {
		const char *backslash = memchr(text->data, '\\', text->length);
		struct span plain = span_between(text->data, backslash ?: span_end(*text));
		const char *quote = to_quote ? memchr(plain.data, '"', plain.length) : NULL;
		char bytes[6];

		plain = scan_bytes(text, quote ? (size_t)(quote - plain.data) : plain.length);
		if (spool_write(spool, plain.data, plain.length, err) < 0)
			return error_result(err);
		if (quote || !backslash ||
		    (to_quote && plain.length && text->length < longest_escape))
			break;
		scan_bytes(text, 1);
		if (spool_write(spool, bytes, undo_escape(text, bytes), err) < 0)
			return error_result(err);
		if (to_quote && text->length < longest_escape)
			break;
	}
	return 0;
}
