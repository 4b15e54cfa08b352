#include "analysis/frames/figures.h"

#include "analysis/frames/sorted.h"
#include "common/util/units.h"

enum {
	NEIGHBOURS = 20, /* on each side */
	/* Above the median, so that 24 fps at 60 Hz (33, 50, 33, 50 ms) is a steady pace. */
	PACE_PERCENTILE = 60,
};

/* Less than a refresh at 240 Hz is not seen. */
#define MIN_DELAY_NS (4 * NS_PER_MS)

/* By nearest rank: the smallest value that at least `percent` of the values do not exceed. */
static uint64_t percentile(const uint64_t *sorted, size_t count, unsigned int percent)
{
	return sorted[((uint64_t)count * percent + 99) / 100 - 1];
}

/* A sorted window that slides over the durations. */
struct neighbourhood {
	uint64_t sorted[2 * NEIGHBOURS + 2];
	size_t count;
};

static void neighbourhood_add(struct neighbourhood *window, uint64_t value)
{
	size_t i = window->count++;

	for (; i && window->sorted[i - 1] > value; i--)
		window->sorted[i] = window->sorted[i - 1];
	window->sorted[i] = value;
}

static void neighbourhood_remove(struct neighbourhood *window, uint64_t value)
{
	size_t i = 0;

	while (i + 1 < window->count && window->sorted[i] != value)
		i++;
	for (window->count--; i < window->count; i++)
		window->sorted[i] = window->sorted[i + 1];
}

/* A percentile keeps edges: a lasting change of rate is a new pace from its first frame on. */
static void set_paces(struct frame **active, size_t count)
{
	struct neighbourhood window = { 0 };
	size_t added = 0;

	for (size_t i = 0; i < count; i++) {
		for (; added < count && added <= i + NEIGHBOURS; added++)
			neighbourhood_add(&window, frame_duration_ns(active[added]));
		if (i > NEIGHBOURS)
			neighbourhood_remove(&window,
					     frame_duration_ns(active[i - NEIGHBOURS - 1]));
		active[i]->pace_ns = percentile(window.sorted, window.count, PACE_PERCENTILE);
	}
}

static bool is_late(const struct frame *frame, uint64_t refresh_ns, uint64_t limit_ns)
{
	uint64_t allowance_ns = frame->pace_ns / 2;

	if (limit_ns)
		return frame_duration_ns(frame) > limit_ns;
	if (refresh_ns)
		allowance_ns = MIN(allowance_ns, refresh_ns / 4 * 3);
	return minus(frame_duration_ns(frame), frame->pace_ns) > MAX(allowance_ns, MIN_DELAY_NS);
}

static uint32_t missed_vblanks(const struct frame *frame, const struct frame_mark *start,
			       uint64_t refresh_ns)
{
	uint64_t taken = (frame_duration_ns(frame) + refresh_ns / 2) / refresh_ns;
	uint64_t usual = MAX((frame->pace_ns + refresh_ns / 2) / refresh_ns, 1);
	uint32_t counted = start[1].sequence - start[0].sequence;

	/* The counter is exact where an interrupt came late, but jumps when a display is reset. */
	if (start[0].sequence && start[1].sequence && counted <= taken + 1)
		taken = counted;
	return MIN(minus(taken, usual), UINT32_MAX);
}

void frames_judge(struct frame_series *series, const struct frame_mark *marks,
		  const struct frame_options *options)
{
	uint64_t idle_ns = options->idle_ns ? options->idle_ns : FRAME_DEFAULT_IDLE_NS;
	g_autofree struct frame **active = g_new(struct frame *, series->count);
	size_t count = 0;

	for (size_t i = 0; i < series->count; i++) {
		series->frames[i].idle = frame_duration_ns(&series->frames[i]) > idle_ns;
		if (!series->frames[i].idle)
			active[count++] = &series->frames[i];
	}
	set_paces(active, count);
	for (size_t i = 0; i < count; i++) {
		struct frame *frame = active[i];

		frame->late = is_late(frame, series->refresh_ns, options->late_ns);
		if (series->refresh_ns)
			frame->missed_vblanks = missed_vblanks(
				frame, &marks[frame - series->frames], series->refresh_ns);
	}
	series->figures = frames_figures(series, false);
}

static double rate(size_t intervals, uint64_t total_ns)
{
	return total_ns ? (double)intervals * NS_PER_S / (double)total_ns : 0;
}

struct frame_figures frames_figures(const struct frame_series *series, bool skip_lost)
{
	g_autofree uint64_t *sorted = g_new(uint64_t, series->count);
	struct frame_figures figures = { 0 };

	for (size_t i = 0; i < series->count; i++) {
		const struct frame *frame = &series->frames[i];

		if (frame->idle) {
			figures.idle++;
			figures.idle_ns += frame_duration_ns(frame);
		} else if (!skip_lost || !frame->lost) {
			sorted[figures.intervals++] = frame_duration_ns(frame);
			figures.total_ns += frame_duration_ns(frame);
			figures.late += frame->late;
			figures.missed_vblanks += frame->missed_vblanks;
		}
	}
	if (!figures.intervals)
		return figures;
	qsort(sorted, figures.intervals, sizeof(*sorted), compare_times);

	size_t slowest = howmany(figures.intervals, 100);
	uint64_t slowest_ns = 0;

	for (size_t i = figures.intervals - slowest; i < figures.intervals; i++)
		slowest_ns += sorted[i];
	figures.fps = rate(figures.intervals, figures.total_ns);
	figures.low_fps = rate(slowest, slowest_ns);
	figures.p50_ns = percentile(sorted, figures.intervals, 50);
	figures.p95_ns = percentile(sorted, figures.intervals, 95);
	figures.p99_ns = percentile(sorted, figures.intervals, 99);
	figures.worst_ns = sorted[figures.intervals - 1];
	return figures;
}

struct histogram frames_histogram(const struct frame_series *series)
{
	static const unsigned int halves[HISTOGRAM_BINS] = { 0, 1, 3, 5, 7, 11, 21 };
	uint64_t unit_ns = series->refresh_ns ? series->refresh_ns : series->figures.p50_ns;
	struct histogram histogram = { 0 };

	for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
		histogram.from_ns[bin] = MAX(unit_ns, 2) * halves[bin] / 2;
	for (size_t i = 0; i < series->count; i++) {
		size_t bin = HISTOGRAM_BINS - 1;

		while (frame_duration_ns(&series->frames[i]) < histogram.from_ns[bin])
			bin--;
		histogram.count[bin] += !series->frames[i].idle;
	}
	return histogram;
}
