/* Binds each type of event to its handlers, once, and runs them. */
#include <fnmatch.h>

#include "analysis/model/gpu_jobs.h"
#include "analysis/model/slices.h"

static const struct handler *const handler_tables[] = {
	thread_handlers,  sched_handlers,          marker_handlers, chrome_handlers,
	display_handlers, fence_handlers,          system_handlers, loss_handlers,
	suspend_handlers, frame_timeline_handlers,
};

/* An event type's bindings are an array that ends with one that has no handler. */
struct binding {
	const struct handler *handler;
	const struct field *fields[HANDLER_MAX_FIELDS];
};

static bool handler_matches(const struct handler *handler, const struct event_type *type)
{
	g_autofree char *qualified = NULL;

	if (!strchr(handler->event, ':'))
		return fnmatch(handler->event, type->name, 0) == 0;
	qualified = g_strconcat(type->system, ":", type->name, NULL);
	return fnmatch(handler->event, qualified, 0) == 0;
}

static const struct handler *find_in(const struct handler *table, const struct event_type *type)
{
	for (; table->event; table++)
		if (handler_matches(table, type))
			return table;
	return NULL;
}

static const struct handler *find_handler(const struct event_type *type)
{
	const struct handler *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(handler_tables) && !found; i++)
		found = find_in(handler_tables[i], type);
	return found ?: driver_flip_handler(type);
}

static const struct field *find_field(const struct event_type *type, const char *alternatives)
{
	g_auto(GStrv) names = g_strsplit(alternatives, "|", 0);
	const struct field *field = NULL;

	for (char **name = names; *name && !field; name++)
		field = event_type_field(type, *name);
	return field;
}

static void add_binding(GArray *bindings, const struct handler *handler,
			const struct event_type *type)
{
	struct binding binding = { .handler = handler };

	/* The gpuvis export restates jobs that the trace has already. */
	if (!handler || strcmp(type->system, "ringtap_gpuvis") == 0)
		return;
	for (size_t i = 0; i < HANDLER_MAX_FIELDS; i++)
		if (handler->fields[i])
			binding.fields[i] = find_field(type, handler->fields[i]);
	g_array_append_val(bindings, binding);
}

/* Any GPU family may listen to an event that others handle too, such as a fence's. */
static const struct binding *bindings_of(struct model *model, const struct event_type *type)
{
	GArray *bindings;

	if (type->index >= model->bindings->len)
		g_ptr_array_set_size(model->bindings, type->index + 1);
	if (model->bindings->pdata[type->index])
		return model->bindings->pdata[type->index];

	bindings = g_array_new(TRUE, TRUE, sizeof(struct binding));
	add_binding(bindings, find_handler(type), type);
	add_binding(bindings, find_in(holdup_handlers, type), type);
	for (const struct gpu_family *const *family = gpu_families; *family; family++)
		add_binding(bindings, find_in((*family)->handlers, type), type);
	return model->bindings->pdata[type->index] = g_array_free(bindings, FALSE);
}

struct name input_name(const struct input *in, int field)
{
	struct name name;

	event_copy_string(in->event, in->fields[field], name.text, sizeof(name.text));
	return name;
}

struct name name_format(const char *format, ...)
{
	struct name name;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name.text, sizeof(name.text), format, arguments);
	va_end(arguments);
	return name;
}

struct model *model_new(struct trace *trace, const struct model_sink *sink)
{
	struct model *model = g_new(struct model, 1);

	trace_survey(trace);
	*model = (struct model){
		.trace = trace,
		.info = trace_info(trace),
		.bindings = g_ptr_array_new_with_free_func(g_free),
		.threads = threads_new(),
		.sched = sched_new(),
		.slices = slices_new(),
		.display = display_new(),
		.stats = system_stats_new(),
		.gpu = gpu_new(),
		.holdups = holdups_new(),
		.marker_text = g_string_new(NULL),
	};
	loss_init(model);
	model_add_sink(model, sink);
	return model;
}

static void find_listeners(struct model *model)
{
	memset(model->listeners, 0, sizeof(model->listeners));
	for (size_t i = 0; i < model->sink_count; i++) {
		void *calls[SINK_CALLS];

		memcpy(calls, &model->sinks[i], sizeof(calls));
		for (size_t n = 0; n < SINK_CALLS; n++)
			model->listeners[n] |= (uint64_t)(calls[n] != NULL) << i;
	}
}

void model_add_sink(struct model *model, const struct model_sink *sink)
{
	g_assert(model->sink_count < MAX_SINKS);
	model->sinks = g_renew(struct model_sink, model->sinks, model->sink_count + 1);
	model->sinks[model->sink_count++] = *sink;
	find_listeners(model);
}

void model_remove_sink(struct model *model, const void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < model->sink_count; i++)
		if (model->sinks[i].context != context)
			model->sinks[kept++] = model->sinks[i];
	model->sink_count = kept;
	find_listeners(model);
}

const struct event *model_event(const struct model *model)
{
	return model->event;
}

void model_free(struct model *model)
{
	if (!model)
		return;

	g_string_free(model->marker_text, true);
	g_sequence_free(model->gap_edges);
	holdups_free(model->holdups);
	gpu_free(model->gpu);
	system_stats_free(model->stats);
	display_free(model->display);
	slices_free(model->slices);
	sched_free(model->sched);
	threads_free(model->threads);
	g_ptr_array_unref(model->bindings);
	g_free(model->sinks);
	g_free(model);
}

void model_feed(struct model *model, const struct event *event)
{
	const struct binding *binding = bindings_of(model, event->type);

	model->event = event;
	model->now_ns = event->ts_ns;
	if (model->order++ == 0)
		model->first_ns = event->ts_ns;
	if (event->ts_ns >= model->next_edge_ns)
		loss_until(model, event->ts_ns);
	if (event->after_loss)
		loss_before(model, event);
	sched_witness(model, event);
	for (; binding->handler; binding++)
		binding->handler->handle(model, &(struct input){ event, binding->fields,
								 binding->handler->variant });
}

void model_finish(struct model *model)
{
	loss_until(model, UINT64_MAX);
	sched_finish(model);
	slices_finish(model);
	fences_finish(model);
	holdups_finish(model);
	suspend_end(model);
}

int model_run(struct model *model, struct error *err)
{
	const struct event *event;
	int result;

	while ((result = trace_next(model->trace, &event, err)) > 0)
		model_feed(model, event);
	if (result == 0)
		model_finish(model);
	return result;
}
