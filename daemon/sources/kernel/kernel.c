/*
 * The kernel's events. With a pid filter the scheduler's go through a second instance, because the
 * filter applies to a whole instance, and vblanks and fences fire in anybody's context.
 */
#include <errno.h>

#include "common/util/units.h"
#include "daemon/sources/kernel/pid_filter.h"
#include "daemon/sources/ring_drain.h"
#include "daemon/store/catalog.h"
#include "daemon/store/ledger.h"
#include "daemon/util/files.h"

struct lane {
	struct instance instance;
	struct ring_drain *drain;
	uint64_t ring_bytes;
};

struct kernel_source {
	struct source_context *context;
	struct lane lanes[2]; /* by enum buffer_id */
	size_t lane_count;
	bool halted;
};

static const struct instance *instance_for(const struct kernel_source *source, const char *event)
{
	const bool is_narrowed = source->lane_count > 1 && strncmp(event, "sched:", 6) == 0;

	return &source->lanes[is_narrowed ? BUFFER_SCHED : BUFFER_MAIN].instance;
}

static int catalog_event(struct kernel_source *source, const char *event, struct error *err)
{
	CLEANUP(freep)
	char *text = instance_read_event(instance_for(source, event), event, "format", err);
	CLEANUP(freep) char *system = text ? strndup(event, strcspn(event, ":")) : NULL;

	if (!text)
		return error_result(err);
	if (!system)
		return error_set(err, ENOMEM, "out of memory for an event's format");
	return catalog_add_format(source->context->store, system, text, err);
}

static int catalog_headers(struct kernel_source *source, struct error *err)
{
	const int dir = source->lanes[BUFFER_MAIN].instance.dir;
	CLEANUP(freep) char *page = file_read_text(dir, "events/header_page");
	CLEANUP(freep) char *event = file_read_text(dir, "events/header_event");

	if (!page || !event)
		return error_errno(err, "reading the description of the kernel's pages");
	if (catalog_add_text(source->context->store, CATALOG_HEADER_PAGE, page, err) < 0 ||
	    catalog_add_text(source->context->store, CATALOG_HEADER_EVENT, event, err) < 0)
		return error_result(err);
	return catalog_event(source, MARKER_EVENT, err);
}

/* An event that the kernel refuses moves to the missing ones, unless it was the only one. */
static int enable_events(struct kernel_source *source, struct error *err)
{
	struct selection *selection = source->context->selection;

	for (size_t i = selection->enabled.count; i-- > 0;) {
		const char *event = selection->enabled.items[i];

		if (!event_is_switchable(event))
			continue;
		if (catalog_event(source, event, err) < 0)
			return error_result(err);
		if (instance_write_event(instance_for(source, event), event, "enable", "1", err) ==
		    0)
			continue;
		if (selection->enabled.count == 1)
			return error_result(err);
		string_list_addf(source->context->warnings, "the kernel refuses to record %s: %s",
				 event, strerror(err->code));
		string_list_add(&selection->missing, event);
		string_list_remove(&selection->enabled, event);
	}
	return 0;
}

static int disable_unwanted(const struct lane *lane, const struct selection *selection,
			    struct error *err)
{
	CLEANUP(freep) char *enabled = file_read_text(lane->instance.dir, "set_event");
	char *rest;

	if (!enabled)
		return error_errno(err, "reading the events of %s", lane->instance.name);
	for (char *event = strtok_r(enabled, "\n", &rest); event;
	     event = strtok_r(NULL, "\n", &rest))
		if (!string_list_has(&selection->enabled, event) &&
		    instance_write_event(&lane->instance, event, "enable", "0", err) < 0)
			return error_result(err);
	return 0;
}

/* The kernel rounds up to whole pages, of which a ring has at least two. */
static bool has_size(const struct instance *instance, const struct instance_settings *settings)
{
	const int64_t bytes = instance_read_number(instance, "buffer_size_kb") * (int64_t)KIB;
	const uint64_t wanted = MAX(settings->ring_bytes, 2 * settings->subbuffer_bytes);

	return (uint64_t)llabs(bytes - (int64_t)wanted) <= settings->subbuffer_bytes;
}

