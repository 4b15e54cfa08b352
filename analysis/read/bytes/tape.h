/*
 * An array that takes half a byte of memory for each item, however long it grows. The items are
 * packed in blocks on a shelf, and a block is unpacked when one of its items is asked for.
 *
 * Add every item before reading any. An item is a struct that begins with one or two times, by
 * which it can be found. NULL is an empty tape, and a tape lasts as long as its shelf.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "analysis/read/bytes/shelf.h"

enum {
	TAPE_BLOCK_ITEMS = 64,
	TAPE_KEYS = 2,
	TAPE_MOST_WORDS = 16, /* of an item */
};

/* All of these two is private. */
struct tape_block {
	uint64_t keys[TAPE_KEYS]; /* of its last item */
	uint64_t place : 48, size : 16;
	void *items; /* NULL unless it is unpacked */
};

struct tape {
	size_t length;
	uint8_t *packed; /* the items after the last full block */
	uint32_t packed_size, packed_room;
	uint32_t item_size;
	bool is_unsorted[TAPE_KEYS];
	struct shelf *shelf;
	struct tape_block *blocks; /* the full ones, and one more */
	size_t found;              /* by the latest search */
	size_t peeked_block;
	void *peeked;
	uint64_t latest[]; /* the words of the last item */
};

struct tape *tape_new(struct shelf *shelf, size_t item_size);
void tape_make_room(struct tape *tape, size_t size);
void tape_close_block(struct tape *tape);
const void *tape_unpack(struct tape *tape, size_t block, bool must_last);

static inline size_t tape_length(const struct tape *tape)
{
	return tape ? tape->length : 0;
}

/*
 * An item is packed as 4 bits for each of its 64-bit words, and then that many bytes of each
 * word's difference from the item before, with the sign in the lowest bit.
 */
static inline __attribute__((always_inline)) void tape_add(struct shelf *shelf, struct tape **to,
							   const void *item, size_t size)
{
	const size_t words = howmany(size, 8), head_size = howmany(words, 2);
	struct tape *tape = *to ?: (*to = tape_new(shelf, size));
	uint64_t own[TAPE_MOST_WORDS], sizes = 0;

	if (tape->packed_room - tape->packed_size < 8 * (words + 1))
		tape_make_room(tape, 8 * (words + 1));

	uint8_t *const head = tape->packed + tape->packed_size, *at = head + head_size;

	own[words - 1] = 0;
	memcpy(own, item, size);
	for (size_t i = 0; i < MIN(words, TAPE_KEYS); i++)
		tape->is_unsorted[i] |= own[i] < tape->latest[i];
	/* Each block can be unpacked alone. */
	if (tape->length % TAPE_BLOCK_ITEMS == 0)
		memset(tape->latest, 0, 8 * words);
#pragma GCC unroll 16
	for (size_t i = 0; i < words; i++) {
		const uint64_t change = own[i] - tape->latest[i];

		if (!change)
			continue;

		const uint64_t code = change << 1 ^ -(change >> 63), bytes = htole64(code);
		const uint64_t count = (63 ^ __builtin_clzll(code)) / 8U + 1;

		tape->latest[i] = own[i];
		memcpy(at, &bytes, sizeof(bytes));
		at += count;
		sizes |= count << 4 * i;
	}
	sizes = htole64(sizes);
	memcpy(head, &sizes, head_size);
	tape->packed_size += at - head;
	if (++tape->length % TAPE_BLOCK_ITEMS == 0)
		tape_close_block(tape);
}

static inline const void *tape_item(struct tape *tape, size_t index, size_t size, bool must_last)
{
	const size_t block = index / TAPE_BLOCK_ITEMS;
	const char *items = tape->blocks[block].items ?: tape_unpack(tape, block, must_last);

	return items + index % TAPE_BLOCK_ITEMS * size;
}

size_t tape_search(struct tape *tape, size_t key, uint64_t ts_ns);
int tape_sort_by(struct tape **tape, size_t key, struct error *err);

#define TAPE_KEY(type, member)                                                                     \
	({                                                                                         \
		_Static_assert(offsetof(type, member) / 8 < TAPE_KEYS, "not a leading time");      \
		offsetof(type, member) / 8;                                                        \
	})

/* Whatever lies between members would pack badly, and alarm a memory checker. */
#if __has_builtin(__builtin_clear_padding)
#define TAPE_CLEAR_PADDING(item) __builtin_clear_padding(item)
#else
#define TAPE_CLEAR_PADDING(item) (void)(item)
#endif

/* Makes the tape at `*to` if there is none. */
#define TAPE_ADD(shelf, to, item)                                                                  \
	({                                                                                         \
		__auto_type copy_ = *(item);                                                       \
                                                                                                   \
		_Static_assert(sizeof(copy_) <= 8 * (size_t)TAPE_MOST_WORDS, "too large");         \
		TAPE_CLEAR_PADDING(&copy_);                                                        \
		tape_add(shelf, to, &copy_, sizeof(copy_));                                        \
	})

/* The item lasts, at one address, until shelf_tidy(). */
#define TAPE_AT(tape, type, index) ((const type *)tape_item(tape, index, sizeof(type), true))
/* For a scan of any length: the item lasts only until the next call on any tape of its shelf. */
#define TAPE_PEEK(tape, type, index) ((const type *)tape_item(tape, index, sizeof(type), false))

/* The index of the first item whose `member` is at least `ts_ns`, or the tape's length. */
#define TAPE_FIRST_FROM(tape, type, member, ts_ns) tape_search(tape, TAPE_KEY(type, member), ts_ns)
/* Items with equal times keep their order. It may replace the tape at `*tape`. */
#define TAPE_SORT(tape, type, member, err) tape_sort_by(tape, TAPE_KEY(type, member), err)
