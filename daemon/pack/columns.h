/*
 * The method PACK_RECORDS splits pages into columns, leaving out what repeats. It knows the framing
 * of records and the fields that all share, and nothing about any event.
 *
 * A record here is all that page_reader_next() steps over for one event, so time extensions and
 * discarded events belong to the event after them. It has a delta and a type, both from its first
 * word, and a body, which is the rest. Each record becomes a little-endian step of one to four
 * bytes: from the lowest bit, a token (2 bits), the number of further bytes (2 bits), and the
 * delta. Steps are mostly timing noise, so entropy coding is left to where events are sparse: see
 * steps.h.
 *
 * Both directions build the same `struct history` as they go, so none of it is stored.
 */
#pragma once

#include "daemon/pack/packer.h"

enum column_id {
	COLUMN_STEPS,
	COLUMN_LAYOUT, /* page headers, and how to build each fresh body */
	COLUMN_WORDS,  /* the bytes of fresh bodies, and what follows a page's last event */
	COLUMN_COUNT,
};

enum token {
	TOKEN_USUAL,       /* the body that followed the previous record's body last time */
	TOKEN_ALTERNATIVE, /* the one that followed it before that */
	TOKEN_KNOWN,       /* an earlier body, whose 16-bit number follows the step */
	TOKEN_OTHER,       /* see the next byte of COLUMN_LAYOUT */
};

enum other {
	OTHER_CHANGED, /* a shape and a bit per word: the last body of that shape, with changes */
	OTHER_NEW,     /* a shape, a type and a 32-bit size: a body in full */
	OTHER_END_OF_PAGE,
};

enum {
	HISTORY_BODIES = 4096, /* numbers wrap around, and the oldest body is forgotten */
	HISTORY_SHAPES = 256,  /* a shape is a hash of an event's id, size and thread */
	COLUMN_SLACK = 8,      /* bytes after a column that may be touched, but mean nothing */
};

struct column {
	uint8_t *start, *at, *end;
};

struct step {
	enum token token;
	uint32_t delta;
	uint32_t size; /* in its column */
};

/* Both touch four bytes, whatever the step's size. */
static inline uint8_t *put_step(uint8_t *at, enum token token, uint32_t delta)
{
	const uint32_t further = (31 - __builtin_clz(delta << 4 | 1)) / 8;
	const uint32_t step = htole32(delta << 4 | further << 2 | token);

	memcpy(at, &step, sizeof(step));
	return at + 1 + further;
}

static inline struct step step_at(const uint8_t *at)
{
	const uint32_t step = le32toh(page_u32(at, false)), further = step >> 2 & 3;

	return (struct step){ step & 3, (step & UINT32_MAX >> (24 - 8 * further)) >> 4,
			      1 + further };
}

struct body {
	uint32_t offset; /* in the pages */
	uint32_t size;
	uint16_t usual, alternative; /* the numbers of its last two different successors */
	uint16_t type, shape;
};

/* Body 0 starts empty, matches nothing, and is what every table holds at first. */
struct history {
	struct body bodies[HISTORY_BODIES];
	uint16_t last_of_shape[HISTORY_SHAPES];
	uint16_t by_hash[HISTORY_BODIES]; /* only for packing */
	uint32_t added;
};

static inline void history_reset(struct history *history)
{
	history->bodies[0] = (struct body){ 0 };
	memset(history->last_of_shape, 0, sizeof(history->last_of_shape));
	history->added = 1;
}

/* Returns the body's number. */
static inline uint32_t history_add(struct history *history, struct body body)
{
	const uint32_t number = history->added++ % HISTORY_BODIES;

	history->bodies[number] = body;
	return number;
}

/* Notes which body came after `previous`, and returns it. */
static inline struct body *history_follow(struct history *history, struct body *previous,
					  uint32_t number)
{
	struct body *body = &history->bodies[number];

	if (previous->usual != number) {
		previous->alternative = previous->usual;
		previous->usual = number;
	}
	history->last_of_shape[body->shape] = number;
	return body;
}

/* The bytes of a page that mean something: all of them, if its length cannot be right. */
static inline uint32_t page_extent(const struct page_layout *layout, const uint8_t *page)
{
	const bool low_word_is_second = layout->long_size == 8 && page_is_big_endian(false);
	const uint32_t commit = page_u32(page + (low_word_is_second ? 12 : 8), false);
	const uint32_t count_size = commit & PAGE_LOSS_COUNTED ? layout->long_size : 0;

	return MIN(page_header_size(layout) + (commit & PAGE_LENGTH_MASK) + count_size,
		   layout->size);
}

/* Appends to the columns. Each needs room for as many bytes as the pages have, and the slack. */
void columns_from_pages(struct column *columns, struct history *history,
			const struct page_layout *layout, const uint8_t *pages, uint32_t count,
			const struct pack_observer *observer, struct packed *summary);

/* Returns false unless the columns describe exactly `count` pages. */
bool columns_to_pages(struct column *columns, struct history *history,
		      const struct page_layout *layout, uint8_t *pages, uint32_t count);
