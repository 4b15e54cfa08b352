/*
 * One CPU of one buffer: a sparse file of chunks in time order. Chunks are added at the tail and
 * evicted at the head, where holes are punched. Every change is one write, so SIGKILL can at worst
 * tear the last chunk.
 */
#pragma once

#include "daemon/store/buffer.h"
#include "daemon/store/inventory.h"
#include "daemon/store/stream_view.h"

struct stream {
	struct stream_view view;
	bool exists;
	bool has_lost_header; /* when it was loaded, and `base` with it */
	char name[24];
	uint64_t head_last_ts; /* of the oldest span, if there is one */
	/* The totals when the kernel ring that feeds it was made, whose own counts start at 0. */
	struct chunk_totals base;
};

static inline uint64_t stream_held_bytes(const struct stream *stream)
{
	return stream->view.tail - stream->view.head;
}

void stream_init(struct stream *stream, enum buffer_id buffer, uint32_t cpu);
/* Reads its file, if there is one, and changes nothing in it. */
int stream_load(struct stream *stream, int dir, const struct inventory *inventory, bool is_thorough,
		struct chunk_reader *reader, struct error *err);
int stream_add_to_inventory(const struct stream *stream, struct inventory *inventory,
			    struct error *err);
/* Looks for damage again. */
int stream_survey(struct stream *stream, bool is_thorough, struct chunk_reader *reader,
		  struct error *err);
/* Cuts off a last chunk that was never wholly written. Its events are pending as lost. */
void stream_drop_torn_end(struct stream *stream);
/* Fills in the header's links and totals. On failure the stream is as it was. */
int stream_append(struct stream *stream, int dir, struct chunk *chunk, const uint64_t *mentions,
		  const uint8_t *body, struct error *err);
/* Drops the oldest span; its space stays in use until stream_punch(). */
int stream_evict(struct stream *stream, struct error *err);
void stream_punch(const struct stream *stream, uint64_t from, uint64_t to);
/* Drops the newest chunk, `last`; its space stays in use until stream_truncate(). */
void stream_drop_last(struct stream *stream, const struct chunk *last);
void stream_truncate(const struct stream *stream);
/* Makes the present totals, pending loss included, the base. */
int stream_rebase(struct stream *stream, struct error *err);

/* Gives a new stream the spans from `first` to `last` of another, damage included. */
int stream_copy(struct stream *copy, int dir, const struct stream_view *source,
		const struct stream_span *first, const struct stream_span *last, struct error *err);
