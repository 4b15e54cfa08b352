/* The part of a stream that lies in an interval, cut exactly at both ends. For any thread. */
#pragma once

#include "daemon/store/mentions.h"
#include "daemon/store/stream.h"

struct interval {
	uint64_t start_ns, end_ns; /* both included */
};

/* A gap that reaches into the interval counts as lost in full. */
struct tally {
	uint64_t events, lost;
	uint64_t evicted; /* events, kept or lost, before the interval */
};

struct stream_excerpt {
	const struct stream_view *view;
	struct interval interval;
	struct stream_span first, last; /* of those that overlap it; zeroed if there are none */
	uint64_t pages;
	struct tally tally;
	uint64_t trailing_lost; /* the part of the tally that follows those spans */
	bool is_uncounted; /* the caller may set it: the trace's totals leave this stream out */
};

static inline void tally_add(struct tally *sum, const struct tally *more)
{
	sum->events += more->events;
	sum->lost += more->lost;
	sum->evicted += more->evicted;
}

static inline uint64_t stream_excerpt_bytes(const struct stream_excerpt *excerpt)
{
	return excerpt->last.to - excerpt->first.from;
}

/*
 * The events of known damage are lost. For all that follows, damage that no survey has found is
 * EBADMSG. This one unpacks only the chunks at the ends, and reads few of the headers between.
 */
int stream_excerpt_measure(struct stream_excerpt *excerpt, const struct stream_view *view,
			   struct interval interval, struct chunk_reader *reader,
			   struct error *err);
/* Reads every chunk, to compare its checksums. */
int stream_excerpt_verify(const struct stream_excerpt *excerpt, struct chunk_reader *reader,
			  struct error *err);
int stream_excerpt_collect_mentions(const struct stream_excerpt *excerpt,
				    struct chunk_reader *reader, struct mention_set *mentions,
				    struct error *err);

typedef int byte_sink(void *context, const void *data, size_t size, struct error *err);
/* Gives exactly excerpt->pages pages. Damage becomes one empty page, which carries the loss. */
int stream_excerpt_write(const struct stream_excerpt *excerpt, struct chunk_reader *reader,
			 byte_sink *sink, void *context, struct error *err);
