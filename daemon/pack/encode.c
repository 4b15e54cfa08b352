/* Pages to columns. Every recorded event passes through encode_page(). */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "daemon/pack/columns.h"

struct encoder {
	struct column *columns;
	struct history *history;
	const struct page_layout *layout;
	const uint8_t *pages;
	const struct pack_observer *observer;
	struct packed *summary;
	uint64_t page_ts;
	struct body *previous;
};

static inline void put_byte(struct column *column, uint8_t byte)
{
	*column->at++ = byte;
}

static inline void put_bytes(struct column *column, const void *bytes, size_t size)
{
	column->at = mempcpy(column->at, bytes, size);
}

static inline uint8_t *put_step(uint8_t *at, enum token token, uint32_t delta)
{
	const uint32_t further = (31 - __builtin_clz(delta << 4 | 1)) / 8;
	const uint32_t step = htole32(delta << 4 | further << 2 | token);

	memcpy(at, &step, sizeof(step));
	return at + 1 + further;
}

static void put_changes(struct column *columns, const uint8_t *old, const uint8_t *new,
			uint32_t size)
{
	uint8_t *words = columns[COLUMN_WORDS].at;

	for (uint32_t group = 0; group < size; group += 32) {
		const uint32_t end = MIN(size, group + 32);
		uint32_t mask = 0;

		/* Without a branch: which words change is hard to predict. */
		for (uint32_t at = group, bit = 0; at < end; at += 4, bit++) {
			const uint32_t word = page_u32(new + at, false);
			const uint32_t changed = word != page_u32(old + at, false);

			memcpy(words, &word, sizeof(word));
			words += changed * sizeof(word);
			mask |= changed << bit;
		}
		put_byte(&columns[COLUMN_LAYOUT], mask);
	}
	columns[COLUMN_WORDS].at = words;
}

/* Bodies are short, and a call to memcmp() would be a third of the cost of a record. */
static inline bool same_bytes(const uint8_t *a, const uint8_t *b, uint32_t size)
{
	typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));
	block differences;

	if (size < sizeof(block))
		return memcmp(a, b, size) == 0;
	size -= sizeof(block);
	differences = *(const block *)(a + size) ^ *(const block *)(b + size);
	for (size_t at = 0; at < size; at += sizeof(block))
		differences |= *(const block *)(a + at) ^ *(const block *)(b + at);
	return !(differences[0] | differences[1]);
}

static inline bool is_same(const uint8_t *pages, const struct body *known, const uint8_t *bytes,
			   uint32_t size, uint32_t type)
{
	return known->size == size && known->type == type &&
	       same_bytes(pages + known->offset, bytes, size);
}

static uint8_t shape_of(const struct page_event *event, uint32_t body_size)
{
	uint16_t event_id = 0;

	if (event->size >= sizeof(event_id))
		memcpy(&event_id, event->data, sizeof(event_id));
	return (event_id + (body_size << 14)) * UINT32_C(0x9e3779b1) >> 24;
}

/* Returns the body's number. */
static uint32_t put_fresh_body(struct encoder *encoder, struct body body,
			       const struct page_event *event)
{
	struct history *history = encoder->history;
	struct column *columns = encoder->columns, *layout = &columns[COLUMN_LAYOUT];
	const uint8_t *bytes = encoder->pages + body.offset;
	const uint8_t shape = shape_of(event, body.size);
	const struct body *last = &history->bodies[history->last_of_shape[shape]];

	body.shape = shape;
	if (last->size == body.size && last->type == body.type) {
		put_byte(layout, OTHER_CHANGED);
		put_byte(layout, shape);
		put_changes(columns, encoder->pages + last->offset, bytes, body.size);
		body.usual = last->usual;
	} else {
		put_byte(layout, OTHER_NEW);
		put_byte(layout, shape);
		put_byte(layout, body.type);
		put_bytes(layout, &body.size, sizeof(body.size));
		put_bytes(&columns[COLUMN_WORDS], bytes, body.size);
	}
	if (encoder->observer)
		encoder->observer->payload(encoder->observer->context, event->data, event->size);
	return history_add(history, body);
}

