#include "common/trace/page.h"

#include <stdatomic.h>

#include "common/trace/record.h"

uint32_t page_length(const struct page_layout *layout, const uint8_t *page)
{
	return record_load(page + 8, layout->long_size, layout->swapped) & PAGE_LENGTH_MASK;
}

void page_reader_init(struct page_reader *reader, const struct page_layout *layout,
		      const uint8_t *page)
{
	uint64_t commit = record_load(page + 8, layout->long_size, layout->swapped);
	uint32_t length = commit & PAGE_LENGTH_MASK;
	uint32_t capacity = layout->size - page_header_size(layout);

	*reader = (struct page_reader){
		.next = page + page_header_size(layout),
		.ts = record_load(page, 8, layout->swapped),
		.loss = commit & PAGE_LOSS,
		.corrupt = length > capacity,
		.swapped = layout->swapped,
	};
	reader->end = reader->next + (reader->corrupt ? 0 : length);
	if (reader->loss && (commit & PAGE_LOSS_COUNTED) && length + layout->long_size <= capacity)
		reader->lost = record_load(reader->end, layout->long_size, layout->swapped);
}

void page_writer_begin(struct page_writer *writer, uint8_t *page)
{
	memset(page, 0, writer->layout.size);
	writer->page = page;
	writer->length = 0;
	writer->page_lost = 0;
}

static uint8_t *put_word(const struct page_writer *writer, uint8_t *at, uint32_t word)
{
	record_store(at, 4, writer->layout.swapped, word);
	return at + 4;
}

static uint8_t *put_header(const struct page_writer *writer, uint8_t *at, uint32_t type,
			   uint32_t delta)
{
	return put_word(writer, at,
			page_is_big_endian(writer->layout.swapped)
				? type << RECORD_DELTA_BITS | delta
				: delta << 5 | type);
}

bool page_writer_add(struct page_writer *writer, const struct page_event *event)
{
	const struct page_layout *layout = &writer->layout;
	const uint32_t capacity = layout->size - page_header_size(layout);
	const uint32_t padded = (event->size + 3) & ~UINT32_C(3);
	const bool is_short = padded > 0 && padded <= RECORD_MAX_SHORT_TYPE * 4;
	const uint64_t delta =
		writer->length && event->ts > writer->ts ? event->ts - writer->ts : 0;
	const bool extends = delta >> RECORD_DELTA_BITS;
	const uint64_t length =
		(uint64_t)writer->length + (extends ? 8 : 0) + (is_short ? 4 : 8) + padded;
	uint8_t *records = writer->page + page_header_size(layout), *at = records + writer->length;

	if (length + (writer->page_lost ? layout->long_size : 0) > capacity ||
	    (writer->length && writer->pending_lost) || delta >> (RECORD_DELTA_BITS + 32))
		return false;

	if (writer->length == 0) {
		writer->ts = event->ts > writer->ts ? event->ts : writer->ts;
		record_store(writer->page, 8, layout->swapped, writer->ts);
		/* An event that fills the page leaves the count to the next one. */
		if (length + layout->long_size <= capacity) {
			writer->page_lost = writer->pending_lost;
			writer->pending_lost = 0;
		}
	}
	if (extends) {
		at = put_header(writer, at, RECORD_TIME_EXTEND, delta & PAGE_LENGTH_MASK);
		at = put_word(writer, at, delta >> RECORD_DELTA_BITS);
	}
	at = put_header(writer, at, is_short ? padded / 4 : 0, extends ? 0 : delta);
	if (!is_short)
		at = put_word(writer, at, padded + 4);
	memcpy(at, event->data, event->size);
	memset(at + event->size, 0, padded - event->size);
	if (writer->page_lost)
		record_store(records + length, layout->long_size, layout->swapped,
			     writer->page_lost);

	writer->ts += delta;
	writer->length = length;
	atomic_signal_fence(memory_order_release);
	record_store(writer->page + 8, layout->long_size, layout->swapped,
		     length | (writer->page_lost ? PAGE_LOSS | PAGE_LOSS_COUNTED : 0));
	return true;
}
