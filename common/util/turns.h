/* Merges sources that are each in order of time: a heap of their next times, the earliest first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct turn {
	uint64_t ts;
	void *source; /* all in one array, whose order decides between equal times */
};

/* The owner gives `heap` room for every source. */
struct turns {
	struct turn *heap;
	size_t count;
};

static inline bool turn_precedes(struct turn a, struct turn b)
{
	return (a.ts < b.ts) | ((a.ts == b.ts) & (a.source < b.source));
}

static inline void turns_add(struct turns *turns, struct turn turn)
{
	size_t at = turns->count++;

	for (; at && turn_precedes(turn, turns->heap[(at - 1) / 2]); at = (at - 1) / 2)
		turns->heap[at] = turns->heap[(at - 1) / 2];
	turns->heap[at] = turn;
}

static inline void turns_replace_first(struct turns *turns, struct turn turn)
{
	struct turn *heap = turns->heap;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < turns->count; at = child) {
		child += child + 1 < turns->count && turn_precedes(heap[child + 1], heap[child]);
		if (!turn_precedes(heap[child], turn))
			break;
		heap[at] = heap[child];
	}
	heap[at] = turn;
}

static inline void turns_remove_first(struct turns *turns)
{
	turns->count--;
	turns_replace_first(turns, turns->heap[turns->count]);
}
