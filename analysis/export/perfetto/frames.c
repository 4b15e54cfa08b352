/* A track for each series of frames, on which a late frame is named after its cause. */
#include "analysis/frames/frames.h"

#include <glib.h>

#include "analysis/export/perfetto/perfetto.h"
#include "common/util/json.h"

struct frame_export {
	struct perfetto *perfetto;
	struct frame_options options;
	struct frame_walk *walk;
};

static void *begin(struct perfetto *perfetto, const struct perfetto_setup *setup)
{
	const struct frame_options options = { .slice = setup->options->slice,
					       .symfs = setup->options->symfs,
					       .explain_unselected = true };
	struct frame_export export = { perfetto, options,
				       frame_walk_new(setup->trace, setup->model, &options) };

	return g_memdup2(&export, sizeof(export));
}

static bool feed(void *state, const struct event *event)
{
	frame_walk_feed(((struct frame_export *)state)->walk, event);
	return false;
}

static void export_free(void *state)
{
	frame_walk_free(((struct frame_export *)state)->walk);
	g_free(state);
}

static void add_frame(struct perfetto *perfetto, const struct frame_series *series, size_t index)
{
	const struct frame *frame = &series->frames[index];
	const struct perfetto_track track = { .name = series->title, .group = TRACK_OF_FRAMES };
	CLEANUP(json_object_putp) struct json_object *args = json_object_new_object();
	g_autofree char *name = NULL;

	json_set_uint(args, "frame", index);
	if (frame->freeze)
		json_set_bool(args, "freeze", true);
	if (series->refresh_ns)
		json_set_uint(args, "missed_vblanks", frame->missed_vblanks);
	if (frame->why) {
		g_autofree char *evidence = g_strjoinv("; ", frame->why->evidence);

		name = g_strconcat("late: ", frame_cause_name(frame->why->cause), NULL);
		json_set_text(args, "cause", frame_cause_name(frame->why->cause));
		json_set_text(args, "evidence", evidence);
	}

	/* Not "frame", which is what programs call their own slices. */
	const char *plain = frame->late ? "late" : frame->undecided ? "undecided" : "on time";

	perfetto_add_slice(perfetto, &track,
			   &(struct perfetto_slice){ frame->start_ns, frame->end_ns,
						     .category = "frames", .name = name ?: plain,
						     .args = args });
}

static int finish(void *state, struct error *err)
{
	const struct frame_export *export = state;
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	int result = frame_walk_conclude(export->walk, &report, err);

	if (result < 0 || frame_report_check_slice(report, &export->options, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < report->count; i++)
		for (size_t n = 0; n < report->series[i].count; n++)
			if (!report->series[i].frames[n].idle ||
			    report->series[i].frames[n].undecided)
				add_frame(export->perfetto, &report->series[i], n);
	return 0;
}

const struct perfetto_extension perfetto_frames = { begin, feed, finish, export_free };
