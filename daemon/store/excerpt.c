#include "daemon/store/excerpt.h"

#include <errno.h>

#include "daemon/util/log.h"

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
		     uint64_t offset, const struct chunk *chunk, struct cut *cut, struct error *err)
{
	const size_t size = reader->layout.size;
	const int result = chunk_reader_unpack(reader, excerpt->view->fd, offset, chunk, err);

	*cut = (struct cut){ 0 };
	if (result == -EBADMSG) {
		cut->tally.lost = chunk->events + chunk->lost;
		return 0;
	}
	for (uint32_t i = 0; result == 0 && i < chunk->pages; i++)
		if (cut_page(&reader->layout, reader->pages + i * size,
			     reader->pages + chunk->pages * size, excerpt->interval, cut))
			memmove(reader->pages + cut->pages++ * size, reader->pages + i * size,
				size);
	return result;
}

/* Reads the chunk of `size` bytes that ends at `end`. */
static int read_before(const struct stream_view *view, uint64_t end, uint32_t size,
		       struct chunk *chunk, struct error *err)
{
	if (size == 0 || size > end - view->head)
		return error_set(err, EBADMSG, "the store is damaged");
	if (chunk_read_header(view->fd, end - size, chunk, err) < 0)
		return error_result(err);
	return chunk_size(chunk) == size ? 0 : error_set(err, EBADMSG, "the store is damaged");
}

/* Moves excerpt->to back past the chunks after the interval. Returns 1 if a chunk is left. */
static int find_last(struct stream_excerpt *excerpt, struct chunk *last, uint64_t *trailing_lost,
		     struct error *err)
{
	const struct stream_view *view = excerpt->view;

	*trailing_lost = view->pending_lost;
	for (uint32_t size = view->last_size; excerpt->to > view->head;
	     size = last->previous_size) {
		if (read_before(view, excerpt->to, size, last, err) < 0)
			return error_result(err);
		if (last->first_ts <= excerpt->interval.end_ns)
			return 1;
		*trailing_lost = last->leading_lost + (last->pages ? 0 : *trailing_lost);
		excerpt->to -= size;
	}
	return 0;
}

/* `first` comes in as the last chunk, which overlaps the interval. */
static int find_first(struct stream_excerpt *excerpt, struct chunk *first, struct error *err)
{
	const struct stream_view *view = excerpt->view;
	struct chunk earlier;

	if (chunk_read_header(view->fd, view->head, &earlier, err) < 0)
		return error_result(err);
	if (earlier.last_ts >= excerpt->interval.start_ns) {
		excerpt->from = view->head;
		*first = earlier;
		return 0;
	}
	for (excerpt->from = excerpt->to - chunk_size(first);; excerpt->from -= chunk_size(first)) {
		if (read_before(view, excerpt->from, first->previous_size, &earlier, err) < 0)
			return error_result(err);
		if (earlier.last_ts < excerpt->interval.start_ns)
			return 0;
		*first = earlier;
	}
}

/* Replaces a chunk's share of the excerpt's totals by what is left of it after cutting. */
static int measure_end(struct stream_excerpt *excerpt, struct chunk_reader *reader, uint64_t offset,
		       const struct chunk *chunk, struct error *err)
{
	struct cut cut;

	if (is_inside(chunk, excerpt->interval))
		return 0;
	if (cut_chunk(excerpt, reader, offset, chunk, &cut, err) < 0)
		return error_result(err);
	excerpt->pages = excerpt->pages - chunk->pages + cut.pages;
	excerpt->tally.events -= chunk->events;
	excerpt->tally.lost -= chunk->lost;
	tally_add(&excerpt->tally, &cut.tally);
	return 0;
}

int stream_excerpt_measure(struct stream_excerpt *excerpt, const struct stream_view *view,
			   struct interval interval, struct chunk_reader *reader, struct error *err)
{
	struct chunk_totals after;
	struct chunk first, last;
	uint64_t trailing_lost;
	int found;

