#include "analysis/read/bytes/tape.h"

#include <glib.h>

#include "analysis/read/bytes/sorter.h"

/* Unpacking reads 8 bytes at a time, so this many follow a block's items. */
enum {
	SLACK_BYTES = 8
};

static void tape_free(void *pointer)
{
	struct tape *tape = pointer;

	g_free(tape->blocks);
	g_free(tape->packed);
	g_free(tape);
}

struct tape *tape_new(struct shelf *shelf, size_t item_size)
{
	struct tape *tape = g_malloc0(sizeof(*tape) + 8 * MAX(howmany(item_size, 8), TAPE_KEYS));

	tape->shelf = shelf;
	tape->item_size = item_size;
	tape->blocks = g_new0(struct tape_block, 1);
	shelf_adopt(shelf, tape, tape_free);
	return tape;
}

void tape_make_room(struct tape *tape, size_t size)
{
	tape->packed_room = tape->packed_size + tape->packed_size / 2 + size;
	tape->packed = g_realloc(tape->packed, tape->packed_room + SLACK_BYTES);
}

void tape_close_block(struct tape *tape)
{
	const size_t full = tape->length / TAPE_BLOCK_ITEMS;
	const size_t size = TAKE_VALUE(tape->packed_size, 0) + SLACK_BYTES;

	if (!(full & (full - 1)))
		tape->blocks = g_renew(struct tape_block, tape->blocks, 2 * full);
	tape->blocks[full - 1] = (struct tape_block){ { tape->latest[0], tape->latest[1] },
						      shelf_put(tape->shelf, tape->packed, size),
						      size };
	tape->blocks[full] = (struct tape_block){ 0 };
}

static uint64_t load_word(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

/* It may write up to 7 bytes past the last item. */
static void unpack_items(const uint8_t *at, size_t count, size_t item_size, char *items)
{
	static const uint64_t masks[16] = {
		0,          0xff,         0xffff,         0xffffff,
		0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
		UINT64_MAX
	};
	const size_t words = howmany(item_size, 8);
	uint64_t latest[TAPE_MOST_WORDS] = { 0 };

	for (; count--; items += item_size) {
		uint64_t sizes = load_word(at);

		at += howmany(words, 2);
		for (size_t i = 0; i < words; i++, sizes >>= 4) {
			const uint64_t code = load_word(at) & masks[sizes & 15];

			at += sizes & 15;
			latest[i] += code >> 1 ^ -(code & 1);
			memcpy(items + 8 * i, &latest[i], 8);
		}
	}
}

static size_t items_in(const struct tape *tape, size_t block)
{
	return MIN(tape->length - block * TAPE_BLOCK_ITEMS, TAPE_BLOCK_ITEMS);
}

const void *tape_unpack(struct tape *tape, size_t block, bool must_last)
{
	struct tape_block *own = &tape->blocks[block];
	const size_t count = items_in(tape, block), size = count * tape->item_size + SLACK_BYTES;
	void *items;

	if (must_last || !shelf_is_crowded(tape->shelf)) {
		items = shelf_lend(tape->shelf, size, &own->items);
	} else if (tape->peeked && tape->peeked_block == block) {
		return tape->peeked;
	} else {
		items = shelf_scratch(tape->shelf, size, &tape->peeked);
		tape->peeked_block = block;
	}
	unpack_items(own->size ? shelf_fetch(tape->shelf, own->place, own->size) : tape->packed,
		     count, tape->item_size, items);
	return items;
}

/* Searches follow each other closely in time, so it first tries the latest one's block. */
static size_t find_block(struct tape *tape, size_t key, uint64_t ts_ns)
{
	const struct tape_block *blocks = tape->blocks;
	size_t low = 0, high = tape->length / TAPE_BLOCK_ITEMS, at = tape->found / TAPE_BLOCK_ITEMS;

	if ((at == high || blocks[at].keys[key] >= ts_ns) &&
	    (at == 0 || blocks[at - 1].keys[key] < ts_ns))
		return at;
	while (low < high) {
		at = low + (high - low) / 2;
		if (blocks[at].keys[key] < ts_ns)
			low = at + 1;
		else
			high = at;
	}
	return low;
}

static uint64_t key_of(const char *item, size_t key)
{
	uint64_t value;

	memcpy(&value, item + 8 * key, sizeof(value));
	return value;
}

size_t tape_search(struct tape *tape, size_t key, uint64_t ts_ns)
{
	if (!tape)
		return 0;

	const size_t first = find_block(tape, key, ts_ns) * TAPE_BLOCK_ITEMS,
		     size = tape->item_size;
	size_t count = items_in(tape, first / TAPE_BLOCK_ITEMS), at = 0;

	if (!count)
		return tape->found = first;

	const char *items = tape_item(tape, first, size, false);

	/* A walk along the tape asks for the same item again, or for one next to it. */
	for (size_t near = tape->found - first - 1, tries = 3; tries--; near++)
		if (near && near < count && key_of(items + near * size, key) >= ts_ns) {
			if (key_of(items + (near - 1) * size, key) < ts_ns)
				return tape->found = first + near;
			break;
		}
	for (; count > 1; count -= count / 2)
		at += key_of(items + (at + count / 2) * size, key) < ts_ns ? count / 2 : 0;
	return tape->found = first + at + (key_of(items + at * size, key) < ts_ns);
}

int tape_sort_by(struct tape **tape, size_t key, struct error *err)
{
	struct tape *old = *tape, *sorted = NULL;

	if (!old || !old->is_unsorted[key])
		return 0;

	CLEANUP(sorter_freep) struct sorter *sorter = sorter_new();
	const struct sorted_record *record;
	int result = shelf_check(old->shelf, err);

	for (size_t i = 0; result == 0 && i < old->length; i++) {
		const char *item = tape_item(old, i, old->item_size, false);

		memcpy(sorter_add(sorter,
				  (struct sorted_record){ key_of(item, key), old->item_size }),
		       item, old->item_size);
	}
	if (result < 0 || sorter_finish(sorter, err) < 0)
		return error_result(err);
	while ((result = sorter_next(sorter, &record, err)) > 0)
		tape_add(old->shelf, &sorted, record + 1, old->item_size);
	*tape = sorted;
	return result ?: shelf_check(old->shelf, err);
}
