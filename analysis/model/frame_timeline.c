/* Android's frame timeline, as slices on two rows of each process. */
#include "analysis/model/internal.h"
#include "analysis/read/perfetto/typed_events.h"
#include "common/util/json.h"

enum {
	TOKEN,
	PID,
	DURATION,
	LAYER,
	JANK,
};

static struct json_object *args_of(const struct input *in)
{
	static const char *const janks[] = {
		"None",
		"SurfaceFlinger Scheduling",
		"Prediction Error",
		"Display HAL",
		"SurfaceFlinger CPU Deadline Missed",
		"SurfaceFlinger GPU Deadline Missed",
		"App Deadline Missed",
		"Buffer Stuffing",
		"Unknown Jank",
		"SurfaceFlinger Stuffing",
		"Dropped Frame",
	};
	struct json_object *args = json_object_new_object();
	g_autoptr(GString) jank = g_string_new(NULL);

	for (size_t bit = 0; bit < ARRAY_SIZE(janks); bit++)
		if (input_uint(in, JANK) >> bit & 1)
			g_string_append_printf(jank, "%s%s", jank->len ? ", " : "", janks[bit]);
	if (input_has(in, LAYER))
		json_set_text(args, "layer", input_name(in, LAYER).text);
	if (jank->len)
		json_set_text(args, "jank", jank->str);
	return args;
}

static void on_frame(struct model *model, const struct input *in)
{
	CLEANUP(json_object_putp) struct json_object *args = args_of(in);
	const int32_t pid = (int32_t)input_int(in, PID);
	const struct name token = name_format("%lld", (long long)input_int(in, TOKEN));
	const struct slice slice = {
		.start_ns = in->event->ts_ns,
		.end_ns = in->event->ts_ns + MAX(input_int(in, DURATION), 0),
		.kind = SLICE_ASYNC,
		.thread = &model_thread_in_process(model, pid, pid)->thread,
		.category = FRAME_TIMELINE,
		.name = token.text,
		.id = token.text,
		.track = in->variant ? "Actual Timeline" : "Expected Timeline",
		.args = args,
		.unfinished = input_int(in, DURATION) < 0,
		.begin_order = model->order,
		.end_order = model->order,
	};

	EMIT(model, slice, &slice);
}

#define FIELDS                                                                                     \
	{                                                                                          \
		[TOKEN] = "token", "pid", "dur_ns", "layer_name", "jank_type"                      \
	}

const struct handler frame_timeline_handlers[] = {
	{ "expected_*_frame", on_frame, FIELDS, false },
	{ "actual_*_frame", on_frame, FIELDS, true },
	{},
};
