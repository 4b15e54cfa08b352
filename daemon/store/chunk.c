#include "daemon/store/chunk.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>
#include <xxhash.h>

#include "daemon/util/files.h"

enum {
	SEARCH_BYTES = 4096
};

static uint64_t header_checksum(const struct chunk *chunk)
{
	return XXH3_64bits(&chunk->content_checksum, sizeof(*chunk) - sizeof(uint64_t));
}

static uint64_t content_checksum(const struct chunk *chunk, const void *mentions, const void *body)
{
	return XXH3_64bits_withSeed(body, chunk->body_size,
				    XXH3_64bits(mentions, chunk->mention_count * sizeof(uint64_t)));
}

int chunk_write(int fd, uint64_t offset, struct chunk *chunk, const uint64_t *mentions,
		const uint8_t *body)
{
	const struct iovec parts[] = {
		{ chunk, sizeof(*chunk) },
		{ (void *)mentions, chunk->mention_count * sizeof(*mentions) },
		{ (void *)body, chunk->body_size },
	};
	ssize_t written;

	chunk->content_checksum = content_checksum(chunk, mentions, body);
	chunk->header_checksum = header_checksum(chunk);
	written = pwritev(fd, parts, ARRAY_SIZE(parts), offset);
	if (written >= 0 && (uint64_t)written < chunk_size(chunk)) {
		errno = ENOSPC;
		return -1;
	}
	return written < 0 ? -1 : 0;
}

static int damaged(uint64_t offset, struct error *err)
{
	return error_set(err, EBADMSG, "the store is damaged at byte %" PRIu64, offset);
}

/* What a bad sector held is as lost as what was overwritten. */
static int read_stored(int fd, void *data, size_t size, uint64_t offset, struct error *err)
{
	if (pread_all(fd, data, size, offset) == 0)
		return 0;
	return errno == EBADMSG || errno == EIO ? damaged(offset, err)
						: error_errno(err, "reading the store");
}

static bool is_header(const struct chunk *chunk)
{
	return chunk->header_checksum && chunk->pages <= CHUNK_MAX_PAGES &&
	       chunk_content_size(chunk) <= CHUNK_MAX_CONTENT &&
	       chunk->header_checksum == header_checksum(chunk);
}

int chunk_read_header(int fd, uint64_t offset, struct chunk *chunk, struct error *err)
{
	if (read_stored(fd, chunk, sizeof(*chunk), offset, err) < 0)
		return error_result(err);
	return is_header(chunk) ? 0 : damaged(offset, err);
}

int chunk_find(int fd, uint64_t *offset, uint64_t end, uint64_t count, struct chunk *chunk,
	       struct error *err)
{
	uint8_t block[SEARCH_BYTES];

	/* It is nearly always in the first place. */
	for (size_t size = sizeof(*chunk); *offset + sizeof(*chunk) <= end; size = sizeof(block)) {
		const ssize_t got = pread(fd, block, MIN(size, end - *offset), *offset);
		size_t at = 0;

		if (got < 0 && errno != EIO)
			return error_errno(err, "reading the store");
		if (got == 0)
			break;
		for (; (ssize_t)(at + sizeof(*chunk)) <= got; at++) {
			memcpy(chunk, block + at, sizeof(*chunk));
			if (is_header(chunk) && chunk_totals_count(chunk->before) >= count) {
				*offset += at;
				return 1;
			}
		}
		*offset = at ? *offset + at : roundup(*offset + 1, sizeof(block));
		/* A ring's evicted space may be far larger than the ring. */
		*offset = MAX(lseek(fd, *offset, SEEK_DATA), (off_t)*offset);
	}
	return 0;
}

static bool reserve(uint8_t **buffer, size_t *capacity, size_t size)
{
	if (size > *capacity || !*buffer) {
		free(*buffer);
		*buffer = malloc(size + 1);
		*capacity = *buffer ? size : 0;
	}
	return *buffer;
}

static int read_content(struct chunk_reader *reader, int fd, uint64_t offset, size_t size,
			struct error *err)
{
	if (!reserve(&reader->content, &reader->content_capacity, size))
		return error_set(err, ENOMEM, "out of memory for reading the store");
	return read_stored(fd, reader->content, size, offset + sizeof(struct chunk), err);
}

static const uint8_t *loaded_body(const struct chunk_reader *reader, const struct chunk *chunk)
{
	return reader->content + chunk->mention_count * sizeof(uint64_t);
}

int chunk_reader_load(struct chunk_reader *reader, int fd, uint64_t offset,
		      const struct chunk *chunk, struct error *err)
{
	if (read_content(reader, fd, offset, chunk_content_size(chunk), err) < 0)
		return error_result(err);
	if (chunk->content_checksum !=
	    content_checksum(chunk, reader->content, loaded_body(reader, chunk)))
		return damaged(offset, err);
	return 0;
}

int chunk_reader_unpack(struct chunk_reader *reader, int fd, uint64_t offset,
			const struct chunk *chunk, struct error *err)
{
	if (!reader->packer)
		reader->packer = packer_new();
	if (!reader->packer || !reserve(&reader->pages, &reader->pages_capacity,
					(size_t)(chunk->pages + 1) * reader->layout.size))
		return error_set(err, ENOMEM, "out of memory for unpacking");
	if (chunk->pages == 0)
		return 0;
	if (chunk_reader_load(reader, fd, offset, chunk, err) < 0)
		return error_result(err);
	return packer_unpack(reader->packer, chunk->method, &reader->layout,
			     loaded_body(reader, chunk), chunk->body_size, reader->pages,
			     chunk->pages, err);
}

int chunk_reader_mentions(struct chunk_reader *reader, int fd, uint64_t offset,
			  const struct chunk *chunk, const uint64_t **mentions, struct error *err)
{
	if (read_content(reader, fd, offset, chunk->mention_count * sizeof(uint64_t), err) < 0)
		return error_result(err);
	*mentions = (const uint64_t *)reader->content;
	return 0;
}

void chunk_reader_deinit(struct chunk_reader *reader)
{
	if (reader->packer)
		packer_free(reader->packer);
	free(reader->content);
	free(reader->pages);
	*reader = (struct chunk_reader){ .layout = reader->layout };
}
