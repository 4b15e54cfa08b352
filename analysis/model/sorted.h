/* Searching a GArray whose items are in the order of a time that they hold. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/frames/pace.h"

#define NEW_ARRAY(type) g_array_new(false, false, sizeof(type))
/* For one of the many that live briefly, whose growing would cost more than their use. */
#define NEW_ARRAY_FOR(type, count) g_array_sized_new(false, false, sizeof(type), count)

static inline size_t sorted_search(GArray *array, size_t size, size_t offset, uint64_t ts_ns)
{
	size_t low = 0, high = array->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)(array->data + middle * size + offset) < ts_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The index of the first item whose `member` is at least `ts_ns`, or the array's length. */
#define FIRST_FROM(array, type, member, ts_ns)                                                     \
	sorted_search(array, sizeof(type), offsetof(type, member), ts_ns)

/* Orders times, and structs that begin with one. */
static inline int compare_times(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

struct interval {
	uint64_t start_ns, end_ns;
};

/* Sorts an array of struct interval, and joins those that touch. */
static inline void intervals_merge(GArray *array)
{
	struct interval *items = (struct interval *)array->data;
	size_t count = 0;

	g_array_sort(array, compare_times);
	for (size_t i = 0; i < array->len; i++) {
		if (count && items[i].start_ns <= items[count - 1].end_ns)
			items[count - 1].end_ns = MAX(items[count - 1].end_ns, items[i].end_ns);
		else
			items[count++] = items[i];
	}
	g_array_set_size(array, count);
}

/* Whether [start_ns, end_ns] touches one of the merged intervals. */
static inline bool intervals_touch(GArray *array, uint64_t start_ns, uint64_t end_ns)
{
	size_t i = FIRST_FROM(array, struct interval, end_ns, start_ns);

	return i < array->len && g_array_index(array, struct interval, i).start_ns <= end_ns;
}

/* How much of [start_ns, end_ns] the merged intervals cover. */
static inline uint64_t intervals_cover(GArray *array, uint64_t start_ns, uint64_t end_ns)
{
	const struct interval *items = (struct interval *)array->data;
	uint64_t covered_ns = 0;

	for (size_t i = FIRST_FROM(array, struct interval, end_ns, start_ns);
	     i < array->len && items[i].start_ns < end_ns; i++)
		covered_ns += overlap_ns(items[i].start_ns, items[i].end_ns, start_ns, end_ns);
	return covered_ns;
}

/* Sorts an array of uint64_t. 0 if it is empty. */
static inline uint64_t median_of(GArray *values)
{
	if (values->len <= 32)
		sort_durations((uint64_t *)values->data, values->len);
	else
		g_array_sort(values, compare_times);
	return values->len ? g_array_index(values, uint64_t, values->len / 2) : 0;
}