	*excerpt = (struct stream_excerpt){ .view = view, .interval = interval, .to = view->tail };
	found = find_last(excerpt, &last, &trailing_lost, err);
	if (found < 0)
		return found;
	after = found ? chunk_totals_after(&last) : view->evicted;
	if (!found || last.last_ts < interval.start_ns) {
		excerpt->from = excerpt->to;
		excerpt->trailing_lost = trailing_lost;
		excerpt->tally = (struct tally){ 0, trailing_lost, after.events + after.lost };
		return 0;
	}
	first = last;
	if (find_first(excerpt, &first, err) < 0)
		return error_result(err);
	excerpt->trailing_lost = last.last_ts <= interval.end_ns ? trailing_lost : 0;
	excerpt->pages = after.pages - first.before.pages;
	excerpt->tally = (struct tally){
		.events = after.events - first.before.events,
		.lost = after.lost - first.before.lost + excerpt->trailing_lost,
		.evicted = first.before.events + first.before.lost,
	};
	if (measure_end(excerpt, reader, excerpt->from, &first, err) < 0)
		return error_result(err);
	if (excerpt->from + chunk_size(&first) == excerpt->to)
		return 0;
	return measure_end(excerpt, reader, excerpt->to - chunk_size(&last), &last, err);
}

int stream_excerpt_collect_mentions(const struct stream_excerpt *excerpt,
				    struct chunk_reader *reader, struct mention_set *mentions,
				    struct error *err)
{
	const int fd = excerpt->view->fd;
	const uint64_t *items;
	struct chunk chunk;

	for (uint64_t at = excerpt->from; at < excerpt->to; at += chunk_size(&chunk)) {
		if (chunk_read_header(fd, at, &chunk, err) < 0 ||
		    chunk_reader_mentions(reader, fd, at, &chunk, &items, err) < 0)
			return error_result(err);
		for (uint32_t i = 0; i < chunk.mention_count; i++)
			mention_set_add(mentions, items[i]);
	}
	return mentions->failed ? error_set(err, ENOMEM, "out of memory for the trace's index") : 0;
}

static int unpack_or_blank(struct chunk_reader *reader, int fd, uint64_t offset,
			   const struct chunk *chunk, struct error *err)
{
	const int result = chunk_reader_unpack(reader, fd, offset, chunk, err);
	const uint64_t header[] = { chunk->first_ts, PAGE_LOSS | PAGE_LOSS_COUNTED,
				    chunk->events + chunk->lost };
	const uint32_t narrow[] = { header[1], header[2] };

	if (result != -EBADMSG)
		return result;
	log_warning("%s: %u events are lost", err->message, chunk->events);
	memset(reader->pages, 0, (size_t)chunk->pages * reader->layout.size);
	memcpy(reader->pages, header, reader->layout.long_size == 8 ? sizeof(header) : 8);
	if (reader->layout.long_size == 4)
		memcpy(reader->pages + 8, narrow, sizeof(narrow));
	return 0;
}

int stream_excerpt_write(const struct stream_excerpt *excerpt, struct chunk_reader *reader,
			 byte_sink *sink, void *context, struct error *err)
{
	const int fd = excerpt->view->fd;
	struct chunk chunk;

	for (uint64_t at = excerpt->from; at < excerpt->to; at += chunk_size(&chunk)) {
		struct cut cut;
		bool is_end;

		if (chunk_read_header(fd, at, &chunk, err) < 0)
			return error_result(err);
		cut.pages = chunk.pages;
		is_end = at == excerpt->from || at + chunk_size(&chunk) == excerpt->to;
		if ((is_end && !is_inside(&chunk, excerpt->interval)
			     ? cut_chunk(excerpt, reader, at, &chunk, &cut, err)
			     : unpack_or_blank(reader, fd, at, &chunk, err)) < 0 ||
		    sink(context, reader->pages, (size_t)cut.pages * reader->layout.size, err) < 0)
			return error_result(err);
	}
	return 0;
}
