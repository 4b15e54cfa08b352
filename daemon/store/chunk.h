/*
 * The stored form of a run of pages: a header, the mentions (see mentions.h), then the packed
 * body. Headers link backwards and carry running totals, so no index need be kept in memory.
 */
#pragma once

#include "daemon/pack/packer.h"

struct chunk_totals {
	uint64_t events, lost, pages;
};

/* Every event is kept or lost, so this never falls along a stream. */
static inline uint64_t chunk_totals_count(struct chunk_totals totals)
{
	return totals.events + totals.lost;
}

struct chunk {
	uint64_t header_checksum; /* of the rest of this struct */
	uint64_t content_checksum;
	uint64_t first_ts, last_ts;
	struct chunk_totals before; /* of all earlier chunks of the stream */
	uint64_t lost;              /* before and between its pages; it may have no pages */
	uint64_t leading_lost;      /* of those, before its first event */
	uint32_t events, pages;
	uint32_t previous_size; /* 0 for the first */
	uint32_t mention_count, body_size;
	uint32_t method; /* enum pack_method */
};

enum {
	CHUNK_MAX_PAGES = 64,
	CHUNK_MAX_CONTENT = 16 * PACK_MAX_RAW_BYTES,
};

static inline uint64_t chunk_content_size(const struct chunk *chunk)
{
	return (uint64_t)chunk->mention_count * sizeof(uint64_t) + chunk->body_size;
}

static inline uint64_t chunk_size(const struct chunk *chunk)
{
	return sizeof(*chunk) + chunk_content_size(chunk);
}

static inline struct chunk_totals chunk_totals_after(const struct chunk *chunk)
{
	return (struct chunk_totals){ chunk->before.events + chunk->events,
				      chunk->before.lost + chunk->lost,
				      chunk->before.pages + chunk->pages };
}

/* Sets the checksums, and writes the chunk. Returns 0, or -1 with errno set. */
int chunk_write(int fd, uint64_t offset, struct chunk *chunk, const uint64_t *mentions,
		const uint8_t *body);
/* Damage is EBADMSG. */
int chunk_read_header(int fd, uint64_t offset, struct chunk *chunk, struct error *err);
/*
 * Moves *offset to the first sound header before `end` that has at least `count` events before it.
 * Returns 1, or 0 if there is none.
 */
int chunk_find(int fd, uint64_t *offset, uint64_t end, uint64_t count, struct chunk *chunk,
	       struct error *err);

/* Working memory for reading chunks, for one thread. Zeroed but for `layout`, it is ready. */
struct chunk_reader {
	struct page_layout layout;
	struct packer *packer;
	uint8_t *content, *pages; /* after a load, `pages` has room for one more page */
	size_t content_capacity, pages_capacity;
};

/* Reads and checks the mentions and the body, into reader->content. */
int chunk_reader_load(struct chunk_reader *reader, int fd, uint64_t offset,
		      const struct chunk *chunk, struct error *err);
/* As above, and unpacks into reader->pages. */
int chunk_reader_unpack(struct chunk_reader *reader, int fd, uint64_t offset,
			const struct chunk *chunk, struct error *err);
/* Reads the mentions alone, unchecked. They last until the reader's next use. */
int chunk_reader_mentions(struct chunk_reader *reader, int fd, uint64_t offset,
			  const struct chunk *chunk, const uint64_t **mentions, struct error *err);
void chunk_reader_deinit(struct chunk_reader *reader);
