#include "common/frames/pace.h"

#include <string.h>

#include "common/util/macros.h"
#include "common/util/units.h"

enum {
	WINDOW = 2 * PACE_NEIGHBOURS + 1,
	/* Above the median, so that 24 fps at 60 Hz (33, 50, 33, 50 ms) is a steady pace. A
	 * percentile keeps edges: a lasting change of rate is a new pace from its first frame on.
	 */
	PACE_PERCENTILE = 60,
	LONGEST_CADENCE = 8, /* intervals, before the pattern repeats */
};

/* Less than a refresh at 240 Hz is not seen. */
#define MIN_DELAY_NS (4 * NS_PER_MS)
#define QUICK_PACE_NS (50 * NS_PER_MS)
#define SLOWEST_EVEN_PACE_NS (250 * NS_PER_MS)

/* Intervals as numbers of refreshes. */
struct grid {
	uint64_t steps[WINDOW];
	size_t count, at;
};

static void insert_in_order(uint64_t *sorted, size_t count, uint64_t value)
{
	for (; count && sorted[count - 1] > value; count--)
		sorted[count] = sorted[count - 1];
	sorted[count] = value;
}

void sort_durations(uint64_t *values, size_t count)
{
	for (size_t sorted = 1; sorted < count; sorted++)
		insert_in_order(values, sorted, values[sorted]);
}

static void slide(struct pace_window *window, const uint64_t *durations_ns, size_t first,
		  size_t end)
{
	uint64_t *const sorted = window->sorted;

	if (first >= window->end)
		window->first = window->end = first;
	for (; window->first < first; window->first++) {
		const size_t count = window->end - window->first;
		size_t at = 0;

		while (sorted[at] != durations_ns[window->first])
			at++;
		memmove(sorted + at, sorted + at + 1, (count - at - 1) * sizeof(*sorted));
	}
	for (; window->end < end; window->end++)
		insert_in_order(sorted, window->end - first, durations_ns[window->end]);
}

/* Fills `grid`. Returns whether nearly all the intervals are multiples of `unit_ns`. */
static bool fit_grid(struct grid *grid, const uint64_t *durations_ns, uint64_t unit_ns,
		     uint64_t tolerance_ns)
{
	size_t fitting = 0;

	for (size_t i = 0; unit_ns && i < grid->count; i++) {
		/* Most take one, which needs no division. */
		grid->steps[i] = durations_ns[i] + unit_ns / 2 - unit_ns < unit_ns
					 ? 1
					 : refreshes_in(durations_ns[i], unit_ns);
		fitting += grid->steps[i] &&
			   is_near(durations_ns[i], grid->steps[i] * unit_ns, tolerance_ns);
	}
	return unit_ns && fitting * 5 >= grid->count * 4;
}

/*
 * Whether `longer` alternates with one refresh less in a fixed pattern, as an even rate does on a
 * display of another. If it is rare, it is a miss however regularly it comes.
 */
static bool is_cadence(const struct grid *grid, uint64_t longer)
{
	size_t long_ones = 0, short_ones = 0;

	for (size_t i = 0; i < grid->count; i++) {
		long_ones += grid->steps[i] == longer;
		short_ones += grid->steps[i] == longer - 1;
	}
	if (long_ones < 4 || (long_ones + 1) * 3 < short_ones)
		return false;
	for (size_t period = 2; period <= LONGEST_CADENCE && period * 3 <= grid->count; period++) {
		size_t breaks = 0;

		for (size_t i = period; i < grid->count; i++)
			breaks += grid->steps[i] != grid->steps[i - period];
		/* One stall breaks it twice. A few misses in a row repeat nothing. */
		if (breaks * 8 <= grid->count - period && breaks < long_ones)
			return true;
	}
	return false;
}

/*
 * Whether a series that mostly takes two refreshes keeps showing that it aims at one. A single
 * refresh next to a longer interval only makes up for that.
 */
static bool aims_at_every_refresh(const struct grid *grid)
{
	const uint64_t *steps = grid->steps;
	size_t singles = 0, runs = 0, first = grid->at, last = grid->at;

	for (size_t i = 0; i < grid->count; i++) {
		if (steps[i] != 1 || (i && steps[i - 1] > 2) ||
		    (i + 1 < grid->count && steps[i + 1] > 2))
			continue;
		singles++;
		runs += !i || steps[i - 1] != 1;
	}
	while (first && steps[first - 1] == 2)
		first--;
	while (last + 1 < grid->count && steps[last + 1] == 2)
		last++;
	return runs >= 3 && singles * 8 >= grid->count && last - first < PACE_NEIGHBOURS;
}

static uint64_t pace_on_grid(const struct grid *grid, uint64_t usual_ns, uint64_t unit_ns)
{
	const uint64_t usual = refreshes_in(usual_ns, unit_ns);

	if (grid->steps[grid->at] == usual + 1 && is_cadence(grid, usual + 1))
		return (usual + 1) * unit_ns;
	if (usual == 2 && aims_at_every_refresh(grid) && !is_cadence(grid, 2))
		return unit_ns;
	return usual_ns;
}

static bool is_even(const uint64_t *durations_ns, size_t count, uint64_t usual_ns)
{
	size_t near = 0;

	for (size_t i = 0; i < count; i++)
		near += is_near(durations_ns[i], usual_ns, usual_ns / 4);
	return near >= 4 && near * 4 >= count * 3;
}

struct pace pace_of(const struct neighbourhood *around)
{
	const size_t first = minus(around->at, PACE_NEIGHBOURS);
	const size_t count = MIN(around->count, around->at + PACE_NEIGHBOURS + 1) - first;
	const uint64_t *durations_ns = around->durations_ns + first;
	struct grid grid = { .count = count, .at = around->at - first };
	struct pace_window own = { 0 }, *window = around->window ?: &own;
	const uint64_t *sorted = window->sorted;

	slide(window, around->durations_ns, first, first + count);

	/* Without a refresh, the shorter intervals may show one, if the rest fit it closely. */
	const uint64_t unit_ns = around->refresh_ns ?: percentile(sorted, count, 15);
	struct pace pace = { .usual_ns = percentile(sorted, count, PACE_PERCENTILE) };
	uint64_t allowance_ns = pace.usual_ns / 2;

	if (unit_ns <= QUICK_PACE_NS &&
	    fit_grid(&grid, durations_ns, unit_ns, unit_ns / (around->refresh_ns ? 4 : 10))) {
		pace.usual_ns = pace_on_grid(&grid, pace.usual_ns, unit_ns);
		allowance_ns = MIN(pace.usual_ns / 2, unit_ns / 4 * 3);
	}
	pace.limit_ns = pace.usual_ns + MAX(allowance_ns, MIN_DELAY_NS);
	pace.animating = pace.usual_ns <= QUICK_PACE_NS + MIN_DELAY_NS ||
			 (pace.usual_ns <= SLOWEST_EVEN_PACE_NS &&
			  is_even(durations_ns, count, pace.usual_ns));
	return pace;
}
