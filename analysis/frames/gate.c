#include "analysis/frames/gate.h"

#include <glib.h>
#include <inttypes.h>

#include "analysis/frames/figures.h"
#include "common/util/units.h"

struct judge {
	const struct gate_limits *limits;
	enum verdict verdict;
	GPtrArray *reasons;
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_PASS] = "pass",
		[VERDICT_INCONCLUSIVE] = "inconclusive",
		[VERDICT_FAIL] = "fail",
	};

	return names[verdict];
}

static PRINTF(3) void add_reason(struct judge *judge, enum verdict verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(judge->reasons, g_strdup_vprintf(format, arguments));
	va_end(arguments);
	judge->verdict = MAX(judge->verdict, verdict);
}

static bool limits_rate(const struct gate_limits *limits)
{
	return limits->max_p99_ns || limits->min_fps > 0;
}

/* How many frames of a series the limits can be held against. A rate needs an animation. */
static size_t judged_frames(const struct gate_limits *limits, const struct frame_series *series,
			    const struct frame_figures *figures)
{
	const size_t intervals =
		!limits_rate(limits) ? figures->intervals + figures->idle - figures->undecided
		: figures->animating || figures->intervals > figures->idle ? figures->intervals
									   : 0;

	return intervals ? MIN(intervals + 1, series->drawn) : 0;
}

static void judge_rates(struct judge *judge, const struct frame_series *series,
			const struct frame_figures *figures)
{
	const struct gate_limits *limits = judge->limits;

	if (limits->max_p99_ns && figures->p99_ns > limits->max_p99_ns)
		add_reason(judge, VERDICT_FAIL, "%s: p99 is %.2f ms, over %g ms", series->title,
			   in_ms(figures->p99_ns), in_ms(limits->max_p99_ns));
	if (figures->fps < limits->min_fps)
		add_reason(judge, VERDICT_FAIL, "%s: %.2f fps, under %g", series->title,
			   figures->fps, limits->min_fps);
}

/*
 * Lost frames make an interval look long, so only those without loss can fail. Returns how many
 * frames were judged.
 */
static size_t judge_series(struct judge *judge, const struct frame_series *series)
{
	const struct gate_limits *limits = judge->limits;
	const struct frame_figures figures = frames_figures(series, true);
	const size_t frames = judged_frames(limits, series, &figures);

	if (limits->has_max_late && figures.late > limits->max_late)
		add_reason(judge, VERDICT_FAIL, "%s: %zu late, more than %" PRIu64, series->title,
			   figures.late, limits->max_late);
	/* Among thousands of frames, a freeze moves neither the rate nor a percentile. */
	if (figures.freezes)
		add_reason(judge, VERDICT_FAIL, "%s: froze %zu time%s", series->title,
			   figures.freezes, figures.freezes == 1 ? "" : "s");
	if (frames && frames >= limits->min_frames)
		judge_rates(judge, series, &figures);
	if (figures.undecided)
		add_reason(judge, VERDICT_INCONCLUSIVE,
			   "%s: the trace cannot tell whether it froze or was idle for %.2f s",
			   series->title, in_ms(figures.undecided_ns) / 1000);
	if (figures.intervals < series->figures.intervals && judge->verdict == VERDICT_PASS)
		add_reason(judge, VERDICT_INCONCLUSIVE, "%s: events are missing from %zu intervals",
			   series->title, series->figures.intervals - figures.intervals);
	return frames;
}

static void judge_report(struct judge *judge, const struct frame_report *report)
{
	const uint64_t needed = MAX(judge->limits->min_frames, 2);
	size_t most_frames = 0;

	if (!report->count)
		add_reason(judge, VERDICT_INCONCLUSIVE, "the trace has no frames");
	if (report->lost)
		add_reason(judge, VERDICT_INCONCLUSIVE, "the trace lost events");
	if (report->damaged)
		add_reason(judge, VERDICT_INCONCLUSIVE, "part of the file could not be read");
	for (size_t i = 0; i < frame_report_main_count(report); i++) {
		const size_t frames = judge_series(judge, &report->series[i]);

		most_frames = MAX(most_frames, frames);
	}
	if (report->count && most_frames < needed)
		add_reason(judge, VERDICT_INCONCLUSIVE,
			   "%zu frames can be judged, and %" PRIu64 " are needed", most_frames,
			   needed);
}

struct gate_result gate_judge(const struct frame_report *report, const struct gate_limits *limits)
{
	struct judge judge = { limits, VERDICT_NONE, g_ptr_array_new() };

	if (limits->has_max_late || limits_rate(limits)) {
		judge.verdict = VERDICT_PASS;
		judge_report(&judge, report);
	}
	g_ptr_array_add(judge.reasons, NULL);
	return (struct gate_result){ judge.verdict,
				     (char **)g_ptr_array_free(judge.reasons, false) };
}

void gate_result_deinit(struct gate_result *result)
{
	g_strfreev(TAKE(result->reasons));
}
