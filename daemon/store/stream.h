/*
 * One CPU of one buffer: a sparse file of chunks in time order. Chunks are added at the tail and
 * evicted at the head, where holes are punched. Every change is one write, so SIGKILL can at worst
 * tear the last chunk.
 */
#pragma once

#include "daemon/store/buffer.h"
#include "daemon/store/chunk.h"

/* What a reader needs. The chunks between head and tail never change. */
struct stream_view {
	int fd; /* -1 for a stream that has no file */
	uint64_t head, tail;
	uint32_t last_size;
	struct chunk_totals evicted, total;
	uint64_t pending_lost; /* lost after the last chunk, and waiting for a page to carry it */
};

struct stream {
	struct stream_view view;
	bool exists;
	char name[24];
	uint64_t horizon;      /* the last time in an evicted chunk */
	uint64_t head_last_ts; /* of the oldest chunk, if there is one */
	uint64_t last_ts;
	/* The totals when the kernel ring that feeds it was made, whose own counts start at 0. */
	struct chunk_totals base;
};

static inline uint64_t stream_held_bytes(const struct stream *stream)
{
	return stream->view.tail - stream->view.head;
}

void stream_init(struct stream *stream, enum buffer_id buffer, uint32_t cpu);
/* Reads its file, if there is one. A torn chunk is cut off, and its events are pending as lost. */
int stream_load(struct stream *stream, int dir, struct chunk_reader *reader, struct error *err);
/* Fills in the header's links and totals. On failure the stream is as it was. */
int stream_append(struct stream *stream, int dir, struct chunk *chunk, const uint64_t *mentions,
		  const uint8_t *body, struct error *err);
/* Drops the oldest chunk; its space stays in use until stream_punch(). */
int stream_evict(struct stream *stream, struct error *err);
void stream_punch(const struct stream *stream, uint64_t from, uint64_t to);
/* Drops the newest chunk, `last`; its space stays in use until stream_truncate(). */
void stream_drop_last(struct stream *stream, const struct chunk *last);
void stream_truncate(const struct stream *stream);
/* Makes the present totals the base. */
int stream_rebase(struct stream *stream, struct error *err);

/* Makes a new file of the chunks in [from, to), as if the earlier ones had been evicted. */
int stream_copy(const struct stream_view *source, uint64_t from, uint64_t to, struct stream *copy,
		int dir, struct error *err);
