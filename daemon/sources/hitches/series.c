#include "daemon/sources/hitches/series.h"

#include <string.h>

#include "common/util/macros.h"

_Static_assert((int)SERIES_MARKS > (int)PACE_NEIGHBOURS, "too few frames to tell a pace");

struct series *series_find(struct series_table *table, enum series_kind kind, uint64_t key)
{
	for (struct series *series = table->items; series < table->items + table->count; series++)
		if (series->kind == kind && series->key == key)
			return series;
	return NULL;
}

static struct series *least_used(struct series_table *table)
{
	struct series *least = table->items;

	for (struct series *series = table->items; series < table->items + table->count; series++)
		if (series->used_ns < least->used_ns)
			least = series;
	return least;
}

struct series *series_use(struct series_table *table, enum series_kind kind, uint64_t key,
			  uint64_t now_ns)
{
	struct series *series = series_find(table, kind, key);

	if (!series) {
		series = table->count < SERIES_MAX ? &table->items[table->count++]
						   : least_used(table);
		memset(series, 0, sizeof(*series));
		series->kind = kind;
		series->key = key;
	}
	series->used_ns = now_ns;
	return series;
}

void series_remove(struct series_table *table, struct series *series)
{
	*series = table->items[--table->count];
}

void series_add(struct series *series, const struct mark *mark)
{
	series->marks[series->count++ % SERIES_MARKS] = *mark;
	series->is_reported = false;
}

const struct mark *series_mark(const struct series *series, size_t age)
{
	return age < MIN(series->count, SERIES_MARKS)
		       ? &series->marks[(series->count - 1 - age) % SERIES_MARKS]
		       : NULL;
}

struct neighbourhood series_neighbourhood(const struct series *series, uint64_t end_ns,
					  uint64_t durations_ns[PACE_NEIGHBOURS + 1])
{
	const size_t count = MIN(series->count, PACE_NEIGHBOURS + 1);

	for (size_t age = 0; age < count; age++) {
		const uint64_t start_ns = series_mark(series, age)->ts_ns;

		durations_ns[count - 1 - age] = TAKE_VALUE(end_ns, start_ns) - start_ns;
	}
	return (struct neighbourhood){ durations_ns, count, count - 1, series->refresh_ns };
}
