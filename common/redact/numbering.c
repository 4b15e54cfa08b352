#include "common/redact/numbering.h"

#include <stdbool.h>
#include <sys/mman.h>

#include "common/util/macros.h"

enum {
	FIRST_SLOT_COUNT = 256
};

struct numbering_slot {
	uint64_t key;
	uint32_t number; /* 0 in a free slot */
} __attribute__((packed));

static uint32_t first_place(uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
}

void numbering_prefetch(const struct numbering *numbering, uint64_t key)
{
	if (numbering->slots)
		__builtin_prefetch(
			&numbering->slots[first_place(key) & (numbering->slot_count - 1)]);
}

static struct numbering_slot *slot_of(const struct numbering *numbering, uint64_t key)
{
	for (uint32_t at = first_place(key);; at++) {
		struct numbering_slot *slot = &numbering->slots[at & (numbering->slot_count - 1)];

		if (!slot->number || slot->key == key)
			return slot;
	}
}

static bool grow(struct numbering *numbering)
{
	struct numbering grown = { NULL, numbering->count,
				   MAX(4 * numbering->slot_count, FIRST_SLOT_COUNT) };

	const size_t size = grown.slot_count * sizeof(*grown.slots);

	if (numbering->count == NUMBERING_LIMIT ||
	    (grown.slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
				0)) == MAP_FAILED)
		return false;
	/* Every lookup lands on another page, which with small pages is most of its time. */
	madvise(grown.slots, size, MADV_HUGEPAGE);
	for (uint32_t i = 0; i < numbering->slot_count; i++)
		if (numbering->slots[i].number)
			*slot_of(&grown, numbering->slots[i].key) = numbering->slots[i];
	numbering_deinit(numbering);
	*numbering = grown;
	return true;
}

uint32_t numbering_find(const struct numbering *numbering, uint64_t key)
{
	return numbering->count ? slot_of(numbering, key)->number : 0;
}

uint32_t numbering_assign(struct numbering *numbering, uint64_t key, uint32_t *last, uint32_t most)
{
	const uint32_t known = numbering_find(numbering, key);

	if (known || *last >= most ||
	    (numbering->count == numbering->slot_count / 2 && !grow(numbering)))
		return known;
	*slot_of(numbering, key) = (struct numbering_slot){ key, ++*last };
	numbering->count++;
	return *last;
}

void numbering_deinit(struct numbering *numbering)
{
	if (numbering->slots)
		munmap(numbering->slots, numbering->slot_count * sizeof(*numbering->slots));
	*numbering = (struct numbering){ 0 };
}
