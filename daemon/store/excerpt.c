#include "daemon/store/excerpt.h"

#include <errno.h>

struct cut {
	struct tally tally;
	uint32_t pages; /* at the start of reader->pages */
	bool passed_end;
};

static bool is_inside(const struct chunk *chunk, struct interval interval)
{
	return chunk->first_ts >= interval.start_ns && chunk->last_ts <= interval.end_ns;
}

/* Leaves in `page` its events that are in the interval, and returns whether there are any. */
static bool cut_page(const struct page_layout *layout, uint8_t *page, uint8_t *spare,
		     struct interval interval, struct cut *cut)
{
	struct page_writer writer = { .layout = *layout };
	struct page_reader reader;
	struct page_event event;
	bool is_first = true, is_whole = true;

	page_reader_init(&reader, layout, page);
	page_writer_begin(&writer, spare);
	for (; !cut->passed_end && page_reader_next(&reader, &event); is_first = false) {
		const uint64_t lost = is_first ? reader.lost : 0;

		if (event.ts < interval.start_ns) {
			cut->tally.evicted += 1 + lost;
			is_whole = false;
			continue;
		}
		cut->tally.lost += lost;
		cut->passed_end = event.ts > interval.end_ns;
		writer.pending_lost += lost;
		if (!cut->passed_end && page_writer_add(&writer, &event))
			cut->tally.events++;
		else
			is_whole = false;
	}
	if (writer.length && !is_whole)
		memcpy(page, spare, layout->size);
	return writer.length;
}

static int cut_chunk(const struct stream_excerpt *excerpt, struct chunk_reader *reader,
		     const struct stream_span *span, struct cut *cut, struct error *err)
{
	const size_t size = reader->layout.size;

	*cut = (struct cut){ 0 };
	if (chunk_reader_unpack(reader, excerpt->view->fd, span->from, &span->chunk, err) < 0)
		return error_result(err);
	for (uint32_t i = 0; i < span->chunk.pages; i++)
		if (cut_page(&reader->layout, reader->pages + i * size,
			     reader->pages + span->chunk.pages * size, excerpt->interval, cut))
			memmove(reader->pages + cut->pages++ * size, reader->pages + i * size,
				size);
	return 0;
}

static bool needs_cutting(const struct stream_excerpt *excerpt, const struct stream_span *span)
{
	return !span->is_damaged && !is_inside(&span->chunk, excerpt->interval) &&
	       (span->from == excerpt->first.from || span->from == excerpt->last.from);
}

/* Finds the last span that begins by the end of the interval. Returns 1 if there is one. */
static int find_last(const struct stream_excerpt *excerpt, struct stream_span *last,
		     uint64_t *trailing_lost, struct error *err)
{
	const struct stream_view *view = excerpt->view;

	*trailing_lost = view->pending_lost;
	if (view->head == view->tail)
		return 0;
	for (int result = stream_view_last_span(view, last, err); result == 0;
	     result = stream_view_step_back(view, last, err)) {
		if (last->chunk.first_ts <= excerpt->interval.end_ns)
			return 1;
		*trailing_lost =
			last->chunk.leading_lost + (last->chunk.pages ? 0 : *trailing_lost);
		if (last->from == view->head)
			return 0;
	}
	return error_result(err);
}

static int find_first(struct stream_excerpt *excerpt, struct error *err)
{
	const struct stream_view *view = excerpt->view;
	struct stream_span span;

	if (stream_view_span_at(view, view->head, &excerpt->first, err) < 0)
		return error_result(err);
	if (excerpt->first.chunk.last_ts >= excerpt->interval.start_ns)
		return 0;
	for (span = excerpt->last; span.chunk.last_ts >= excerpt->interval.start_ns;) {
		excerpt->first = span;
		if (stream_view_step_back(view, &span, err) < 0)
			return error_result(err);
	}
	return 0;
}

/* Replaces a chunk's share of the excerpt's totals by what is left of it after cutting. */
static int measure_end(struct stream_excerpt *excerpt, struct chunk_reader *reader,
		       const struct stream_span *span, struct error *err)
{
	struct cut cut;

	if (!needs_cutting(excerpt, span))
		return 0;
	if (cut_chunk(excerpt, reader, span, &cut, err) < 0)
		return error_result(err);
	excerpt->pages = excerpt->pages - span->chunk.pages + cut.pages;
	excerpt->tally.events -= span->chunk.events;
	excerpt->tally.lost -= span->chunk.lost;
	tally_add(&excerpt->tally, &cut.tally);
	return 0;
}

/* The running totals still count as kept what the damage held. */
static void measure_damage(struct stream_excerpt *excerpt)
{
	for (size_t i = 0; i < excerpt->view->damage_count; i++) {
		const struct stream_span *damage = &excerpt->view->damage[i];
		const uint64_t events = damage->after.events - damage->chunk.before.events;

		if (damage->from < excerpt->first.from || damage->to > excerpt->last.to)
			continue;
		excerpt->tally.events -= events;
		excerpt->tally.lost += events;
		excerpt->pages += 1 - (damage->after.pages - damage->chunk.before.pages);
	}
}

