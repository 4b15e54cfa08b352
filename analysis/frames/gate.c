#include "analysis/frames/gate.h"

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

/* Lost frames make an interval look long, so only those without loss can fail. */
static void judge_series(struct judge *judge, const struct frame_series *series, bool is_main)
{
	const struct gate_limits *limits = judge->limits;
	struct frame_figures figures = frames_figures(series, true);

	if (limits->has_max_late && figures.late > limits->max_late)
		add_reason(judge, VERDICT_FAIL, "%s: %zu late, more than %" PRIu64, series->title,
			   figures.late, limits->max_late);
	if (!figures.intervals || figures.intervals + 1 < limits->min_frames) {
		if (is_main)
			add_reason(judge, VERDICT_INCONCLUSIVE,
				   "%s: %zu frames can be judged, and %" PRIu64 " are needed",
				   series->title, figures.intervals ? figures.intervals + 1 : 0,
				   MAX(limits->min_frames, 2));
		return;
	}
	if (limits->max_p99_ns && figures.p99_ns > limits->max_p99_ns)
		add_reason(judge, VERDICT_FAIL, "%s: p99 is %.2f ms, over %g ms", series->title,
			   in_ms(figures.p99_ns), in_ms(limits->max_p99_ns));
	if (figures.fps < limits->min_fps)
		add_reason(judge, VERDICT_FAIL, "%s: %.2f fps, under %g", series->title,
			   figures.fps, limits->min_fps);
	if (figures.intervals < series->figures.intervals && judge->verdict == VERDICT_PASS)
		add_reason(judge, VERDICT_INCONCLUSIVE, "%s: events are missing from %zu intervals",
			   series->title, series->figures.intervals - figures.intervals);
}

struct gate_result gate_judge(const struct frame_report *report, const struct gate_limits *limits)
{
	struct judge judge = { limits, VERDICT_NONE, g_ptr_array_new() };

	if (limits->max_p99_ns || limits->has_max_late || limits->min_fps > 0) {
		judge.verdict = VERDICT_PASS;
		if (!report->count)
			add_reason(&judge, VERDICT_INCONCLUSIVE, "the trace has no frames");
		if (report->lost)
			add_reason(&judge, VERDICT_INCONCLUSIVE, "the trace lost events");
		if (report->damaged)
			add_reason(&judge, VERDICT_INCONCLUSIVE,
				   "part of the file could not be read");
		for (size_t i = 0; i < frame_report_main_count(report); i++)
			judge_series(&judge, &report->series[i], i == 0);
	}
	g_ptr_array_add(judge.reasons, NULL);
	return (struct gate_result){ judge.verdict,
				     (char **)g_ptr_array_free(judge.reasons, false) };
}

void gate_result_deinit(struct gate_result *result)
{
	g_strfreev(TAKE(result->reasons));
}