/* Returns the body's number. Kept out of line, to leave the registers to the usual case. */
static __attribute__((noinline)) uint32_t put_unexpected(struct encoder *encoder, struct body body,
							 uint32_t delta, struct page_event event)
{
	struct history *history = encoder->history;
	struct column *steps = &encoder->columns[COLUMN_STEPS];
	const uint8_t *bytes = encoder->pages + body.offset;
	uint16_t *number = &history->by_hash[XXH3_64bits(bytes, body.size) % HISTORY_BODIES];

	if (is_same(encoder->pages, &history->bodies[*number], bytes, body.size, body.type)) {
		steps->at = put_step(steps->at, TOKEN_KNOWN, delta);
		put_bytes(steps, number, sizeof(*number));
	} else {
		steps->at = put_step(steps->at, TOKEN_OTHER, delta);
		*number = put_fresh_body(encoder, body, &event);
	}
	return *number;
}

static void put_header(struct encoder *encoder, const uint8_t *page)
{
	struct column *column = &encoder->columns[COLUMN_LAYOUT];
	uint64_t ts, advance;

	memcpy(&ts, page, sizeof(ts));
	advance = ts - encoder->page_ts;
	encoder->page_ts = ts;
	put_bytes(column, &advance, sizeof(advance));
	put_bytes(column, page + sizeof(ts), encoder->layout->long_size);
}

static void encode_page(struct encoder *encoder, const uint8_t *page)
{
	const bool big_endian = page_is_big_endian(false);
	struct history *history = encoder->history;
	struct column *steps = &encoder->columns[COLUMN_STEPS];
	struct packed *summary = encoder->summary;
	const uint8_t *pages = encoder->pages, *record = page + page_header_size(encoder->layout);
	/* Copies whose addresses stay here can live in registers. */
	struct body *previous = encoder->previous;
	uint8_t *step = steps->at;
	struct page_reader opened, reader;
	struct page_event event = { .ts = summary->last_ts };
	uint32_t events = 0;

	put_header(encoder, page);
	page_reader_init(&opened, encoder->layout, page);
	reader = opened;
	reader.swapped = false;
	for (; page_reader_next(&reader, &event); record = reader.next, events++) {
		const uint32_t word = page_u32(record, false), size = reader.next - record - 4;
		const uint32_t type = big_endian ? word >> RECORD_DELTA_BITS : word & 31;
		const uint32_t delta = big_endian ? word & PAGE_LENGTH_MASK : word >> 5;
		const uint8_t *bytes = record + 4;
		uint32_t number = previous->usual;

		if (is_same(pages, &history->bodies[number], bytes, size, type)) {
			step = put_step(step, TOKEN_USUAL, delta);
		} else if (is_same(pages, &history->bodies[previous->alternative], bytes, size,
				   type)) {
			number = previous->alternative;
			step = put_step(step, TOKEN_ALTERNATIVE, delta);
		} else {
			const struct body body = { .offset = bytes - pages,
						   .size = size,
						   .type = type };

			steps->at = step;
			number = put_unexpected(encoder, body, delta, event);
			step = steps->at;
		}
		previous = history_follow(history, previous, number);
	}
	steps->at = put_step(step, TOKEN_OTHER, 0);
	put_byte(&encoder->columns[COLUMN_LAYOUT], OTHER_END_OF_PAGE);
	put_bytes(&encoder->columns[COLUMN_WORDS], record,
		  page + page_extent(encoder->layout, page) - record);
	encoder->previous = previous;

	summary->last_ts = event.ts;
	if (summary->events == 0 && page_reader_next(&opened, &event))
		summary->first_ts = event.ts;
	summary->events += events;
}

void columns_from_pages(struct column *columns, struct history *history,
			const struct page_layout *layout, const uint8_t *pages, uint32_t count,
			const struct pack_observer *observer, struct packed *summary)
{
	struct encoder encoder = {
		.columns = columns,
		.history = history,
		.layout = layout,
		.pages = pages,
		.observer = observer,
		.summary = summary,
		.previous = history->bodies,
	};

	history_reset(history);
	memset(history->by_hash, 0, sizeof(history->by_hash));
	for (uint32_t i = 0; i < count; i++)
		encode_page(&encoder, pages + (size_t)i * layout->size);
}
