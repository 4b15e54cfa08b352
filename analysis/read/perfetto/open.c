/* The two walks over a Perfetto trace, and what each packet is handed to. */
#include <errno.h>

#include "analysis/read/perfetto/packets.h"
#include "analysis/read/perfetto/perfetto.h"
#include "analysis/read/perfetto/reading.h"

enum {
	PACKET_STATE_CLEARED = 41,
	PACKET_AFTER_DROPPED = 42,
	PACKET_TRUSTED_PID = 79,
	PACKET_IS_FIRST = 87,
	PACKET_MACHINE = 98,
};

/* A row without handlers is counted as skipped, unless it has no name either. */
static const struct packet_kind {
	uint32_t number;
	const char *name;
	packet_handler *learn, *read;
} packet_kinds[] = {
	{ PACKET_FTRACE_EVENTS, "ftrace_events", ftrace_learn, bundles_read },
	{ PACKET_TRACK_EVENT, "track_event", .read = track_event_read },
	{ PACKET_FRAME_TIMELINE, "frame_timeline_event", .read = graphics_read_timeline },
	{ PACKET_PERF_SAMPLE, "perf_sample", .read = samples_read_perf },
	{ PACKET_TRACK_DESCRIPTOR, "track_descriptor", tracks_learn, tracks_read_descriptor },
	{ PACKET_PROCESS_TREE, "process_tree", system_learn_processes },
	{ PACKET_CLOCK_SNAPSHOT, "clock_snapshot", clocks_learn, clocks_read },
	{ PACKET_SYS_STATS, "sys_stats", .read = system_read_stats },
	{ PACKET_FTRACE_STATS, "ftrace_stats", system_learn_ftrace_statistics,
	  bundles_read_statistics },
	{ PACKET_SYSTEM_INFO, "system_info", system_learn_info },
	{ PACKET_RINGTAP_NOTE, "ringtap's note", system_learn_note },
	{ 9, "process_stats", .read = system_read_process_stats },
	{ 35, "trace_stats", system_learn_statistics },
	{ 43, "process_descriptor", tracks_learn_process },
	{ 44, "thread_descriptor", .read = tracks_read_thread },
	{ 52, "gpu_counter_event", .read = graphics_read_counters },
	{ 53, "gpu_render_stage_event", .read = graphics_read_stage },
	{ 54, "streaming_profile_packet", .read = samples_read_streamed },
	{ 61, "module_symbols", samples_learn_symbols },
	{ 69, "service_event", system_learn_service_event },
	/* The configuration, the marker for resynchronising, schemas, and the trace's identity. */
	{ 33 },
	{ 36 },
	{ 72 },
	{ 89 },
	{ 124 },
	{ 5, "chrome_events" },
	{ 37, "profile_packet" },
	{ 38, "battery" },
	{ 39, "android_log" },
	{ 40, "power_rails" },
	{ 46, "trigger" },
	{ 47, "packages_list" },
	{ 51, "chrome_metadata" },
	{ 56, "heap_graph" },
	{ 57, "graphics_frame_event" },
	{ 65, "vulkan_api_event" },
	{ 67, "cpu_info" },
	{ 70, "initial_display_state" },
	{ 71, "gpu_mem_total_event" },
	{ 84, "statsd_atom" },
	{ 86, "android_system_property" },
};

/* What surrounds a packet's data. */
struct envelope {
	struct proto_field data;
	struct span interned, defaults;
	uint64_t time, flags;
	uint32_t sequence, clock;
	int32_t trusted_pid;
	bool has_time, is_after_drop, is_first, is_of_other_machine;
};

static void take_field(struct envelope *envelope, const struct proto_field *field)
{
	switch (field->number) {
	case PACKET_TIMESTAMP:
		envelope->time = field->value;
		envelope->has_time = true;
		break;
	case PACKET_CLOCK:
		envelope->clock = field->value;
		break;
	case PACKET_SEQUENCE:
		envelope->sequence = field->value;
		break;
	case PACKET_SEQUENCE_FLAGS:
		envelope->flags |= field->value;
		break;
	case PACKET_STATE_CLEARED:
		envelope->flags |= field->value ? INCREMENTAL_STATE_CLEARED : 0;
		break;
	case PACKET_AFTER_DROPPED:
		envelope->is_after_drop = field->value;
		break;
	case PACKET_IS_FIRST:
		envelope->is_first = field->value;
		break;
	case PACKET_TRUSTED_PID:
		envelope->trusted_pid = (int32_t)field->value;
		break;
	case PACKET_MACHINE:
		envelope->is_of_other_machine = field->value;
		break;
	case PACKET_INTERNED_DATA:
		envelope->interned = field->bytes;
		break;
	case PACKET_DEFAULTS:
		envelope->defaults = field->bytes;
		break;
	default:
		if (field->type == WIRE_BYTES)
			envelope->data = *field;
	}
}

static struct envelope open_envelope(struct span packet)
{
	struct envelope envelope = { 0 };
	struct proto_field field;

	while (proto_next(&packet, &field))
		take_field(&envelope, &field);
	return envelope;
}

static const struct packet_kind *kind_of(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(packet_kinds); i++)
		if (packet_kinds[i].number == number)
			return &packet_kinds[i];
	return NULL;
}

static bool is_within_limits(const struct reading *reading)
{
	return reading->state_bytes <= LIMIT_STATE_BYTES;
}

/* Times are not converted yet. */
static void learn(void *context, struct span bytes)
{
	const struct envelope envelope = open_envelope(bytes);
	const struct packet_kind *kind = kind_of(envelope.data.number);

	if (kind && kind->learn && !envelope.is_of_other_machine && is_within_limits(context))
		kind->learn(context, &(struct packet){ .ts_ns = envelope.time,
						       .trusted_pid = envelope.trusted_pid,
						       .data = envelope.data.bytes });
}

