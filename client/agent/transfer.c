#include "client/agent/transfer.h"

#include <errno.h>
#include <inttypes.h>

#include "client/symbols/namer.h"
#include "common/util/json.h"
#include "common/util/priority.h"

static int send_data(struct link *link, const void *data, size_t size, struct error *err)
{
	for (size_t at = 0; at < size; at += LINK_CHUNK_SIZE) {
		struct message message = { MESSAGE_DATA, 0, (const uint8_t *)data + at,
					   MIN(size - at, LINK_CHUNK_SIZE) };

		if (link_send(link, &message, err) < 0)
			return error_result(err);
	}
	return 0;
}

/* Whole chunks compress better than what one read of a pipe gives. */
static ssize_t read_chunk(int fd, uint8_t *chunk)
{
	ssize_t filled = 0, size = 1;

	for (; filled < LINK_CHUNK_SIZE && size > 0; filled += size)
		size = TEMP_FAILURE_RETRY(read(fd, chunk + filled, LINK_CHUNK_SIZE - filled));
	return size < 0 ? -1 : filled;
}

static int copy_trace(const struct transfer *transfer, struct link *link, struct namer *namer,
		      uint64_t *copied, struct error *err)
{
	CLEANUP(freep) uint8_t *chunk = malloc(LINK_CHUNK_SIZE);
	uint64_t total = 0;
	ssize_t size = -1;

	while (chunk && (size = read_chunk(transfer->fd, chunk)) > 0) {
		if (send_data(link, chunk, size, err) < 0)
			return error_result(err);
		if (!transfer->redacted)
			namer_feed(namer, chunk, size);
		total += size;
	}
	if (size < 0)
		return error_errno(err, "reading the trace from ringtapd");
	if (!transfer->compressed && total != transfer->size)
		return error_set(err, EIO,
				 "ringtapd cut the transfer short, at %" PRIu64 " of %" PRIu64
				 " bytes; its log gives the cause",
				 total, transfer->size);
	*copied = total;
	return 0;
}

int transfer_run(const struct transfer *transfer, struct link *link, struct error *err)
{
	CLEANUP(json_object_putp) json_object *warnings = json_object_new_array();
	CLEANUP(namer_freep) struct namer *namer = namer_new(transfer->compressed);
	const uint64_t limit = transfer->max_bytes ?: UINT64_MAX;
	const struct namer_result *names;
	uint64_t copied = 0;

	if (!namer)
		return error_set(err, ENOMEM, "out of memory");
	priority_lower();
	if (copy_trace(transfer, link, namer, &copied, err) < 0 ||
	    namer_finish(namer, limit - MIN(copied, limit), &names, err) < 0 ||
	    send_data(link, names->data, names->size, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < names->warning_count; i++)
		json_object_array_add(warnings, json_text(names->warnings[i]));
	return link_send_json(link, MESSAGE_END, 0, warnings, err);
}

int transfer_file(int fd, struct link *link, struct error *err)
{
	CLEANUP(freep) uint8_t *chunk = malloc(LINK_CHUNK_SIZE);
	ssize_t size = -1;

	while (chunk && (size = read_chunk(fd, chunk)) > 0)
		if (send_data(link, chunk, size, err) < 0)
			return error_result(err);
	if (size < 0)
		return error_errno(err, "reading the kept trace");
	return link_send(link, &(struct message){ MESSAGE_END, 0, "[]", 2 }, err);
}
