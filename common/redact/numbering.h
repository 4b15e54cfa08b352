/*
 * Numbers for secrets, by the order in which they appear. Such a number tells nothing of its
 * secret, whatever dictionary is tried.
 */
#pragma once

#include <stdint.h>

enum {
	NUMBERING_LIMIT = 1 << 19 /* keys, which take 12 MiB */
};

/* Zeroed, it is empty. */
struct numbering {
	struct numbering_slot *slots;
	uint32_t count, slot_count;
};

/* 0 for a key that has none. */
uint32_t numbering_find(const struct numbering *numbering, uint64_t key);
/* Says that the key will soon be looked up. */
void numbering_prefetch(const struct numbering *numbering, uint64_t key);
/*
 * Gives a key that has no number the one after `*last`, and counts that up. Returns the key's
 * number; or 0 if `*last` has reached `most`, past NUMBERING_LIMIT, or when out of memory.
 */
uint32_t numbering_assign(struct numbering *numbering, uint64_t key, uint32_t *last, uint32_t most);
void numbering_deinit(struct numbering *numbering);
