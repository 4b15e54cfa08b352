/*
 * The kernel's ring-buffer page (sub-buffer): a timestamp, a commit word, then records, each with a
 * 5-bit type and a 27-bit time delta. The reader trusts nothing in a page.
 */
#pragma once

#include <byteswap.h>
#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct page_layout {
	uint32_t size;
	uint8_t long_size; /* of the kernel, and so of the commit word: 4 or 8 */
	bool swapped;      /* the page's byte order is not ours */
};

enum {
	RECORD_MAX_SHORT_TYPE = 28,
	RECORD_PADDING = 29,
	RECORD_TIME_EXTEND = 30,
	RECORD_TIME_STAMP = 31,
	RECORD_DELTA_BITS = 27,
};

#define PAGE_LENGTH_MASK ((UINT32_C(1) << 27) - 1)
#define PAGE_LOSS (UINT32_C(1) << 31)         /* events were lost before this page */
#define PAGE_LOSS_COUNTED (UINT32_C(1) << 30) /* their number follows the records */

struct page_event {
	uint64_t ts;
	const uint8_t *data;
	uint32_t size;
};

struct page_reader {
	const uint8_t *next, *end;
	uint64_t ts;
	uint64_t lost; /* 0 when there was no loss or it is not counted */
	bool loss;
	bool corrupt; /* a length led outside the page; reading ended there */
	bool swapped;
};

static inline uint32_t page_header_size(const struct page_layout *layout)
{
	return 8 + layout->long_size;
}

static inline uint32_t page_u32(const uint8_t *at, bool swapped)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return swapped ? bswap_32(value) : value;
}

static inline bool page_is_big_endian(bool swapped)
{
	return (BYTE_ORDER == BIG_ENDIAN) != swapped;
}

/* The number of bytes that the page's records take; 0 for an empty page. */
uint32_t page_length(const struct page_layout *layout, const uint8_t *page);

void page_reader_init(struct page_reader *reader, const struct page_layout *layout,
		      const uint8_t *page);

/* Steps to the next event, past padding and time records. Returns false at the end. */
static inline bool page_reader_next(struct page_reader *reader, struct page_event *event)
{
	const bool big_endian = page_is_big_endian(reader->swapped);

	while (reader->end - reader->next >= 8) {
		const uint8_t *record = reader->next;
		uint32_t header = page_u32(record, reader->swapped);
		uint32_t type = big_endian ? header >> RECORD_DELTA_BITS : header & 31;
		uint32_t delta = big_endian ? header & PAGE_LENGTH_MASK : header >> 5;
		uint64_t word, length = type * 4, skip = 4;

		if (type == 0 || type > RECORD_MAX_SHORT_TYPE) {
			word = page_u32(record + 4, reader->swapped);
			if (type == RECORD_PADDING && delta == 0)
				break;
			if (type >= RECORD_TIME_EXTEND) {
				/* An absolute stamp has 59 bits, and keeps the ones above. */
				if (type == RECORD_TIME_STAMP)
					reader->ts &= ~UINT64_C(0) << 59;
				reader->ts += (word << RECORD_DELTA_BITS) + delta;
				reader->next += 8;
				continue;
			}
			length = (word + 3) & ~UINT64_C(3);
			skip = 8;
		}
		if (length < 4 || length > (uint64_t)(reader->end - record) - 4) {
			reader->corrupt = true;
			break;
		}
		reader->next += 4 + length;
		reader->ts += delta;
		if (type == RECORD_PADDING)
			continue;
		*event = (struct page_event){ reader->ts, record + skip, length + 4 - skip };
		return true;
	}
	reader->next = reader->end;
	return false;
}

/*
 * Fills pages with events. The page is valid after every call, and its commit word is written
 * last, so a page in a mapped file survives the writer's death.
 */
struct page_writer {
	struct page_layout layout;
	uint8_t *page;
	uint32_t length;
	uint64_t ts;
	uint64_t page_lost;    /* the count that this page carries */
	uint64_t pending_lost; /* add to this; the next event then needs a new page, which carries
				  it */
};

/* Clears `page` and writes to it from now on. `layout` and `pending_lost` are kept. */
void page_writer_begin(struct page_writer *writer, uint8_t *page);

/*
 * Returns false if the event needs a new page. An event of at most page_max_event_size() always
 * fits an empty one. A time before the last event's is raised to it.
 */
bool page_writer_add(struct page_writer *writer, const struct page_event *event);

static inline uint32_t page_max_event_size(const struct page_layout *layout)
{
	return layout->size - page_header_size(layout) - 8;
}
