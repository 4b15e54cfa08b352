#include "daemon/store/stream.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "daemon/util/files.h"
#include "daemon/util/log.h"

struct file_header {
	uint64_t checksum;
	uint64_t head, horizon;
	struct chunk_totals evicted, base;
};

static uint64_t header_checksum(const struct file_header *header)
{
	return XXH3_64bits(&header->head, sizeof(*header) - sizeof(header->checksum));
}

static int write_header(const struct stream *stream, struct error *err)
{
	struct file_header header = { 0, stream->view.head, stream->horizon, stream->view.evicted,
				      stream->base };

	header.checksum = header_checksum(&header);
	if (pwrite_all(stream->view.fd, &header, sizeof(header), 0) < 0)
		return error_errno(err, "writing to the store");
	return 0;
}

void stream_init(struct stream *stream, enum buffer_id buffer, uint32_t cpu)
{
	*stream = (struct stream){ .view.fd = -1 };
	stream->view.head = stream->view.tail = sizeof(struct file_header);
	snprintf(stream->name, sizeof(stream->name), "%s.%u", buffer_name(buffer), cpu);
}

static int create_file(struct stream *stream, int dir, struct error *err)
{
	stream->view.fd = openat(dir, stream->name, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (stream->view.fd < 0)
		return error_errno(err, "writing to the store");
	if (write_header(stream, err) < 0) {
		closep(&stream->view.fd);
		return error_result(err);
	}
	stream->exists = true;
	return 0;
}

static void advance_tail(struct stream *stream, const struct chunk *chunk)
{
	if (stream_held_bytes(stream) == 0)
		stream->head_last_ts = chunk->last_ts;
	stream->view.tail += chunk_size(chunk);
	stream->view.last_size = chunk_size(chunk);
	stream->view.total = chunk_totals_after(chunk);
	stream->last_ts = chunk->last_ts;
}

static int load_chunks(struct stream *stream, uint64_t file_size, struct chunk_reader *reader,
		       struct error *err)
{
	struct stream_view *view = &stream->view;
	struct chunk chunk;

	while (view->tail < file_size) {
		int result = chunk_read_header(view->fd, view->tail, &chunk, err);

		if (result == 0 && stream_held_bytes(stream) &&
		    chunk.previous_size != view->last_size)
			result = -EBADMSG;
		/* Other chunks are checked when they are fetched. */
		if (result == 0 && view->tail + chunk_size(&chunk) >= file_size) {
			result = chunk_reader_load(reader, view->fd, view->tail, &chunk, err);
			if (result < 0)
				view->pending_lost = chunk.events + chunk.lost;
		}
		if (result == -EBADMSG) {
			log_warning("dropping a torn chunk from the end of %s", stream->name);
			stream_truncate(stream);
			return 0;
		}
		if (result < 0)
			return result;
		advance_tail(stream, &chunk);
	}
	return 0;
}

int stream_load(struct stream *stream, int dir, struct chunk_reader *reader, struct error *err)
{
	struct stream_view *view = &stream->view;
	struct file_header header;
	struct stat status;

	view->fd = openat(dir, stream->name, O_RDWR | O_CLOEXEC);
	if (view->fd < 0 && errno == ENOENT)
		return 0;
	if (view->fd < 0 || fstat(view->fd, &status) < 0)
		return error_errno(err, "opening %s", stream->name);
	if (status.st_size < (off_t)sizeof(header)) {
		closep(&view->fd);
		return 0;
	}
	if (pread_all(view->fd, &header, sizeof(header), 0) < 0 ||
	    header.checksum != header_checksum(&header) || header.head < sizeof(header))
		return error_set(err, EBADMSG, "the header of %s is damaged", stream->name);
	stream->exists = true;
	view->head = view->tail = header.head;
	view->evicted = view->total = header.evicted;
	stream->horizon = stream->last_ts = header.horizon;
	stream->base = header.base;
	return load_chunks(stream, status.st_size, reader, err);
}

int stream_append(struct stream *stream, int dir, struct chunk *chunk, const uint64_t *mentions,
		  const uint8_t *body, struct error *err)
{
	if (!stream->exists && create_file(stream, dir, err) < 0)
		return error_result(err);
	chunk->before = stream->view.total;
	chunk->previous_size = stream->view.last_size;
	if (chunk_write(stream->view.fd, stream->view.tail, chunk, mentions, body) < 0) {
		error_format_errno(err, "writing to the store");
		stream_truncate(stream);
		return error_result(err);
	}
	advance_tail(stream, chunk);
	return 0;
}

int stream_evict(struct stream *stream, struct error *err)
{
	struct stream after = *stream;
	struct chunk chunk;

	if (chunk_read_header(after.view.fd, after.view.head, &chunk, err) < 0)
		return error_result(err);
	after.view.head += chunk_size(&chunk);
	after.view.evicted = chunk_totals_after(&chunk);
	after.horizon = chunk.last_ts;
	if (stream_held_bytes(&after)) {
		if (chunk_read_header(after.view.fd, after.view.head, &chunk, err) < 0)
			return error_result(err);
		after.head_last_ts = chunk.last_ts;
	}
	if (write_header(&after, err) < 0)
		return error_result(err);
	*stream = after;
	return 0;
}

void stream_punch(const struct stream *stream, uint64_t from, uint64_t to)
{
	from = MAX(from, sizeof(struct file_header));
	if (from < to && fallocate(stream->view.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				   from, to - from) < 0)
		log_warning("freeing evicted space in %s: %m", stream->name);
}

void stream_drop_last(struct stream *stream, const struct chunk *last)
{
	stream->view.tail -= chunk_size(last);
	stream->view.last_size = last->previous_size;
	stream->view.total = last->before;
	stream->view.pending_lost = last->leading_lost;
}

void stream_truncate(const struct stream *stream)
{
	if (ftruncate(stream->view.fd, stream->view.tail) < 0)
		log_warning("shortening %s: %m", stream->name);
}

int stream_rebase(struct stream *stream, struct error *err)
{
	stream->base = stream->view.total;
	return stream->exists ? write_header(stream, err) : 0;
}

int stream_copy(const struct stream_view *source, uint64_t from, uint64_t to, struct stream *copy,
		int dir, struct error *err)
{
	off_t offset = from;
	struct chunk chunk;

	if (from == to)
		return 0;
	if (chunk_read_header(source->fd, from, &chunk, err) < 0)
		return error_result(err);
	copy->view.evicted = chunk.before;
	if (create_file(copy, dir, err) < 0)
		return error_result(err);
	if (lseek(copy->view.fd, copy->view.tail, SEEK_SET) < 0)
		return error_errno(err, "copying %s", copy->name);
	while ((uint64_t)offset < to)
		if (sendfile(copy->view.fd, source->fd, &offset, MIN(to - offset, 1U << 30)) <= 0)
			return error_errno(err, "copying %s", copy->name);
	while (copy->view.tail < copy->view.head + (to - from)) {
		if (chunk_read_header(copy->view.fd, copy->view.tail, &chunk, err) < 0)
			return error_result(err);
		advance_tail(copy, &chunk);
	}
	return 0;
}
