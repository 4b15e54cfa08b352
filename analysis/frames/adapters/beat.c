#include "analysis/frames/adapters/beat.h"

#include "common/util/units.h"

#define QUICKEST_NS (2 * NS_PER_MS)
#define SLOWEST_NS (45 * NS_PER_MS)

enum {
	REACH = 8, /* ticks on each side */
	FEWEST_PERIODS = 3,
};

static uint64_t tick_at(GArray *ticks, size_t index)
{
	return index < ticks->len ? g_array_index(ticks, uint64_t, index) : 0;
}

static size_t first_from(GArray *ticks, uint64_t ts_ns)
{
	return sorted_search(ticks, sizeof(uint64_t), 0, ts_ns);
}

bool beat_add(GArray *ticks, uint64_t ts_ns)
{
	if (ticks->len && ts_ns < tick_at(ticks, ticks->len - 1) + QUICKEST_NS)
		return false;
	g_array_append_val(ticks, ts_ns);
	return true;
}

GArray *beat_of_sign(const GArray *notes, unsigned int sign)
{
	GArray *ticks = NEW_ARRAY(uint64_t);

	for (size_t i = 0; i < notes->len; i++)
		if (note_at(notes, i)->sign == sign)
			beat_add(ticks, note_at(notes, i)->start_ns);
	return ticks;
}

/* Skipped ticks make some periods long, and a late one makes the next short. */
uint64_t beat_refresh_ns(GArray *ticks, uint64_t ts_ns)
{
	const size_t at = first_from(ticks, ts_ns);
	uint64_t periods[2 * REACH];
	size_t count = 0, first = 0;

	for (size_t i = minus(at, REACH) + 1; i <= at + REACH && i < ticks->len; i++)
		if (tick_at(ticks, i) - tick_at(ticks, i - 1) <= SLOWEST_NS)
			periods[count++] = tick_at(ticks, i) - tick_at(ticks, i - 1);
	if (count < FEWEST_PERIODS)
		return BEAT_60_HZ_NS;
	sort_durations(periods, count);

	const uint64_t typical_ns = periods[count / 3];

	while (!is_near(periods[first], typical_ns, typical_ns / 4))
		first++;
	while (!is_near(periods[count - 1], typical_ns, typical_ns / 4))
		count--;
	return periods[(first + count) / 2];
}

uint64_t beat_before(GArray *ticks, uint64_t ts_ns)
{
	const size_t after = first_from(ticks, ts_ns + 1);

	return after ? tick_at(ticks, after - 1) : 0;
}

uint64_t beat_after(GArray *ticks, uint64_t ts_ns)
{
	return tick_at(ticks, first_from(ticks, ts_ns));
}
