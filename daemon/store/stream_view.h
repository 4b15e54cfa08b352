/*
 * A stream as its readers see it: spans that follow each other from head to tail. A span is a sound
 * chunk, or a run of bytes that cannot be read. The running totals on both sides of such damage
 * say how many events it held. Nothing here writes to the file.
 */
#pragma once

#include "daemon/store/chunk.h"

struct stream_span {
	uint64_t from, to;
	/* Damage has only `before`, `previous_size`, and the times between which its events lay. */
	struct chunk chunk;
	struct chunk_totals after;
	bool is_damaged; /* with a last_ts of UINT64_MAX if nothing says where it ends */
};

/* The bytes between head and tail never change. */
struct stream_view {
	int fd; /* -1 for a stream that has no file */
	uint64_t head, tail;
	uint32_t last_size;
	struct chunk_totals evicted, total;
	uint64_t horizon; /* the last time in an evicted chunk */
	uint64_t last_ts;
	uint64_t pending_lost; /* lost after the last chunk, and waiting for a page to carry it */
	bool is_cut_short;     /* that loss is of chunks that the file once had */
	struct stream_span *damage; /* in order, and never side by side */
	size_t damage_count;
};

/* The copy has no descriptor. */
int stream_view_copy(struct stream_view *copy, const struct stream_view *view, struct error *err);
void stream_view_deinit(struct stream_view *view);

/*
 * Finds the damage between head and tail, and with it the totals and the last time. Events that the
 * view had counted and the file no longer accounts for become pending_lost. Unless `is_thorough`,
 * only headers and the last body are read.
 */
int stream_view_survey(struct stream_view *view, bool is_thorough, struct chunk_reader *reader,
		       struct error *err);
/* Makes up, as pending loss, what the view lacks of `count` events, kept or lost. */
void stream_view_expect(struct stream_view *view, uint64_t count);

/* Damage that no survey has found is EBADMSG for all three. */
int stream_view_span_at(const struct stream_view *view, uint64_t from, struct stream_span *span,
			struct error *err);
int stream_view_last_span(const struct stream_view *view, struct stream_span *span,
			  struct error *err);
/* Replaces a span, which is not the first, by the one before it. */
int stream_view_step_back(const struct stream_view *view, struct stream_span *span,
			  struct error *err);
