/*
 * Writes a Perfetto trace in one walk. What Perfetto understands goes as the ftrace events that it
 * would have recorded itself; the rest goes as tracks made from the model. See docs/perfetto.md.
 */
#include <errno.h>

#include "analysis/export/perfetto/internal.h"

enum {
	MAX_CPUS = 1024
};

/* Ends with NULL. */
static const struct perfetto_extension *const extensions[] = {
	&perfetto_samples,
	&perfetto_frames,
	NULL,
};

struct extension_states {
	void *of[ARRAY_SIZE(extensions)];
};

static struct proto *begin_packet(struct perfetto *perfetto, uint32_t sequence)
{
	perfetto->packet.length = 0;
	proto_int(&perfetto->packet, PACKET_SEQUENCE, sequence);
	return &perfetto->packet;
}

struct proto *packet_begin_untimed(struct perfetto *perfetto)
{
	return begin_packet(perfetto, SEQUENCE_MAIN);
}

struct proto *perfetto_packet_begin(struct perfetto *perfetto, uint32_t sequence, uint64_t ts_ns)
{
	struct proto *packet = begin_packet(perfetto, sequence);

	proto_int(packet, PACKET_TIMESTAMP, perfetto_time(perfetto, ts_ns));
	proto_int(packet, PACKET_CLOCK, BUILTIN_BOOT);
	return packet;
}

void perfetto_packet_end(struct perfetto *perfetto)
{
	const struct proto *packet = &perfetto->packet;
	uint8_t head[1 + PROTO_MAX_VARINT] = { TRACE_PACKET << 3 | WIRE_BYTES };

	fwrite_unlocked(head, 1, proto_put_varint(head + 1, packet->length) - head, perfetto->out);
	fwrite_unlocked(packet->data, 1, packet->length, perfetto->out);
}

static void perfetto_deinit(struct perfetto *perfetto)
{
	model_free(perfetto->model);
	tracks_free(perfetto->tracks);
	event_encoder_free(perfetto->encoder);
	g_free(perfetto->chains);
	ftrace_writer_free(perfetto->ftrace);
	g_hash_table_unref(perfetto->symbols);
	proto_deinit(&perfetto->packet);
	other_trace_deinit(&perfetto->other);
}

static void extension_states_deinit(struct extension_states *states)
{
	for (size_t i = 0; extensions[i]; i++)
		if (states->of[i])
			extensions[i]->free(states->of[i]);
}

static void write_event(struct perfetto *perfetto, const struct extension_states *states)
{
	bool taken = false;

	if (perfetto->event->after_loss)
		notes_write_loss(perfetto);
	model_feed(perfetto->model, perfetto->event);
	for (size_t i = 0; extensions[i]; i++)
		if (states->of[i] && extensions[i]->feed)
			taken |= extensions[i]->feed(states->of[i], perfetto->event);
	if (!taken)
		events_write(perfetto);
}

static int write_events(struct perfetto *perfetto, const struct export_options *options,
			struct error *err)
{
	const struct perfetto_setup setup = { perfetto->trace, options, perfetto->model };
	CLEANUP(extension_states_deinit) struct extension_states states = {};
	int result;

	for (size_t i = 0; extensions[i]; i++)
		states.of[i] = extensions[i]->begin(perfetto, &setup);
	while ((result = trace_next(perfetto->trace, &perfetto->event, err)) > 0 &&
	       !ferror_unlocked(perfetto->out))
		write_event(perfetto, &states);
	if (result < 0)
		return result;

	perfetto->event = NULL;
	model_finish(perfetto->model);
	ftrace_flush(perfetto);
	for (size_t i = 0; extensions[i]; i++)
		if (states.of[i] && extensions[i]->finish &&
		    extensions[i]->finish(states.of[i], err) < 0)
			return error_result(err);
	return 0;
}

static void write_span(struct span bytes, FILE *out)
{
	if (bytes.length)
		fwrite(bytes.data, 1, bytes.length, out);
}

int export_perfetto(struct trace *trace, const struct export_options *options, FILE *out,
		    struct error *err)
{
	const struct trace_info *info = trace_info(trace);
	CLEANUP(perfetto_deinit)
	struct perfetto perfetto = {
		.trace = trace,
		.info = info,
		.out = out,
		.symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.ftrace = ftrace_writer_new(MIN(info->cpu_count, MAX_CPUS)),
		.chains = chains_new(MIN(info->cpu_count, MAX_CPUS)),
		.encoder = event_encoder_new(),
		.tracks = tracks_new(),
	};
	const struct model_sink events = events_sink(&perfetto),
				timeline = timeline_sink(&perfetto);

	if (info->cpu_count > MAX_CPUS)
		return error_set(err, ERANGE, "%s has %u CPUs, and Perfetto takes at most %d",
				 info->path, info->cpu_count, MAX_CPUS);
	if (options->merge && other_trace_open(&perfetto.other, options->merge, err) < 0)
		return error_result(err);
	perfetto.model = model_new(trace, &events);
	model_add_sink(perfetto.model, &timeline);

	/* The other trace's first snapshot picks the clock of the timeline. Its later packets come
	 * last, because they let Perfetto stop waiting for earlier times. */
	write_span(perfetto.other.head, out);
	if (clocks_begin(&perfetto, err) < 0 || trace_summarize(trace, &perfetto.summary, err) < 0)
		return error_result(err);
	proto_int(packet_begin_untimed(&perfetto), PACKET_SEQUENCE_FLAGS,
		  INCREMENTAL_STATE_CLEARED);
	perfetto_packet_end(&perfetto);
	system_write_info(&perfetto);
	notes_write_header(&perfetto);
	timeline_write_coverage(&perfetto);
	if (write_events(&perfetto, options, err) < 0)
		return error_result(err);
	system_write_processes(&perfetto);
	tracks_finish(&perfetto);
	write_span(perfetto.other.tail, out);
	return 0;
}
