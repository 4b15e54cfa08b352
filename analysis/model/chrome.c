/* Turns the events of Chrome's JSON format into slices and counters. */
#include <math.h>

#include "analysis/model/slices.h"
#include "common/util/json.h"

enum {
	PHASE,
	NAME,
	CATEGORY,
	ID,
	ARGS,
	PID,
	DURATION,
	TRACK,
};

static char *copy_string(const struct input *in, int field)
{
	struct span text = input_string(in, field);

	return g_strndup(text.data, text.length);
}

/* NULL unless the event has an object with members. */
static struct json_object *parse_args(const struct input *in)
{
	CLEANUP(json_object_putp) struct json_object *args = NULL;
	g_autofree char *text = NULL;

	if (input_string(in, ARGS).length <= strlen("{}"))
		return NULL;
	text = copy_string(in, ARGS);
	args = json_tokener_parse(text);
	return json_object_is_type(args, json_type_object) ? TAKE(args) : NULL;
}

/* Each argument is a series. Its value may be a number written as a string. */
static void emit_counters(struct model *model, const struct slice *event)
{
	json_object_object_foreach(event->args, series, value)
	{
		g_autofree char *name = g_strconcat(event->name, *series ? " " : "", series, NULL);
		const char *text = json_object_get_string(value) ?: "";
		char *end;
		double number = g_ascii_strtod(text, &end);

		if (end != text && !*end && isfinite(number))
			EMIT(model, counter,
			     &(struct counter){ event->start_ns,
						event->thread->tid || *series ? event->thread
									      : NULL,
						event->category, name, "", number, ORIGIN_CHROME });
	}
}

/*
 * An operation may end in another process than it began in, and two processes may use one id for
 * different operations. So the first process to use an id shares it; others get keys of their own.
 * On a track of Perfetto's, an end has no name.
 */
static void apply_async(struct model *model, struct slice *slice, bool begins, bool is_on_track)
{
	g_autofree char *shared = is_on_track ? g_strconcat("track|", slice->id, NULL)
					      : g_strjoin("|", "chrome", slice->category,
							  slice->name, slice->id, NULL);
	g_autofree char *own = g_strdup_printf("%s|%d", shared, thread_pid(slice->thread));
	const struct slice *first = slices_find_async(model, shared);
	bool is_foreign = first && thread_pid(first->thread) != thread_pid(slice->thread);

	slice->kind = SLICE_ASYNC;
	if (begins)
		slices_begin_async(model, is_foreign ? own : shared, slice);
	else
		slices_end_async(model, slices_find_async(model, own) ? own : shared, slice->end_ns,
				 slice->args);
}

static void apply(struct model *model, const struct input *in, struct thread_record *record,
		  struct slice *slice)
{
	const char phase = input_name(in, PHASE).text[0];

	switch (phase) {
	case 'B':
		slices_push(model, record, slice);
		break;
	case 'E':
		slices_pop(model, record, slice);
		break;
	case 'X':
		slice->unfinished = !input_has(in, DURATION) || input_int(in, DURATION) < 0;
		slice->end_ns += MAX(input_int(in, DURATION), 0);
		EMIT(model, slice_begin, slice);
		EMIT(model, slice, slice);
		break;
	case 'I':
	case 'i':
	case 'R':
		slice->kind = SLICE_INSTANT;
		EMIT(model, slice, slice);
		break;
	case 'C':
		if (slice->args)
			emit_counters(model, slice);
		break;
	case 'S':
	case 'b':
	case 'F':
	case 'e':
		apply_async(model, slice, phase == 'S' || phase == 'b', input_has(in, TRACK));
		break;
	case 'T':
	case 'p':
	case 'n':
		slice->kind = SLICE_ASYNC_INSTANT;
		EMIT(model, slice, slice);
		break;
	default:
		break;
	}
}

static void on_event(struct model *model, const struct input *in)
{
	CLEANUP(json_object_putp) struct json_object *args = parse_args(in);
	g_autofree char *category = copy_string(in, CATEGORY);
	g_autofree char *name = copy_string(in, NAME);
	g_autofree char *id = copy_string(in, ID);
	g_autofree char *track = copy_string(in, TRACK);
	struct thread_record *record =
		model_thread_in_process(model, in->event->tid, input_int(in, PID));
	struct slice slice = {
		.start_ns = in->event->ts_ns,
		.end_ns = in->event->ts_ns,
		.kind = SLICE_THREAD,
		.thread = &record->thread,
		.category = category,
		.name = name,
		.id = strpbrk(input_name(in, PHASE).text, "SFTpben") ? id : NULL,
		.track = track && *track ? track : NULL,
		.args = args,
		.origin = ORIGIN_CHROME,
		.begin_order = model->order,
		.end_order = model->order,
	};

	apply(model, in, record, &slice);
}

const struct handler chrome_handlers[] = {
	{ "chrome:trace_event", on_event,
	  .fields = { "ph", "name", "cat", "id", "args", "pid", "dur_ns", "track" } },
	{},
};