int stream_excerpt_measure(struct stream_excerpt *excerpt, const struct stream_view *view,
			   struct interval interval, struct chunk_reader *reader, struct error *err)
{
	const struct chunk_totals *before = &excerpt->first.chunk.before;
	struct stream_span last;
	uint64_t trailing_lost;
	int found;

	*excerpt = (struct stream_excerpt){ .view = view, .interval = interval };
	found = find_last(excerpt, &last, &trailing_lost, err);
	if (found < 0)
		return found;
	if (!found || last.chunk.last_ts <= interval.end_ns || last.chunk.last_ts == UINT64_MAX)
		excerpt->trailing_lost = trailing_lost;
	if (!found || last.chunk.last_ts < interval.start_ns) {
		excerpt->tally.lost = trailing_lost;
		excerpt->tally.evicted = chunk_totals_count(found ? last.after : view->evicted);
		return 0;
	}
	excerpt->last = last;
	if (find_first(excerpt, err) < 0)
		return error_result(err);
	excerpt->pages = last.after.pages - before->pages;
	excerpt->tally = (struct tally){
		.events = last.after.events - before->events,
		.lost = last.after.lost - before->lost + excerpt->trailing_lost,
		.evicted = chunk_totals_count(*before),
	};
	measure_damage(excerpt);
	if (measure_end(excerpt, reader, &excerpt->first, err) < 0)
		return error_result(err);
	return last.from == excerpt->first.from ? 0 : measure_end(excerpt, reader, &last, err);
}

/* Start with a zeroed span. Returns 1, or 0 after the last. */
static int next_span(const struct stream_excerpt *excerpt, struct stream_span *span,
		     struct error *err)
{
	const uint64_t from = span->to ?: excerpt->first.from;

	return from < excerpt->last.to ? stream_view_span_at(excerpt->view, from, span, err) ?: 1
				       : 0;
}

int stream_excerpt_verify(const struct stream_excerpt *excerpt, struct chunk_reader *reader,
			  struct error *err)
{
	struct stream_span span = { 0 };
	int result;

	while ((result = next_span(excerpt, &span, err)) > 0)
		if (!span.is_damaged &&
		    chunk_reader_load(reader, excerpt->view->fd, span.from, &span.chunk, err) < 0)
			return error_result(err);
	return result;
}

int stream_excerpt_collect_mentions(const struct stream_excerpt *excerpt,
				    struct chunk_reader *reader, struct mention_set *mentions,
				    struct error *err)
{
	struct stream_span span = { 0 };
	const uint64_t *items;
	int result;

	while ((result = next_span(excerpt, &span, err)) > 0) {
		if (chunk_reader_mentions(reader, excerpt->view->fd, span.from, &span.chunk, &items,
					  err) < 0)
			return error_result(err);
		for (uint32_t i = 0; i < span.chunk.mention_count; i++)
			mention_set_add(mentions, items[i]);
	}
	return mentions->failed ? error_set(err, ENOMEM, "out of memory for the trace's index")
				: result;
}

static void write_loss_page(const struct page_layout *layout, uint8_t *page, uint64_t ts,
			    uint64_t lost)
{
	const uint64_t wide[] = { PAGE_LOSS | (lost ? PAGE_LOSS_COUNTED : 0), lost };
	const uint32_t narrow[] = { wide[0], MIN(lost, UINT32_MAX) };

	memset(page, 0, layout->size);
	memcpy(page, &ts, sizeof(ts));
	memcpy(page + sizeof(ts), layout->long_size == 8 ? (const void *)wide : narrow,
	       2 * (size_t)layout->long_size);
}

int stream_excerpt_write(const struct stream_excerpt *excerpt, struct chunk_reader *reader,
			 byte_sink *sink, void *context, struct error *err)
{
	struct stream_span span = { 0 };
	int result;

	while ((result = next_span(excerpt, &span, err)) > 0) {
		struct cut cut = { .pages = span.is_damaged ? 1 : span.chunk.pages };

		if ((needs_cutting(excerpt, &span)
			     ? cut_chunk(excerpt, reader, &span, &cut, err)
			     : chunk_reader_unpack(reader, excerpt->view->fd, span.from,
						   &span.chunk, err)) < 0)
			return error_result(err);
		if (span.is_damaged)
			write_loss_page(&reader->layout, reader->pages,
					MAX(span.chunk.first_ts, excerpt->interval.start_ns),
					excerpt->is_uncounted
						? 0
						: chunk_totals_count(span.after) -
							  chunk_totals_count(span.chunk.before));
		if (sink(context, reader->pages, (size_t)cut.pages * reader->layout.size, err) < 0)
			return error_result(err);
	}
	return result;
}
