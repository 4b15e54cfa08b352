/*
 * Samples and counters as Perfetto's own profiler writes them. The samples are one perf session,
 * and so is each counter, as they are read at different times.
 */
#include "analysis/export/perfetto/perfetto.h"

#include "analysis/samples/samples.h"
#include "common/trace/stack.h"

enum {
	MODE_KERNEL = 1,
	MODE_USER = 2,
};

struct sample_writer {
	struct perfetto *perfetto;
	struct samples *samples;
	uint64_t *per_cpu; /* samples so far */
	bool session_begun;
	uint32_t counter_sessions;
	/* What is interned already. An id is an index plus one. */
	uint32_t modules, functions;
	GHashTable *stacks;
};

static void begin_session(struct perfetto *perfetto, uint32_t sequence, uint64_t ts_ns,
			  const char *counter_name)
{
	struct proto *packet = perfetto_packet_begin(perfetto, sequence, ts_ns);
	size_t defaults, perf, timebase;

	proto_int(packet, PACKET_SEQUENCE_FLAGS, INCREMENTAL_STATE_CLEARED);
	defaults = proto_begin(packet, PACKET_DEFAULTS);
	perf = proto_begin(packet, DEFAULTS_PERF_SAMPLE);
	timebase = proto_begin(packet, PERF_DEFAULTS_TIMEBASE);
	proto_string(packet, TIMEBASE_NAME, counter_name);
	proto_end(packet, timebase);
	proto_end(packet, perf);
	proto_end(packet, defaults);
	perfetto_packet_end(perfetto);
}

/* Every session has a counter. That of the samples is their number. */
static struct proto *begin_sample_packet(struct sample_writer *writer, uint64_t ts_ns)
{
	struct proto *packet;

	if (!writer->session_begun)
		begin_session(writer->perfetto, SEQUENCE_SAMPLES, ts_ns, "samples");
	writer->session_begun = true;
	packet = perfetto_packet_begin(writer->perfetto, SEQUENCE_SAMPLES, ts_ns);
	proto_int(packet, PACKET_SEQUENCE_FLAGS, INCREMENTAL_STATE_NEEDED);
	return packet;
}

static size_t begin_interned(struct proto *packet, uint32_t table, uint32_t index)
{
	const size_t start = proto_begin(packet, table);

	proto_int(packet, INTERNED_ID, index + 1);
	return start;
}

static void intern_module(struct proto *packet, const struct code_module *module)
{
	uint8_t build_id[MAX_BUILD_ID_BYTES];
	const size_t size = build_id_parse(module->build_id, build_id);
	size_t start;

	start = begin_interned(packet, INTERNED_BUILD_IDS, module->index);
	proto_bytes(packet, INTERNED_STRING, build_id, size);
	proto_end(packet, start);

	/* Perfetto puts a slash before each part of a path, and knows the kernel as /kernel. */
	start = begin_interned(packet, INTERNED_PATHS, module->index);
	proto_string(packet, INTERNED_STRING,
		     module->kernel ? "kernel" : module->path + (*module->path == '/'));
	proto_end(packet, start);

	start = begin_interned(packet, INTERNED_MAPPINGS, module->index);
	proto_int(packet, MAPPING_BUILD_ID, module->index + 1);
	proto_int(packet, MAPPING_PATH, module->index + 1);
	proto_end(packet, start);
}

static void intern_function(struct proto *packet, const struct code_function *function)
{
	size_t start = begin_interned(packet, INTERNED_FUNCTION_NAMES, function->index);

	proto_string(packet, INTERNED_STRING, function->name);
	proto_end(packet, start);

	start = begin_interned(packet, INTERNED_FRAMES, function->index);
	proto_int(packet, FRAME_NAME, function->index + 1);
	proto_int(packet, FRAME_MAPPING, function->module->index + 1);
	proto_end(packet, start);
}

static void put_frames(struct proto *packet, const struct call_stack *stack)
{
	if (stack->caller)
		put_frames(packet, stack->caller);
	proto_int(packet, CALLSTACK_FRAMES, stack->function->index + 1);
}

