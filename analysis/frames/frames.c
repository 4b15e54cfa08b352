#include "analysis/frames/frames.h"

#include <errno.h>

#include "analysis/frames/explain.h"
#include "analysis/frames/ranking.h"
#include "analysis/frames/series.h"
#include "analysis/model/sorted.h"
#include "analysis/read/trace.h"

static const struct frame_mark *marks_at(const GPtrArray *marks, size_t index)
{
	return (struct frame_mark *)((GArray *)marks->pdata[index])->data;
}

struct candidate {
	uint64_t duration_ns; /* first, for compare_times() */
	uint64_t cost;
	struct frame *frame;
};

/* Gives an empty explanation to the longest late frames, as far as `max_events` goes. */
static void choose_late_frames(const struct frame_report *report, const GPtrArray *marks,
			       size_t series_count, uint64_t max_events)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct candidate));
	uint64_t events = 0;

	for (size_t i = 0; i < series_count; i++) {
		const struct frame_series *series = &report->series[i];

		for (size_t n = 0; n < series->count; n++) {
			struct candidate late = { frame_duration_ns(&series->frames[n]),
						  explain_cost(marks_at(marks, i), n),
						  &series->frames[n] };

			if (late.frame->late)
				g_array_append_val(all, late);
		}
	}
	g_array_sort(all, compare_times);
	for (size_t i = all->len; i-- > 0 && (!max_events || events < max_events);) {
		const struct candidate *late = &g_array_index(all, struct candidate, i);

		late->frame->why = g_new0(struct frame_explanation, 1);
		events += late->cost;
	}
}

/* The explanation of the display's frame that holds the middle of `frame`, or NULL. */
static const struct frame_explanation *shown_as(const struct frame_report *report,
						const struct frame *frame)
{
	const uint64_t middle_ns = frame->start_ns + frame_duration_ns(frame) / 2;

	for (const struct frame_series *each = report->series;
	     each < report->series + report->count; each++) {
		size_t low = 0, high = each->kind == FRAMES_DISPLAYED ? each->count : 0;

		while (high - low > 1)
			*(each->frames[(low + high) / 2].start_ns > middle_ns ? &high : &low) =
				(low + high) / 2;
		if (high && each->frames[low].why && each->frames[low].end_ns > middle_ns)
			return each->frames[low].why;
	}
	return NULL;
}

/* A program whose frames are only inferred may well have gone on while its display stood still. */
static void borrow_explanations(const struct frame_report *report,
				const struct frame_series *series)
{
	for (size_t i = 0; series->inferred && i < series->count; i++) {
		struct frame *frame = &series->frames[i];
		const struct frame_explanation *shown =
			frame->why && !frame->delay_ns ? shown_as(report, frame) : NULL;

		if (!shown)
			continue;
		g_strfreev(frame->why->evidence);
		*frame->why = *shown;
		frame->why->evidence = g_strdupv(shown->evidence);
	}
}

static int explain_all(struct trace *trace, const struct frame_options *options,
		       struct frame_report *report, const GPtrArray *marks, struct error *err)
{
	g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(struct interval));
	CLEANUP(timeline_freep) struct timeline *timeline = NULL;
	const uint64_t max_events = options->max_events;
	const size_t count =
		options->explain_unselected ? report->count : frame_report_main_count(report);
	const struct trace_summary *summary;

	if (trace_summarize(trace, &summary, err) < 0)
		return error_result(err);
	/* Late frames share events, so their costs may add up to more than the trace has. */
	choose_late_frames(report, marks, count, summary->events > max_events ? max_events : 0);
	for (size_t i = 0; i < count; i++)
		explain_plan(&report->series[i], intervals);
	if (!intervals->len)
		return 0;
	intervals_merge(intervals);
	if (timeline_collect(trace, intervals, options->symfs, &timeline, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < count; i++)
		explain_series(&report->series[i], marks_at(marks, i), timeline, options->paths,
			       report->strings);
	for (size_t i = 0; i < frame_report_main_count(report); i++)
		borrow_explanations(report, &report->series[i]);
	return 0;
}

/* A walk of its own, so that listening changes no explanation. */
static int follow_on_time(struct trace *trace, const struct frame_options *options,
			  const struct frame_report *report, const GPtrArray *marks,
			  struct error *err)
{
	g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(struct interval));
	CLEANUP(timeline_freep) struct timeline *timeline = NULL;
	const struct interval whole = { 0, UINT64_MAX };

	g_array_append_val(intervals, whole);
	if (timeline_collect(trace, intervals, options->symfs, &timeline, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < report->count; i++)
		explain_follow_on_time(&report->series[i], marks_at(marks, i), timeline,
				       options->paths);
	return 0;
}

int frames_conclude(struct frame_finder *finder, const struct frame_options *options,
		    struct frame_report **out, struct error *err)
{
	g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	const struct trace_summary *summary;
	const struct found_frames *found;

	if (frame_finder_finish(finder, &found, err) < 0 ||
	    trace_summarize(found->trace, &summary, err) < 0)
		return error_result(err);
	report = g_new(struct frame_report, 1);
	*report = (struct frame_report){
		.start_ns = summary->start_ns,
		.lost = found->losses->len || summary->lost || summary->gaps,
		.damaged = trace_warning_count(found->trace),
		.vblanks = found->vblanks,
		.slices = g_strdupv(found->slices),
		.strings = g_string_chunk_new(1024),
		.trigger.ts_ns = found->trigger_ns,
	};
	if (found->trigger)
		report->trigger.reason = g_string_chunk_insert(report->strings, found->trigger);
	series_build(found, options, report, marks);
	if (explain_all(found->trace, options, report, marks, err) < 0)
		return error_result(err);
	if (options->paths && report->count && summary->events <= options->paths->on_time_events &&
	    follow_on_time(found->trace, options, report, marks, err) < 0)
		return error_result(err);
	ranking_build(report);
	trace_rewind(found->trace);
	*out = TAKE(report);
	return 0;
}

int frames_analyse(struct trace *trace, const struct frame_options *options,
		   struct frame_report **report, struct error *err)
{
	CLEANUP(model_freep) struct model *model = model_new(trace, &(struct model_sink){ 0 });
	CLEANUP(frame_finder_freep)
	struct frame_finder *finder = frame_finder_new(trace, model, options->slice);
	const struct event *event;
	int result;

	trace_rewind(trace);
	while ((result = trace_next(trace, &event, err)) > 0) {
		model_feed(model, event);
		frame_finder_feed(finder, event);
	}
	if (result < 0)
		return result;
	model_finish(model);
	return frames_conclude(finder, options, report, err);
}

int frame_report_check_slice(const struct frame_report *report, const struct frame_options *options,
			     struct error *err)
{
	g_autofree char *slices = g_strjoinv("', '", report->slices);

	if (!options->slice || report->count)
		return 0;
	return error_set(err, ENOENT, "--slice: '%s' does not start twice in any process%s%s%s",
			 options->slice, *slices ? "; the trace's slices include '" : "", slices,
			 *slices ? "'" : "");
}

size_t frame_report_main_count(const struct frame_report *report)
{
	size_t count = report->count;

	while (count && !report->series[count - 1].selected)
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
		g_free(series->budget);
	}
	g_free(report->worst);
	g_free(report->groups);
	g_free(report->series);
	g_strfreev(report->slices);
	g_string_chunk_free(report->strings);
	g_free(report);
}