static int open_lane(struct kernel_source *source, enum buffer_id buffer, struct error *err)
{
	struct source_context *context = source->context;
	const struct capture_options *options = context->options;
	const struct instance_settings settings = { context->clock.name, options->cpu_buffer_bytes,
						    .subbuffer_bytes =
							    context->store->layout.size };
	struct lane *lane = &source->lanes[buffer];
	const int is_new =
		source_take_instance(context, buffer == BUFFER_SCHED ? INSTANCE_OF_SCHED : "",
				     &settings, &lane->instance, err);

	if (is_new < 0)
		return is_new;
	source->lane_count++;
	/* The last daemon may have died while it changed the size. */
	lane->ring_bytes = is_new || has_size(&lane->instance, &settings) ? settings.ring_bytes : 0;
	if (is_new && context->adopting)
		return error_set(err, ENOENT, "its trace instance is gone");
	if (is_new && buffer == BUFFER_SCHED &&
	    pid_filter_apply(&lane->instance, &options->pids, err) < 0)
		return error_result(err);
	return ring_drain_new(context, &lane->instance, buffer, is_new, &lane->drain, err);
}

static int begin(struct kernel_source *source, struct error *err)
{
	struct source_context *context = source->context;

	if (open_lane(source, BUFFER_MAIN, err) < 0 ||
	    (context->options->pids.count && open_lane(source, BUFFER_SCHED, err) < 0))
		return error_result(err);
	if (context->adopting)
		return 0;
	if (catalog_headers(source, err) < 0 || enable_events(source, err) < 0)
		return error_result(err);
	context->started_ns = trace_clock_now(&context->clock);
	for (size_t i = 0; i < source->lane_count; i++)
		if (instance_start(&source->lanes[i].instance, i == BUFFER_MAIN, err) < 0)
			return error_result(err);
	return 0;
}

static void kernel_free(void *argument)
{
	struct kernel_source *source = argument;

	source->context->instance = NULL;
	for (size_t i = 0; i < source->lane_count; i++) {
		ring_drain_free(source->lanes[i].drain);
		source_destroy_instance(&source->lanes[i].instance);
	}
	free(source);
}

static int kernel_start(struct source_context *context, void **out, struct error *err)
{
	struct kernel_source *source = calloc(1, sizeof(*source));

	if (!source)
		return error_set(err, ENOMEM, "out of memory for the rings");
	source->context = context;
	if (begin(source, err) < 0) {
		kernel_free(source);
		return error_result(err);
	}
	context->instance = &source->lanes[BUFFER_MAIN].instance;
	*out = source;
	return 0;
}

/* The kernel records nothing while it resizes a ring, and does not count what it misses. */
static int resize(const struct source_context *context, struct lane *lane, struct error *err)
{
	const uint64_t bytes = context->options->cpu_buffer_bytes;
	uint64_t paused_ns;
	int result;

	if (bytes == lane->ring_bytes)
		return 0;
	/* Shrinking a ring throws away what it holds. */
	ring_drain_flush(lane->drain, false);
	paused_ns = trace_clock_now(&context->clock);
	result = instance_resize(&lane->instance, bytes, err);
	ledger_put_gap(context->store, "events", "the kernel's rings were resized", paused_ns,
		       trace_clock_now(&context->clock));
	if (result < 0)
		return result;
	lane->ring_bytes = bytes;
	ring_drain_retune(lane->drain);
	return 0;
}

static int kernel_update(void *argument, struct error *err)
{
	struct kernel_source *source = argument;
	const struct source_context *context = source->context;

	for (size_t i = 0; i < source->lane_count; i++) {
		struct lane *lane = &source->lanes[i];

		if (resize(context, lane, err) < 0 ||
		    disable_unwanted(lane, context->selection, err) < 0)
			return error_result(err);
	}
	return enable_events(source, err);
}

static void kernel_halt(void *argument)
{
	struct kernel_source *source = argument;

	for (size_t i = 0; i < source->lane_count; i++)
		instance_halt(&source->lanes[i].instance);
	source->halted = true;
}

static void kernel_flush(void *argument)
{
	struct kernel_source *source = argument;

	for (size_t i = 0; i < source->lane_count; i++)
		ring_drain_flush(source->lanes[i].drain, source->halted);
}

const struct source_type kernel_source_type = {
	.start = kernel_start,
	.update = kernel_update,
	.halt = kernel_halt,
	.flush = kernel_flush,
	.free = kernel_free,
};