static void intern_stack(struct sample_writer *writer, struct proto *packet,
			 const struct call_stack *stack)
{
	const size_t data = proto_begin(packet, PACKET_INTERNED_DATA);
	size_t start;

	while (writer->functions < samples_function_count(writer->samples)) {
		const struct code_function *function =
			samples_function_at(writer->samples, writer->functions++);

		if (function->module->index == writer->modules) {
			intern_module(packet, function->module);
			writer->modules++;
		}
		intern_function(packet, function);
	}
	start = begin_interned(packet, INTERNED_CALLSTACKS, stack->index);
	put_frames(packet, stack);
	proto_end(packet, start);
	proto_end(packet, data);
}

static void write_sample(void *context, const struct sample *sample)
{
	struct sample_writer *writer = context;
	struct proto *packet = begin_sample_packet(writer, sample->ts_ns);
	size_t start;

	if (g_hash_table_add(writer->stacks, (void *)sample->stack))
		intern_stack(writer, packet, sample->stack);
	start = proto_begin(packet, PACKET_PERF_SAMPLE);
	proto_int(packet, SAMPLE_CPU, sample->cpu);
	proto_int(packet, SAMPLE_PID, sample->pid);
	proto_int(packet, SAMPLE_TID, sample->tid);
	proto_int(packet, SAMPLE_CALLSTACK, sample->stack->index + 1);
	proto_int(packet, SAMPLE_CPU_MODE,
		  sample->stack->function->module->kernel ? MODE_KERNEL : MODE_USER);
	proto_int(packet, SAMPLE_TIMEBASE_COUNT, ++writer->per_cpu[sample->cpu]);
	proto_end(packet, start);
	perfetto_packet_end(writer->perfetto);
}

static void write_count(void *context, const struct perf_count *count)
{
	struct sample_writer *writer = context;
	const uint32_t sequence = SEQUENCE_SAMPLES + 1 + count->index;
	struct proto *packet;
	size_t start;

	if (count->index >= writer->counter_sessions) {
		begin_session(writer->perfetto, sequence, count->end_ns, count->name);
		writer->counter_sessions = count->index + 1;
	}
	packet = perfetto_packet_begin(writer->perfetto, sequence, count->end_ns);
	proto_int(packet, PACKET_SEQUENCE_FLAGS, INCREMENTAL_STATE_NEEDED);
	start = proto_begin(packet, PACKET_PERF_SAMPLE);
	proto_int(packet, SAMPLE_CPU, count->cpu);
	proto_int(packet, SAMPLE_TIMEBASE_COUNT, count->total);
	proto_end(packet, start);
	perfetto_packet_end(writer->perfetto);
}

static void write_loss(struct sample_writer *writer, const struct event *event)
{
	struct proto *packet = begin_sample_packet(writer, event->ts_ns);
	const size_t start = proto_begin(packet, PACKET_PERF_SAMPLE);

	proto_int(packet, SAMPLE_CPU, event->cpu);
	proto_int(packet, SAMPLE_RECORDS_LOST, event->lost);
	proto_end(packet, start);
	perfetto_packet_end(writer->perfetto);
}

static void *writer_begin(struct perfetto *perfetto, const struct perfetto_setup *setup)
{
	struct sample_writer *writer;

	if (!trace_own_type(setup->trace, RINGTAP_SAMPLE) &&
	    !trace_own_type(setup->trace, RINGTAP_PERF_COUNTER))
		return NULL;
	writer = g_new0(struct sample_writer, 1);
	writer->perfetto = perfetto;
	writer->samples = samples_new(setup->trace, setup->options->symfs,
				      &(struct samples_sink){ writer, write_sample, write_count });
	writer->per_cpu = g_new0(uint64_t, trace_info(setup->trace)->cpu_count);
	writer->stacks = g_hash_table_new(NULL, NULL);
	return writer;
}

static bool writer_feed(void *state, const struct event *event)
{
	struct sample_writer *writer = state;
	const bool ours = samples_feed(writer->samples, event);

	if (ours && event->after_loss && event->lost)
		write_loss(writer, event);
	return ours;
}

static void writer_free(void *state)
{
	struct sample_writer *writer = state;

	g_hash_table_unref(writer->stacks);
	g_free(writer->per_cpu);
	samples_free(writer->samples);
	g_free(writer);
}

const struct perfetto_extension perfetto_samples = {
	.begin = writer_begin,
	.feed = writer_feed,
	.free = writer_free,
};
