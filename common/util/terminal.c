#include "common/util/terminal.h"

#include <fcntl.h>
#include <string.h>

#include "common/util/macros.h"
#include "common/util/utf8.h"

enum {
	MAX_CHARACTER = 4,
	BATCH_SIZE = 4096,
};

size_t terminal_plain_length(const char *text, size_t size)
{
	const unsigned char *bytes = (const unsigned char *)text;
	const size_t length = utf8_character_length(text, size);
	const bool is_c1 = length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0;

	return bytes[0] < ' ' || bytes[0] == 0x7f || is_c1 ? 0 : length;
}

/* Prints the characters that begin before `stop`. Returns where the last of them ends. */
static const char *print_until(FILE *out, const char *text, const char *stop, const char *end)
{
	const char *unwritten = text;

	while (text < stop) {
		const size_t plain = *text == '\n' || *text == '\t'
					     ? 1
					     : terminal_plain_length(text, end - text);
		size_t length;

		text += plain;
		if (plain)
			continue;
		fwrite(unwritten, 1, text - unwritten, out);
		length = utf8_character_length(text, end - text);
		if (length && (unsigned char)*text >= 0x7f)
			fprintf(out, "\\u%04x", (unsigned char)text[length - 1]);
		else
			fprintf(out, "\\x%02x", (unsigned char)*text);
		unwritten = text += MAX(length, 1);
	}
	fwrite(unwritten, 1, text - unwritten, out);
	return text;
}

void terminal_print(FILE *out, const char *text)
{
	const char *end = text + strlen(text);

	print_until(out, text, end, end);
}

struct stream {
	FILE *out;
	size_t count;
	char pending[BATCH_SIZE];
};

/* Keeps back what may be the beginning of a character whose rest is in the next write. */
static void print_pending(struct stream *stream, bool is_last)
{
	const char *text = stream->pending, *end = text + stream->count, *stop = end;

	while (!is_last && stop > text && end - stop < MAX_CHARACTER - 1 && stop[-1] & 0x80)
		stop--;
	text = print_until(stream->out, text, stop, end);
	stream->count = end - text;
	memmove(stream->pending, text, stream->count);
}

static ssize_t stream_write(void *cookie, const char *data, size_t size)
{
	struct stream *stream = cookie;

	for (size_t done = 0; done < size;) {
		const size_t part = MIN(size - done, BATCH_SIZE - stream->count);

		memcpy(stream->pending + stream->count, data + done, part);
		stream->count += part;
		done += part;
		print_pending(stream, false);
	}
	return fflush(stream->out) == 0 && !ferror(stream->out) ? (ssize_t)size : 0;
}

static int stream_close(void *cookie)
{
	CLEANUP(freep) struct stream *stream = cookie;

	print_pending(stream, true);
	return fclose(stream->out);
}

FILE *terminal_stream_open(int fd)
{
	const cookie_io_functions_t calls = { .write = stream_write, .close = stream_close };
	CLEANUP(closep) int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	CLEANUP(freep) struct stream *stream = calloc(1, sizeof(*stream));
	FILE *filtered;

	if (!stream || !(stream->out = fdopen(copy, "w")))
		return NULL;
	copy = -1;
	filtered = fopencookie(stream, "w", calls);
	if (!filtered) {
		fclose(stream->out);
		return NULL;
	}
	stream = NULL;
	setvbuf(filtered, NULL, _IONBF, 0);
	return filtered;
}
