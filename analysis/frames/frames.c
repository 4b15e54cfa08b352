#include "analysis/frames/frames.h"

#include <errno.h>

#include "analysis/frames/explain.h"
#include "analysis/frames/ranking.h"
#include "analysis/frames/series.h"
#include "analysis/read/trace.h"

enum {
	/* Most traces show within so many events that they may have frames. */
	EVENTS_ON_TRIAL = 200000
};

struct frame_walk {
	struct trace *trace;
	struct frame_options options;
	struct shelf *shelf;
	struct frame_finder *finder;
	struct timeline *timeline;  /* NULL once it seems to be of no use */
	struct model *second_model; /* for a timeline that was needed after all */
	uint64_t events;
};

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

struct frame_walk *frame_walk_new(struct trace *trace, struct model *model,
				  const struct frame_options *options)
{
	struct frame_walk *walk = g_new(struct frame_walk, 1);

	*walk = (struct frame_walk){ trace, *options, shelf_new() };
	walk->finder = frame_finder_new(trace, model, walk->shelf, options->slice);
	walk->timeline = timeline_new(trace, model, walk->shelf, options->symfs);
	return walk;
}

void frame_walk_free(struct frame_walk *walk)
{
	timeline_free(walk->timeline);
	model_free(walk->second_model);
	frame_finder_free(walk->finder);
	shelf_free(walk->shelf);
	g_free(walk);
}

void frame_walk_feed(struct frame_walk *walk, const struct event *event)
{
	frame_finder_feed(walk->finder, event);
	if (++walk->events == EVENTS_ON_TRIAL && !frame_finder_has_signs(walk->finder))
		timeline_free(TAKE(walk->timeline));
	if (walk->timeline)
		timeline_feed(walk->timeline, event);
}

static int walk_again(struct frame_walk *walk, struct error *err)
{
	const struct event *event;
	int result;

	walk->second_model = model_new(walk->trace, &(struct model_sink){ 0 });
	walk->timeline =
		timeline_new(walk->trace, walk->second_model, walk->shelf, walk->options.symfs);
	trace_rewind(walk->trace);
	while ((result = trace_next(walk->trace, &event, err)) > 0) {
		model_feed(walk->second_model, event);
		timeline_feed(walk->timeline, event);
	}
	model_finish(walk->second_model);
	return result;
}

static int explain_all(struct frame_walk *walk, struct frame_report *report, const GPtrArray *marks,
		       struct error *err)
{
	const struct path_listener *paths = walk->options.paths;
	const bool follows_all = paths && report->count && walk->events <= paths->on_time_events;

	if (!follows_all && !explain_is_needed(report, &walk->options))
		return 0;
	if ((!walk->timeline && walk_again(walk, err) < 0) ||
	    timeline_finish(walk->timeline, err) < 0)
		return error_result(err);
	explain_report(report, &walk->options, marks, walk->timeline);
	if (follows_all)
		explain_follow_on_time(report, paths, marks, walk->timeline);
	for (size_t i = 0; i < frame_report_main_count(report); i++)
		borrow_explanations(report, &report->series[i]);
	return 0;
}

int frame_walk_conclude(struct frame_walk *walk, struct frame_report **out, struct error *err)
{
	g_autoptr(GPtrArray) marks = g_ptr_array_new();
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	const struct trace_summary *summary;
	const struct found_frames *found;

	if (frame_finder_finish(walk->finder, &found, err) < 0 ||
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
	series_build(found, &walk->options, report, marks);
	if (explain_all(walk, report, marks, err) < 0)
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
	CLEANUP(frame_walk_freep) struct frame_walk *walk = frame_walk_new(trace, model, options);
	const struct event *event;
	int result;

	trace_rewind(trace);
	while ((result = trace_next(trace, &event, err)) > 0) {
		model_feed(model, event);
		frame_walk_feed(walk, event);
	}
	if (result < 0)
		return result;
	model_finish(model);
	return frame_walk_conclude(walk, report, err);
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
