/* Pages to columns. Every recorded event passes through here, so speed decides its form. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/trace/event_format.h"
#include "daemon/pack/columns.h"

/* The kernel's copy can leave pages outside the nearer caches. */
#define PREFETCH_BYTES 2048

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
static inline __attribute__((always_inline)) bool same_bytes(const uint8_t *a, const uint8_t *b,
							     size_t size)
{
	typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));
	block differences = { 0 };

#define DIFFER(at) (*(const block *)(a + (at)) ^ *(const block *)(b + (at)))
	if (size >= 32) {
		/* From both ends, overlapping as need be, so that most sizes take no loop. */
		differences = DIFFER(0) | DIFFER(16) | DIFFER(size - 32) | DIFFER(size - 16);
		for (size_t at = 32; at + 32 < size; at += 32)
			differences |= DIFFER(at) | DIFFER(at + 16);
	} else if (size >= 16) {
		differences = DIFFER(0) | DIFFER(size - 16);
	} else {
		for (size_t at = 0; at < size; at += 4)
			if (page_u32(a + at, false) != page_u32(b + at, false))
				return false;
	}
#undef DIFFER
	return !(differences[0] | differences[1]);
}

/* A short event's type gives its size. */
static inline __attribute__((always_inline)) bool
is_short_event(const uint8_t *pages, const struct body *known, const uint8_t *bytes, uint32_t type)
{
	return known->type == type && same_bytes(pages + known->offset, bytes, type * 4);
}

static inline bool is_same(const uint8_t *pages, const struct body *known, const uint8_t *bytes,
			   uint32_t size, uint32_t type)
{
	return known->size == size && known->type == type &&
	       same_bytes(pages + known->offset, bytes, size);
}

/* A thread's own last event of a kind is most like its next. */
static uint8_t shape_of(const struct page_event *event, uint32_t body_size)
{
	const uint32_t kind = event_id(event) + (body_size << 14);

	return (kind + event_pid(event) * UINT32_C(0x85ebca6b)) * UINT32_C(0x9e3779b1) >> 24;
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

static inline uint32_t type_of(uint32_t word)
{
	return page_is_big_endian(false) ? word >> RECORD_DELTA_BITS : word & 31;
}

static inline uint32_t delta_of(uint32_t word)
{
	return page_is_big_endian(false) ? word & PAGE_LENGTH_MASK : word >> 5;
}

static void put_record(struct encoder *encoder, const uint8_t *record, const uint8_t *end,
		       const struct page_event *event)
{
	struct history *history = encoder->history;
	struct column *steps = &encoder->columns[COLUMN_STEPS];
	const uint8_t *pages = encoder->pages, *bytes = record + 4;
	const uint32_t word = page_u32(record, false), delta = delta_of(word);
	const uint32_t size = end - bytes, type = type_of(word);
	uint16_t *number = &encoder->previous->usual;

	if (is_same(pages, &history->bodies[*number], bytes, size, type)) {
		steps->at = put_step(steps->at, TOKEN_USUAL, delta);
	} else {
		number = &history->by_hash[XXH3_64bits(bytes, size) % HISTORY_BODIES];
		if (is_same(pages, &history->bodies[*number], bytes, size, type)) {
			steps->at = put_step(steps->at, TOKEN_KNOWN, delta);
			put_bytes(steps, number, sizeof(*number));
		} else {
			const struct body body = { .offset = bytes - pages,
						   .size = size,
						   .type = type };

			steps->at = put_step(steps->at, TOKEN_OTHER, delta);
			*number = put_fresh_body(encoder, body, event);
		}
	}
	encoder->previous = history_follow(history, encoder->previous, *number);
}

/*
 * Takes the events ahead for as long as they are short ones that the history predicts, and returns
 * their number. Most records are packed here, so it is kept small enough to run in registers.
 */
static __attribute__((noinline)) uint32_t put_predicted(struct encoder *encoder,
							struct page_reader *reader)
{
	struct history *history = encoder->history;
	struct body *previous = encoder->previous;
	const uint8_t *pages = encoder->pages, *record = reader->next, *end = reader->end;
	uint8_t *step = encoder->columns[COLUMN_STEPS].at;
	uint64_t ts = reader->ts;
	uint32_t count = 0;

	for (; end - record >= 8; count++) {
		const uint32_t word = page_u32(record, false), type = type_of(word),
			       size = type * 4;
		const uint8_t *bytes = record + 4;

		__builtin_prefetch(record + PREFETCH_BYTES);
		if (type - 1 >= RECORD_MAX_SHORT_TYPE || size > (size_t)(end - bytes))
			break;
		if (is_short_event(pages, &history->bodies[previous->usual], bytes, type)) {
			step = put_step(step, TOKEN_USUAL, delta_of(word));
			previous = history_follow(history, previous, previous->usual);
		} else if (is_short_event(pages, &history->bodies[previous->alternative], bytes,
					  type)) {
			step = put_step(step, TOKEN_ALTERNATIVE, delta_of(word));
			previous = history_follow(history, previous, previous->alternative);
		} else {
			break;
		}
		ts += delta_of(word);
		record = bytes + size;
	}
	encoder->previous = previous;
	encoder->columns[COLUMN_STEPS].at = step;
	reader->next = record;
	reader->ts = ts;
	return count;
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
	struct column *columns = encoder->columns;
	struct packed *summary = encoder->summary;
	struct page_reader reader;
	struct page_event event;
	const uint8_t *record;

	put_header(encoder, page);
	page_reader_init(&reader, encoder->layout, page);
	for (;;) {
		const uint32_t predicted = put_predicted(encoder, &reader);

		summary->events += predicted;
		if (predicted)
			summary->last_ts = reader.ts;
		record = reader.next;
		if (!page_reader_next(&reader, &event))
			break;
		put_record(encoder, record, reader.next, &event);
		/* Nothing predicts a chunk's first event. */
		if (summary->events++ == 0)
			summary->first_ts = event.ts;
		summary->last_ts = event.ts;
	}
	columns[COLUMN_STEPS].at = put_step(columns[COLUMN_STEPS].at, TOKEN_OTHER, 0);
	put_byte(&columns[COLUMN_LAYOUT], OTHER_END_OF_PAGE);
	put_bytes(&columns[COLUMN_WORDS], record,
		  page + page_extent(encoder->layout, page) - record);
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
