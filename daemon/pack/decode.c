/* Columns to pages. Nothing in a column is trusted. */
#include "daemon/pack/columns.h"

struct decoder {
	struct column *columns;
	struct history *history;
	const struct page_layout *layout;
	uint8_t *pages;
	uint64_t page_ts;
	struct body *previous;
};

static inline bool take_byte(struct column *column, uint8_t *byte)
{
	if (column->at == column->end)
		return false;
	*byte = *column->at++;
	return true;
}

static inline bool take_bytes(struct column *column, void *bytes, size_t size)
{
	if (size > (size_t)(column->end - column->at))
		return false;
	memcpy(bytes, column->at, size);
	column->at += size;
	return true;
}

static inline bool take_step(struct column *column, enum token *token, uint32_t *delta)
{
	const struct step step = step_at(column->at);

	if (step.size > (size_t)(column->end - column->at))
		return false;
	column->at += step.size;
	*token = step.token;
	*delta = step.delta;
	return true;
}

static bool take_changes(struct column *columns, uint8_t *bytes, uint32_t size)
{
	for (uint32_t group = 0; group < size; group += 32) {
		uint8_t mask;

		if (!take_byte(&columns[COLUMN_LAYOUT], &mask))
			return false;
		for (; mask; mask &= mask - 1) {
			const uint32_t at = group + __builtin_ctz(mask) * 4;

			if (at + 4 > size || !take_bytes(&columns[COLUMN_WORDS], bytes + at, 4))
				return false;
		}
	}
	return true;
}

/* The next two write a body of at most `room` bytes to `to`, and return its number or -1. */
static inline int repeat_body(struct decoder *decoder, uint32_t number, uint8_t *to, size_t room)
{
	const struct body *body = &decoder->history->bodies[number];

	if (body->size == 0 || body->size > room)
		return -1;
	memcpy(to, decoder->pages + body->offset, body->size);
	return number;
}

static int take_fresh_body(struct decoder *decoder, uint8_t other, uint8_t *to, size_t room)
{
	struct column *columns = decoder->columns;
	struct history *history = decoder->history;
	struct body body = { .offset = to - decoder->pages };
	uint8_t shape, type;

	if (!take_byte(&columns[COLUMN_LAYOUT], &shape))
		return -1;
	body.shape = shape;
	if (other == OTHER_CHANGED) {
		const uint32_t last = history->last_of_shape[body.shape];

		body.size = history->bodies[last].size;
		body.type = history->bodies[last].type;
		body.usual = history->bodies[last].usual;
		if (repeat_body(decoder, last, to, room) < 0 ||
		    !take_changes(columns, to, body.size))
			return -1;
	} else {
		if (other != OTHER_NEW || !take_byte(&columns[COLUMN_LAYOUT], &type) ||
		    !take_bytes(&columns[COLUMN_LAYOUT], &body.size, sizeof(body.size)) ||
		    body.size > room || !take_bytes(&columns[COLUMN_WORDS], to, body.size))
			return -1;
		body.type = type;
	}
	return history_add(history, body);
}

static bool take_header(struct decoder *decoder, uint8_t *page)
{
	uint64_t advance;

	if (!take_bytes(&decoder->columns[COLUMN_LAYOUT], page, page_header_size(decoder->layout)))
		return false;
	memcpy(&advance, page, sizeof(advance));
	decoder->page_ts += advance;
	memcpy(page, &decoder->page_ts, sizeof(decoder->page_ts));
	return true;
}

static bool decode_page(struct decoder *decoder, uint8_t *page)
{
	struct history *history = decoder->history;
	struct column *columns = decoder->columns, steps = columns[COLUMN_STEPS];
	struct body *previous = decoder->previous;
	uint8_t *record = page + page_header_size(decoder->layout), *end;
	enum token token;
	uint32_t delta;

	if (!take_header(decoder, page))
		return false;
	end = page + page_extent(decoder->layout, page);
	memset(end, 0, page + decoder->layout->size - end);

	while (take_step(&steps, &token, &delta)) {
		const size_t left = end - record;
		uint16_t known = token == TOKEN_USUAL ? previous->usual : previous->alternative;
		uint8_t other = 0;
		uint32_t word;
		int number;

		if (token == TOKEN_KNOWN && (!take_bytes(&steps, &known, sizeof(known)) ||
					     known >= MIN(history->added, HISTORY_BODIES)))
			return false;
		if (token == TOKEN_OTHER && !take_byte(&columns[COLUMN_LAYOUT], &other))
			return false;
		if (other == OTHER_END_OF_PAGE) {
			columns[COLUMN_STEPS] = steps;
			decoder->previous = previous;
			return take_bytes(&columns[COLUMN_WORDS], record, left);
		}
		if (left < 8)
			return false;
		number = token == TOKEN_OTHER
				 ? take_fresh_body(decoder, other, record + 4, left - 4)
				 : repeat_body(decoder, known, record + 4, left - 4);
		if (number < 0)
			return false;
		previous = history_follow(history, previous, number);
		word = page_is_big_endian(false)
			       ? (uint32_t)previous->type << RECORD_DELTA_BITS | delta
			       : delta << 5 | previous->type;
		memcpy(record, &word, sizeof(word));
		record += sizeof(word) + previous->size;
	}
	return false;
}

bool columns_to_pages(struct column *columns, struct history *history,
		      const struct page_layout *layout, uint8_t *pages, uint32_t count)
{
	struct decoder decoder = {
		.columns = columns,
		.history = history,
		.layout = layout,
		.pages = pages,
		.previous = history->bodies,
	};

	history_reset(history);
	for (uint32_t i = 0; i < count; i++)
		if (!decode_page(&decoder, pages + (size_t)i * layout->size))
			return false;
	for (int id = 0; id < COLUMN_COUNT; id++)
		if (columns[id].at != columns[id].end)
			return false;
	return true;
}