/* Returns false if the packet builds on state that was lost. */
static bool update_sequence(struct reading *reading, struct sequence *sequence,
			    const struct envelope *envelope)
{
	/* traced says so of every writer's first packet. */
	if (envelope->is_after_drop && !envelope->is_first && sequence->packets) {
		sequence->dropped_since_ns = sequence->dropped_since_ns ?: sequence->last_ns;
		sequence->has_state = false;
	}
	sequence->packets++;
	if (envelope->flags & INCREMENTAL_STATE_CLEARED)
		sequence_clear(reading, sequence);
	if (envelope->flags & INCREMENTAL_STATE_NEEDED && !sequence->has_state)
		return false;
	if (envelope->defaults.data) {
		g_free((char *)sequence->defaults.data);
		sequence->defaults = (struct span){ g_memdup2(envelope->defaults.data,
							      envelope->defaults.length),
						    envelope->defaults.length };
	}
	sequence_intern(reading, sequence, envelope->interned);
	return true;
}

/* The kernel's events have gaps for each CPU, which bundles.c finds. */
static void note_time(struct reading *reading, const struct packet *packet, uint32_t number)
{
	struct sequence *sequence = packet->sequence;
	const bool is_sampled = number == PACKET_PERF_SAMPLE;

	if (sequence->dropped_since_ns)
		trace_add_gap(reading->trace,
			      (struct gap){ TAKE_VALUE(sequence->dropped_since_ns, 0),
					    packet->ts_ns, GAP_ALL_CPUS,
					    is_sampled ? "samples" : "markers",
					    .reason = "a program's packets were dropped" });
	sequence->last_ns = MAX(sequence->last_ns, packet->ts_ns);
}

static void import(void *context, struct span bytes)
{
	struct reading *reading = context;
	const struct envelope envelope = open_envelope(bytes);
	const uint32_t number = envelope.data.number;
	const struct packet_kind *kind = kind_of(number);

	if (!is_within_limits(reading))
		return;

	struct sequence *sequence = sequence_of(reading, envelope.sequence);
	struct packet packet = { sequence, envelope.time, envelope.has_time, envelope.trusted_pid,
				 envelope.data.bytes };

	if (envelope.is_of_other_machine) {
		trace_count_skipped(reading->trace, "packets of another machine");
	} else if (!update_sequence(reading, sequence, &envelope)) {
		trace_count_skipped(reading->trace, "packets whose earlier state was lost");
	} else if (number == PACKET_CLOCK_SNAPSHOT) {
		kind->read(reading, &packet);
	} else if (packet.has_time &&
		   !clocks_convert(reading->clocks, sequence,
				   envelope.clock
					   ?: proto_find(sequence->defaults, PACKET_CLOCK).value,
				   &packet.ts_ns)) {
		trace_count_skipped(reading->trace, "packets on an unknown clock");
	} else if (kind && kind->read) {
		if (packet.has_time && number != PACKET_FTRACE_EVENTS &&
		    number != PACKET_FTRACE_STATS)
			note_time(reading, &packet, number);
		kind->read(reading, &packet);
	} else if (!kind && number) {
		trace_count_skipped(reading->trace, "packet field %u", number);
	} else if (kind && kind->name && !kind->learn) {
		trace_count_skipped(reading->trace, "%s", kind->name);
	}
}

static void reading_deinit(struct reading *reading)
{
	stack_import_free(reading->stacks);
	g_hash_table_unref(reading->sequences);
	g_hash_table_unref(reading->real_tids);
	g_hash_table_unref(reading->symbols);
	g_hash_table_unref(reading->own_types);
	g_hash_table_unref(reading->open_slices);
	clocks_free(reading->clocks);
	ftrace_kinds_free(reading->kinds);
	bundles_free(reading->bundles);
	track_table_free(reading->tracks);
	graphics_free(reading->graphics);
}

static int perfetto_open(struct trace *trace, struct extent file, struct error *err)
{
	struct import *events = import_new(trace);
	CLEANUP(reading_deinit)
	struct reading reading = {
		trace,
		events,
		stack_import_new(trace, events),
		.sequences = g_hash_table_new_full(NULL, NULL, NULL, sequence_free),
		.real_tids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.clocks = clocks_new(),
		.kinds = ftrace_kinds_new(),
		.bundles = bundles_new(),
		.tracks = track_table_new(),
		.graphics = graphics_new(),
		.symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.open_slices =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, open_slices_free, NULL),
		.own_types = g_hash_table_new(NULL, NULL),
	};

	trace_describe(trace, TRACE_PERFETTO, "Perfetto's protobuf");
	if (packets_walk(trace, file, true, learn, &reading, err) < 0)
		return error_result(err);

	const char *clock = clocks_settle(reading.clocks);

	trace->info.clock = *trace->info.clock ? trace->info.clock : clock;
	if (reading.started_ns &&
	    !clocks_convert(reading.clocks, NULL, BUILTIN_BOOT, &reading.started_ns))
		reading.started_ns = 0;
	ftrace_define(&reading);
	tracks_settle(&reading);
	if (packets_walk(trace, file, false, import, &reading, err) < 0)
		return error_result(err);
	if (!is_within_limits(&reading))
		return error_set(err, EFBIG, "its tracks and interned data take over %s",
				 format_size(LIMIT_STATE_BYTES).text);
	bundles_finish(&reading);
	graphics_finish(&reading);
	stack_import_finish(reading.stacks, reading.sample_hz, "", "");
	return import_finish(events, err);
}

const struct input_format perfetto_format = { "Perfetto's protobuf", packets_recognise,
					      perfetto_open };
