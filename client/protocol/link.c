#include "client/protocol/link.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <string.h>

enum {
	MIN_COMPRESSED = 512,
	READ_SIZE = 64 << 10,
};

int link_enable_compression(struct link *link, struct error *err)
{
	link->compressor = ZSTD_createCCtx();
	if (!link->compressor)
		return error_set(err, ENOMEM, "out of memory");
	ZSTD_CCtx_setParameter(link->compressor, ZSTD_c_checksumFlag, 1);
	return 0;
}

void link_deinit(struct link *link)
{
	pulse_stop(TAKE(link->pulse));
	ZSTD_freeCCtx(TAKE(link->compressor));
	message_decoder_deinit(&link->decoder);
}

static int closed(struct error *err)
{
	return error_set(err, ECONNRESET, "the connection closed");
}

int link_silence_fd(const struct link *link)
{
	return link->pulse ? link->pulse->silence : -1;
}

static bool await(const struct link *link, int fd, short event)
{
	struct pollfd fds[] = { { fd, event, 0 }, { link_silence_fd(link), POLLIN, 0 } };

	return TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) > 0 && !fds[1].revents;
}

int link_write(struct link *link, const void *data, size_t size, struct error *err)
{
	size_t done = 0;

	if (link->pulse)
		pthread_mutex_lock(&link->pulse->sending);
	while (done < size && await(link, link->out, POLLOUT)) {
		const ssize_t written = write(link->out, (const char *)data + done, size - done);

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			break;
		done += MAX(written, 0);
	}
	if (link->pulse)
		pthread_mutex_unlock(&link->pulse->sending);
	return done < size ? closed(err) : 0;
}

int link_send(struct link *link, const struct message *message, struct error *err)
{
	if (message->size > MESSAGE_MAX_PAYLOAD)
		return error_set(err, EMSGSIZE, "a message is over the limit of 16 MiB");

	CLEANUP(freep) uint8_t *packet = calloc(1, MESSAGE_HEADER_SIZE + message->size);
	size_t size = message->size;

	if (!packet)
		return error_errno(err, "sending a message");
	packet[0] = message->type;
	packet[2] = message->slot;
	if (link->compressor && size >= MIN_COMPRESSED) {
		/* Fails when the result would be no smaller. */
		size_t packed = ZSTD_compress2(link->compressor, packet + MESSAGE_HEADER_SIZE, size,
					       message->data, size);

		if (!ZSTD_isError(packed)) {
			packet[1] = MESSAGE_COMPRESSED;
			size = packed;
		}
	}
	if (packet[1] != MESSAGE_COMPRESSED && size > 0)
		memcpy(packet + MESSAGE_HEADER_SIZE, message->data, size);
	memcpy(packet + 4, &(uint32_t){ htole32(size) }, sizeof(uint32_t));
	return link_write(link, packet, MESSAGE_HEADER_SIZE + size, err);
}

int link_send_json(struct link *link, enum message_type type, uint8_t slot, json_object *value,
		   struct error *err)
{
	struct message message = { .type = type, .slot = slot };

	message.data =
		json_object_to_json_string_length(value, JSON_C_TO_STRING_PLAIN, &message.size);
	return message.data ? link_send(link, &message, err)
			    : error_set(err, ENOMEM, "out of memory");
}

int link_read(struct link *link, struct error *err)
{
	uint8_t data[READ_SIZE];
	const ssize_t size = await(link, link->in, POLLIN) ? read(link->in, data, sizeof(data)) : 0;

	if (size <= 0)
		return closed(err);
	if (link->pulse)
		link->pulse->bytes_read += size;
	return message_decoder_feed(&link->decoder, data, size, err);
}

json_object *message_json(const struct message *message, json_type type)
{
	CLEANUP(freep) char *text = strndup(message->data, message->size);
	json_object *value = text ? json_tokener_parse(text) : NULL;

	if (json_object_is_type(value, type))
		return value;
	json_object_put(value);
	return NULL;
}
