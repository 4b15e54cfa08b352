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
	struct file_header header = { 0, stream->view.head, stream->view.horizon,
				      stream->view.evicted, stream->base };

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
	struct stream_view *view = &stream->view;
	struct stream_span *damage =
		view->damage_count ? &view->damage[view->damage_count - 1] : NULL;

	if (stream_held_bytes(stream) == 0)
		stream->head_last_ts = chunk->last_ts;
	if (damage && damage->to == view->tail)
		damage->chunk.last_ts = chunk->first_ts;
	if (stream->head_last_ts == UINT64_MAX)
		stream->head_last_ts = chunk->first_ts;
	view->tail += chunk_size(chunk);
	view->last_size = chunk_size(chunk);
	view->total = chunk_totals_after(chunk);
	view->last_ts = chunk->last_ts;
	view->is_cut_short = false;
}

static int find_head_last_ts(struct stream *stream, struct error *err)
{
	struct stream_span first;

	if (stream_held_bytes(stream) == 0)
		return 0;
	if (stream_view_span_at(&stream->view, stream->view.head, &first, err) < 0)
		return error_result(err);
	stream->head_last_ts = first.chunk.last_ts;
	return 0;
}

int stream_survey(struct stream *stream, bool is_thorough, struct chunk_reader *reader,
		  struct error *err)
{
	return stream_view_survey(&stream->view, is_thorough, reader, err)
		       ?: find_head_last_ts(stream, err);
}

/* Begins at the first chunk if that is the one after `evicted`, and else before all damage. */
static int guess_head(struct stream_view *view, uint64_t evicted, struct error *err)
{
	uint64_t at = view->head;
	struct chunk chunk;
	const int found = chunk_find(view->fd, &at, view->tail, evicted, &chunk, err);

	if (found > 0 && (at == view->head || chunk_totals_count(chunk.before) == evicted)) {
		view->head = at;
		view->evicted = view->total = chunk.before;
	}
	return MIN(found, 0);
}

static int open_file(struct stream *stream, int dir, uint64_t evicted, struct error *err)
{
	struct stream_view *view = &stream->view;
	struct file_header header;
	struct stat status;

	view->evicted.events = view->total.events = evicted;
	view->fd = openat(dir, stream->name, O_RDWR | O_CLOEXEC);
	stream->has_lost_header = view->fd >= 0;
	if (view->fd < 0 && errno == ENOENT)
		return 0;
	if (view->fd < 0 || fstat(view->fd, &status) < 0)
		return error_errno(err, "opening %s", stream->name);
	if (status.st_size < (off_t)sizeof(header)) {
		closep(&view->fd);
		return 0;
	}
	stream->exists = true;
	view->tail = status.st_size;
	if (pread_all(view->fd, &header, sizeof(header), 0) < 0 ||
	    header.checksum != header_checksum(&header) || header.head < sizeof(header))
		return guess_head(view, evicted, err);
	stream->has_lost_header = false;
	view->head = header.head;
	view->tail = MAX(view->tail, view->head);
	view->evicted = view->total = header.evicted;
	view->horizon = header.horizon;
	stream->base = header.base;
	return 0;
}

int stream_load(struct stream *stream, int dir, const struct inventory *inventory, bool is_thorough,
		struct chunk_reader *reader, struct error *err)
{
	const struct inventory_entry listed = inventory_find(inventory, stream->name);

	if (open_file(stream, dir, listed.evicted, err) < 0 ||
	    stream_survey(stream, is_thorough, reader, err) < 0)
		return error_result(err);
	stream_view_expect(&stream->view, listed.size);
	return 0;
}

int stream_add_to_inventory(const struct stream *stream, struct inventory *inventory,
			    struct error *err)
{
	const struct stream_view *view = &stream->view;

	return inventory_add(inventory, stream->name,
			     chunk_totals_count(view->total) + view->pending_lost,
			     chunk_totals_count(view->evicted), err);
}

void stream_drop_torn_end(struct stream *stream)
{
	struct stream_view *view = &stream->view;
	struct stream_span last;
	struct chunk chunk;
	struct error err;

	if (!view->damage_count || (last = view->damage[view->damage_count - 1]).to != view->tail)
		return;
	if (last.to - last.from >= sizeof(chunk) &&
	    (chunk_read_header(view->fd, last.from, &chunk, &err) < 0 ||
	     last.from + chunk_size(&chunk) <= last.to))
		return;
	view->damage_count--;
	view->tail = last.from;
	view->last_size = last.chunk.previous_size;
	view->total = last.chunk.before;
	view->last_ts = last.chunk.first_ts;
	view->pending_lost += chunk_totals_count(last.after) - chunk_totals_count(view->total);
	stream_truncate(stream);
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
	struct stream_span first;

	if (stream_view_span_at(&stream->view, stream->view.head, &first, err) < 0)
		return error_result(err);
	after.view.head = first.to;
	after.view.evicted = first.after;
	after.view.horizon = MIN(first.chunk.last_ts, after.view.last_ts);
	if (find_head_last_ts(&after, err) < 0 || write_header(&after, err) < 0)
		return error_result(err);
	if (first.is_damaged)
		memmove(after.view.damage, after.view.damage + 1,
			--after.view.damage_count * sizeof(first));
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
	stream->base.lost += stream->view.pending_lost;
	return stream->exists ? write_header(stream, err) : 0;
}

int stream_copy(struct stream *copy, int dir, const struct stream_view *source,
		const struct stream_span *first, const struct stream_span *last, struct error *err)
{
	off_t offset = first->from;
	ssize_t sent = 1;

	copy->view.evicted = first->chunk.before;
	copy->view.horizon = first->is_damaged ? first->chunk.first_ts : 0;
	if (create_file(copy, dir, err) < 0)
		return error_result(err);
	if (lseek(copy->view.fd, copy->view.tail, SEEK_SET) < 0)
		return error_errno(err, "copying %s", copy->name);
	/* A source that has been cut short leaves damage in the copy, too. */
	while (sent > 0 && (uint64_t)offset < last->to)
		sent = sendfile(copy->view.fd, source->fd, &offset,
				MIN(last->to - offset, 1U << 30));
	if (sent < 0)
		return error_errno(err, "copying %s", copy->name);
	copy->view.tail += last->to - first->from;
	copy->view.total = last->after;
	copy->view.last_size = last->is_damaged ? 0 : chunk_size(&last->chunk);
	return 0;
}
