/* Binds each type of event to its handler, once, and runs the handlers. */
#include <fnmatch.h>

#include "analysis/model/gpu/jobs.h"
#include "analysis/model/slices.h"

static const struct handler *const handler_tables[] = {
	thread_handlers, sched_handlers,  marker_handlers, chrome_handlers, display_handlers,
	fence_handlers,  system_handlers, loss_handlers,   amdgpu_handlers, i915_handlers,
	kgsl_handlers,   msm_handlers,    v3d_handlers,    xe_handlers,     scheduler_handlers,
};

struct binding {
	const struct handler *handler; /* NULL if the model has no use for the event */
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

static const struct handler *find_handler(const struct event_type *type)
{
	/* The gpuvis export restates jobs that the trace has already. */
	if (strcmp(type->system, "ringtap_gpuvis") == 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(handler_tables); i++)
		for (const struct handler *handler = handler_tables[i]; handler->event; handler++)
			if (handler_matches(handler, type))
				return handler;
	return driver_flip_handler(type);
}

static const struct field *find_field(const struct event_type *type, const char *alternatives)
{
	g_auto(GStrv) names = g_strsplit(alternatives, "|", 0);
	const struct field *field = NULL;

	for (char **name = names; *name && !field; name++)
		field = event_type_field(type, *name);
	return field;
}

static const struct binding *binding_of(struct model *model, const struct event_type *type)
{
	struct binding *binding;

	if (type->index >= model->bindings->len)
		g_ptr_array_set_size(model->bindings, type->index + 1);
	if (model->bindings->pdata[type->index])
		return model->bindings->pdata[type->index];

	binding = g_new0(struct binding, 1);
	binding->handler = find_handler(type);
	for (size_t i = 0; binding->handler && i < HANDLER_MAX_FIELDS; i++)
		if (binding->handler->fields[i])
			binding->fields[i] = find_field(type, binding->handler->fields[i]);
	model->bindings->pdata[type->index] = binding;
	return binding;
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
		.marker_text = g_string_new(NULL),
	};
	model_add_sink(model, sink);
	return model;
}

void model_add_sink(struct model *model, const struct model_sink *sink)
{
	model->sinks = g_renew(struct model_sink, model->sinks, model->sink_count + 1);
	model->sinks[model->sink_count++] = *sink;
}

void model_free(struct model *model)
{
	if (!model)
		return;

	g_string_free(model->marker_text, true);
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
	const struct binding *binding = binding_of(model, event->type);
	const struct handler *handler = binding->handler;

	model->now_ns = event->ts_ns;
	if (model->order++ == 0)
		model->first_ns = event->ts_ns;
	if (event->after_loss)
		loss_before(model, event);
	sched_witness(model, event);
	if (handler)
		handler->handle(model, &(struct input){ event, binding->fields, handler->variant });
}

void model_finish(struct model *model)
{
	sched_finish(model);
	slices_finish(model);
	fences_finish(model);
	loss_finish(model);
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
