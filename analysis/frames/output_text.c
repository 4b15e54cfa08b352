#include <inttypes.h>

#include "analysis/frames/figures.h"
#include "analysis/frames/output.h"
#include "analysis/frames/output_causes.h"
#include "analysis/model/sorted.h"
#include "common/util/cli.h"
#include "common/util/units.h"

enum {
	BAR_WIDTH = 40
};

static void print_histogram(FILE *out, const struct frame_series *series)
{
	struct histogram histogram = frames_histogram(series);
	size_t first = HISTOGRAM_BINS, last = 0, most = 1;

	for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
		if (histogram.count[bin]) {
			first = MIN(first, bin);
			last = bin;
			most = MAX(most, histogram.count[bin]);
		}
	}
	for (size_t bin = first; bin <= last; bin++) {
		size_t width = howmany((uint64_t)histogram.count[bin] * BAR_WIDTH, most);

		if (bin + 1 < HISTOGRAM_BINS)
			fprintf(out, "  %6.1f to %6.1f ms", in_ms(histogram.from_ns[bin]),
				in_ms(histogram.from_ns[bin + 1]));
		else
			fprintf(out, "  %6.1f ms or more  ", in_ms(histogram.from_ns[bin]));
		fprintf(out, " %7zu%s", histogram.count[bin], width ? " " : "");
		while (width--)
			fputc('#', out);
		fputc('\n', out);
	}
}

static void print_heading(FILE *out, const struct frame_series *series)
{
	fputs(series->kind == FRAMES_PRODUCED ? "Frames produced by " : "Frames displayed on ",
	      out);
	cli_print_text(out, series->title);
	fputs(", from ", out);
	cli_print_text(out, series->origin);
	if (series->refresh_ns && (series->kind == FRAMES_DISPLAYED || series->on_demand))
		fprintf(out, ", %s %.1f Hz",
			series->on_demand ? "each held to a refresh at" : "refreshing at",
			1000 / in_ms(series->refresh_ns));
	fputc('\n', out);
	if (series->inferred)
		fputs("  Inferred: the rate and freezes show, but single late frames need the set "
		      "apps\n",
		      out);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_left_out(FILE *out, const struct frame_figures *figures,
			   const struct frame_options *options)
{
	const size_t idle = figures->idle - figures->undecided - figures->suspended;

	if (idle)
		fprintf(out, "  Left out as idle: %zu gap%s %s%s, %.1f s in all\n", idle,
			plural(idle), options->idle_ns ? "over " : "with nothing to draw",
			options->idle_ns ? format_time_ns(options->idle_ns).text : "",
			in_ms(figures->idle_ns - figures->undecided_ns - figures->suspended_ns) /
				1000);
	if (figures->suspended)
		fprintf(out, "  Left out: %zu gap%s in which the device was suspended\n",
			figures->suspended, plural(figures->suspended));
	if (figures->undecided)
		fprintf(out,
			"  Left out as undecided: %zu gap%s, %.1f s in all. The trace does not "
			"show "
			"whether anything wanted to draw; --idle decides by length\n",
			figures->undecided, plural(figures->undecided),
			in_ms(figures->undecided_ns) / 1000);
}

static void print_figures(FILE *out, const struct frame_series *series,
			  const struct frame_options *options)
{
	const struct frame_figures *figures = &series->figures;

	fprintf(out, "  %zu frames", series->drawn);
	if (figures->intervals) {
		fprintf(out, " in %.2f s: %.1f fps, 1%% low %.1f fps, 0.1%% low %.1f fps\n",
			in_ms(figures->total_ns) / 1000, figures->fps, figures->low_fps,
			figures->lowest_fps);
		fprintf(out, "  p50 %.1f ms, p95 %.1f ms, p99 %.1f ms, worst %.1f ms\n",
			in_ms(figures->p50_ns), in_ms(figures->p95_ns), in_ms(figures->p99_ns),
			in_ms(figures->worst_ns));
		fprintf(out, "  %zu late", figures->late);
		if (options->late_ns)
			fprintf(out, " (over %s)", format_time_ns(options->late_ns).text);
		if (figures->freezes)
			fprintf(out, ", %zu freeze%s", figures->freezes, plural(figures->freezes));
		if (series->refresh_ns)
			fprintf(out, ", %" PRIu64 " missed vblank%s", figures->missed_vblanks,
				plural(figures->missed_vblanks));
	}
	fputc('\n', out);
	print_left_out(out, figures, options);
}

void frames_print_text(FILE *out, const struct frame_report *report,
		       const struct frame_options *options, const struct gate_result *gate,
		       size_t most_late)
{
	causes_print_text(out, report, most_late);
	for (size_t i = 0; i < report->count; i++) {
		const struct frame_series *series = &report->series[i];

		if (i)
			fputc('\n', out);
		print_heading(out, series);
		print_figures(out, series, options);
		if (series->budget)
			budget_print_text(out, series->budget);
		if (series->selected && series->figures.intervals && (!i || series->figures.late)) {
			fputc('\n', out);
			print_histogram(out, series);
		}
	}
	if (gate->verdict == VERDICT_NONE)
		return;
	fprintf(out, "%sVerdict: %s\n", report->count ? "\n" : "", verdict_name(gate->verdict));
	for (char **reason = gate->reasons; *reason; reason++) {
		fputs("  ", out);
		cli_print_text(out, *reason);
		fputc('\n', out);
	}
}
