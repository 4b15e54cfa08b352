#include "analysis/frames/figures.h"

#include "analysis/model/sorted.h"
#include "common/util/units.h"

static double rate(size_t intervals, uint64_t total_ns)
{
	return total_ns ? (double)intervals * NS_PER_S / (double)total_ns : 0;
}

/* The rate of the longest one in every `one_in` intervals. */
static double low_rate(const uint64_t *sorted, size_t count, size_t one_in)
{
	const size_t slowest = howmany(count, one_in);
	uint64_t total_ns = 0;

	for (size_t i = count - slowest; i < count; i++)
		total_ns += sorted[i];
	return rate(slowest, total_ns);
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
			figures.undecided += frame->undecided;
			figures.undecided_ns += frame->undecided ? frame_duration_ns(frame) : 0;
			figures.suspended += frame->suspended;
			figures.suspended_ns += frame->suspended ? frame_duration_ns(frame) : 0;
		} else if (!skip_lost || !frame->lost) {
			sorted[figures.intervals++] = frame_duration_ns(frame);
			figures.total_ns += frame_duration_ns(frame);
			figures.animating += frame->animating;
			figures.late += frame->late;
			figures.freezes += frame->freeze;
			figures.missed_vblanks += frame->missed_vblanks;
		}
	}
	if (!figures.intervals)
		return figures;
	qsort(sorted, figures.intervals, sizeof(*sorted), compare_times);
	figures.fps = rate(figures.intervals, figures.total_ns);
	figures.low_fps = low_rate(sorted, figures.intervals, 100);
	figures.lowest_fps = low_rate(sorted, figures.intervals, 1000);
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
