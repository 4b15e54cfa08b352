#include "client/protocol/message.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <zstd.h>

#define SHELL_PREFIX "shell "

enum {
	MAGIC_SIZE = sizeof(HELLO_MAGIC) - 1,
	MAX_HELLO = 512,
};

int message_decoder_feed(struct message_decoder *decoder, const void *data, size_t size,
			 struct error *err)
{
	size_t held = decoder->end - decoder->start;

	if (size == 0)
		return 0;
	if (decoder->start > 0)
		memmove(decoder->buffer, decoder->buffer + decoder->start, held);
	decoder->start = 0;
	decoder->end = held;
	if (held + size > decoder->capacity) {
		size_t capacity = MAX(held + size, 2 * decoder->capacity);
		uint8_t *larger = realloc(decoder->buffer, capacity);

		if (!larger)
			return error_errno(err, "receiving a message");
		decoder->buffer = larger;
		decoder->capacity = capacity;
	}
	memcpy(decoder->buffer + held, data, size);
	decoder->end += size;
	return 0;
}

static int check_hello(const uint8_t *text, size_t size, struct error *err)
{
	char line[MAX_HELLO + 1] = "", *version;

	memcpy(line, text, size);

	unsigned long protocol = strtoul(line, &version, 10);

	if (protocol != LINK_PROTOCOL)
		return error_set(err, EPROTO,
				 "the other side has ringtap%s with protocol %lu, and this is "
				 "ringtap %s with protocol %d; upgrade the older one",
				 version, protocol, RINGTAP_VERSION, LINK_PROTOCOL);
	return 0;
}

/* Returns 1 with a shell's line. */
static int skip_to_hello(struct message_decoder *decoder, struct message *message,
			 struct error *err)
{
	const uint8_t *at = decoder->buffer + decoder->start;
	size_t held = decoder->end - decoder->start;
	const uint8_t *magic = memmem(at, held, HELLO_MAGIC, MAGIC_SIZE);
	size_t banner = magic ? (size_t)(magic - at) : held - MIN(held, MAGIC_SIZE - 1);

	decoder->start += banner;
	decoder->banner_size += banner;
	if (decoder->banner_size > MAX_BANNER)
		return error_set(err, EPROTO,
				 "the other side printed over 1 MiB without starting ringtap");
	if (!magic)
		return 0;

	const uint8_t *text = magic + MAGIC_SIZE;
	size_t size = MIN(held - banner - MAGIC_SIZE, MAX_HELLO);
	const uint8_t *newline = memchr(text, '\n', size);

	if (!newline)
		return size < MAX_HELLO ? 0 : error_set(err, EPROTO, "the greeting is garbled");
	if (newline[-1] == '\r')
		return error_set(err, EPROTO,
				 "ssh gave the other side a terminal, which garbles data; "
				 "remove -t or RequestTTY");
	size = newline - text;
	decoder->start = newline + 1 - decoder->buffer;
	if (size >= strlen(SHELL_PREFIX) && memcmp(text, SHELL_PREFIX, strlen(SHELL_PREFIX)) == 0) {
		*message = (struct message){ MESSAGE_SHELL, 0, text + strlen(SHELL_PREFIX),
					     size - strlen(SHELL_PREFIX) };
		return 1;
	}
	if (check_hello(text, size, err) < 0)
		return error_result(err);
	decoder->awaits_hello = false;
	return 0;
}

static int unpack(struct message_decoder *decoder, struct message *message, struct error *err)
{
	/* The values that mean "unknown" and "error" are above the limit too. */
	unsigned long long size = ZSTD_getFrameContentSize(message->data, message->size);

	if (size > MESSAGE_MAX_PAYLOAD)
		return error_set(err, EPROTO, "a compressed message is garbled or too large");

	uint8_t *unpacked = realloc(decoder->unpacked, size + 1);

	if (!unpacked)
		return error_errno(err, "receiving a message");
	decoder->unpacked = unpacked;
	if (ZSTD_decompress(unpacked, size, message->data, message->size) != size)
		return error_set(err, EPROTO, "a compressed message is garbled");
	message->data = unpacked;
	message->size = size;
	return 0;
}

int message_decoder_next(struct message_decoder *decoder, struct message *message,
			 struct error *err)
{
	const int found =
		decoder->awaits_hello && decoder->buffer ? skip_to_hello(decoder, message, err) : 0;
	uint32_t size;

	if (found != 0)
		return found;
	if (decoder->awaits_hello || decoder->end - decoder->start < MESSAGE_HEADER_SIZE)
		return 0;

	const uint8_t *header = decoder->buffer + decoder->start;

	memcpy(&size, header + 4, sizeof(size));
	size = le32toh(size);
	if (header[1] > MESSAGE_COMPRESSED || header[2] >= PROCESS_SLOTS || header[3] != 0 ||
	    size > MESSAGE_MAX_PAYLOAD)
		return error_set(err, EPROTO,
				 "a message is garbled; does something else write to the "
				 "connection's standard output?");
	if (decoder->end - decoder->start < MESSAGE_HEADER_SIZE + size)
		return 0;
	decoder->start += MESSAGE_HEADER_SIZE + size;
	*message = (struct message){ header[0], header[2], header + MESSAGE_HEADER_SIZE, size };
	if (header[1] == MESSAGE_COMPRESSED && unpack(decoder, message, err) < 0)
		return error_result(err);
	return 1;
}

void message_decoder_deinit(struct message_decoder *decoder)
{
	free(decoder->buffer);
	free(decoder->unpacked);
	*decoder = (struct message_decoder){ 0 };
}
