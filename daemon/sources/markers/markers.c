/* One capture's share of the marker relay: the `markers` buffer, and its gaps. */
#include <errno.h>

#include "daemon/sources/markers/relay.h"
#include "daemon/sources/source.h"
#include "daemon/sources/triggers/watch.h"
#include "daemon/store/event_writer.h"
#include "daemon/store/ledger.h"

struct marker_lane {
	struct event_writer *writer; /* made when that CPU first has a marker */
	uint64_t newest_ns;          /* from before we joined: older markers are not ours */
	uint64_t lost;
};

struct marker_source {
	struct marker_listener listener; /* first, so that it converts */
	struct source_context *context;
	struct marker_lane *lanes;
	int64_t offset_ns; /* from `mono` to the capture's clock */
	char gap_reason[160];
	uint64_t gap_start_ns; /* 0 while there is no gap */
};

static void on_begin(struct marker_listener *listener)
{
	struct marker_source *source = (struct marker_source *)listener;

	source->offset_ns = trace_clock_offset(&source->context->clock, CLOCK_MONOTONIC);
}

static void on_lost(struct marker_listener *listener, uint32_t cpu, uint64_t count)
{
	struct marker_source *source = (struct marker_source *)listener;

	source->lanes[cpu].lost += count;
}

static void on_marker(struct marker_listener *listener, uint32_t cpu,
		      const struct page_event *event)
{
	struct marker_source *source = (struct marker_source *)listener;
	struct store *store = source->context->store;
	const struct page_event shifted = { event->ts + source->offset_ns, event->data,
					    event->size };
	struct marker_lane *lane;
	struct error err;
	uint64_t lost;

	if (cpu >= store->cpus)
		return;
	lane = &source->lanes[cpu];
	lost = TAKE_VALUE(lane->lost, 0);
	if (shifted.ts <= lane->newest_ns)
		return;
	watch_marker_event(source->context->watch, &shifted);
	if (!lane->writer &&
	    event_writer_new(store, BUFFER_MARKERS, cpu, &lane->writer, &err) < 0) {
		store_report(store, &err);
		store_stream(store, BUFFER_MARKERS, cpu)->view.pending_lost += lost + 1;
		return;
	}
	event_writer_lose(lane->writer, lost);
	event_writer_add(lane->writer, &shifted);
}

static void extend_gap(struct marker_source *source, uint64_t end_ns)
{
	if (source->gap_start_ns)
		ledger_put_gap(source->context->store, "markers", source->gap_reason,
			       source->gap_start_ns, end_ns);
}

static uint64_t joined_ns(const struct source_context *context)
{
	return context->started_ns ?: store_last_ts(context->store, BUFFER_MARKERS) ?: 1;
}

static void on_outage(struct marker_listener *listener, const char *reason, uint64_t since_ns)
{
	struct marker_source *source = (struct marker_source *)listener;
	const uint64_t now_ns = trace_clock_now(&source->context->clock);

	if (reason && !source->gap_start_ns) {
		on_begin(listener);
		snprintf(source->gap_reason, sizeof(source->gap_reason), "%s", reason);
		source->gap_start_ns =
			since_ns ? since_ns + source->offset_ns : joined_ns(source->context);
		source_note_break(source->context);
	}
	extend_gap(source, now_ns);
	if (!reason)
		source->gap_start_ns = 0;
}

static void warn_if_markers_are_off(const struct source_context *context)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	struct error ignored;

	if (instance_open(&top, NULL, &ignored) == 0 &&
	    instance_read_number(&top, "options/markers") == 0)
		string_list_add(context->warnings,
				"markers may be missing: the top-level option `markers` is off");
}

static int markers_start(struct source_context *context, void **out, struct error *err)
{
	CLEANUP(freep) struct marker_source *source = NULL;

	if (instance_can_copy_markers(context->instance)) {
		warn_if_markers_are_off(context);
		return 0;
	}
	source = calloc(1, sizeof(*source));
	if (!source || !(source->lanes = calloc(context->store->cpus, sizeof(*source->lanes))))
		return error_set(err, ENOMEM, "out of memory for markers");
	source->context = context;
	source->listener = (struct marker_listener){
		.begin = on_begin, .marker = on_marker, .lost = on_lost, .outage = on_outage
	};
	for (uint32_t cpu = 0; cpu < context->store->cpus; cpu++)
		source->lanes[cpu].newest_ns =
			context->started_ns
				?: store_stream(context->store, BUFFER_MARKERS, cpu)->view.last_ts;
	marker_relay_join(context->relay, &source->listener);
	if (source->gap_start_ns)
		string_list_addf(context->warnings, "markers will be missing: %s",
				 source->gap_reason);
	*out = TAKE(source);
	return 0;
}

static int markers_update(void *source UNUSED, struct error *err UNUSED)
{
	return 0; /* no option bears on it */
}

static void markers_flush(void *argument)
{
	struct marker_source *source = argument;

	marker_relay_flush(source->context->relay);
	extend_gap(source, trace_clock_now(&source->context->clock));
	for (uint32_t cpu = 0; cpu < source->context->store->cpus; cpu++)
		if (source->lanes[cpu].writer)
			event_writer_flush(source->lanes[cpu].writer);
}

static void markers_free(void *argument)
{
	struct marker_source *source = argument;

	marker_relay_leave(source->context->relay, &source->listener);
	for (uint32_t cpu = 0; cpu < source->context->store->cpus; cpu++)
		event_writer_free(source->lanes[cpu].writer);
	free(source->lanes);
	free(source);
}

const struct source_type marker_source_type = {
	.start = markers_start,
	.update = markers_update,
	.flush = markers_flush,
	.free = markers_free,
};
