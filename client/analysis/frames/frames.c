#include "client/analysis/frames/frames.h"

#include "client/analysis/frames/explain.h"
#include "client/analysis/frames/figures.h"
#include "client/analysis/frames/sorted.h"
#include "client/analysis/read/trace.h"

const char *frame_cause_name(enum frame_cause cause)
{
	static const char *const names[CAUSE_COUNT] = {
		[CAUSE_CPU] = "cpu",         [CAUSE_PREEMPTED] = "preempted",
		[CAUSE_BLOCKED] = "blocked", [CAUSE_IO] = "io",
		[CAUSE_GPU] = "gpu",         [CAUSE_FENCE] = "fence",
		[CAUSE_CLOCK] = "clock",     [CAUSE_UNKNOWN] = "unknown",
	};

	return names[cause];
}

static const struct frame_mark *marks_at(const GPtrArray *marks, size_t index)
{
	return (struct frame_mark *)((GArray *)marks->pdata[index])->data;
}

static int explain_all(struct trace *trace, const struct frame_options *options,
		       struct frame_report *report, const GPtrArray *marks, struct error *err)
{
	g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(struct interval));
	CLEANUP(timeline_freep) struct timeline *timeline = NULL;

	for (size_t i = 0; i < frame_report_subjects(report); i++)
		explain_plan(&report->series[i], intervals);
	if (!intervals->len)
		return 0;
	intervals_merge(intervals);

	int result = timeline_collect(trace, intervals, options->symfs, &timeline, err);

	if (result < 0)
		return result;
	for (size_t i = 0; i < frame_report_subjects(report); i++)
		explain_series(&report->series[i], marks_at(marks, i), timeline, report->strings);
	return 0;
}

int frames_analyse(struct trace *trace, const struct frame_options *options,
		   struct frame_report **out, struct error *err)
{
	CLEANUP(frame_report_freep) struct frame_report *report = g_new0(struct frame_report, 1);
	g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	report->strings = g_string_chunk_new(1024);

	int result = frames_find(trace, options, report, marks, err);

	if (result < 0)
		return result;
	for (size_t i = 0; i < report->count; i++)
		frames_judge(&report->series[i], marks_at(marks, i), options);
	result = explain_all(trace, options, report, marks, err);
	if (result < 0)
		return result;
	trace_rewind(trace);
	*out = TAKE(report);
	return 0;
}

size_t frame_report_subjects(const struct frame_report *report)
{
	size_t count = report->count;

	while (count && report->series[count - 1].kind != report->series[0].kind)
		count--;
	return count;
}

void frame_report_free(struct frame_report *report)
{
	if (!report)
		return;
	for (size_t i = 0; i < report->count; i++) {
		struct frame_series *series = &report->series[i];

		for (size_t n = 0; n < series->count; n++) {
			if (series->frames[n].why)
				g_strfreev(series->frames[n].why->evidence);
			g_free(series->frames[n].why);
		}
		g_free(series->frames);
	}
	g_free(report->series);
	g_strfreev(report->slices);
	g_string_chunk_free(report->strings);
	g_free(report);
}
