/* The call stacks of traced_perf and of Chrome's profiler. */
#include <inttypes.h>

#include "analysis/read/perfetto/reading.h"

enum {
	FRAME_OFFSET = 4,
	TIMEBASE_FREQUENCY = 2,
	SAMPLE_PRODUCER_EVENT = 19,
	STREAMED_CALLSTACK = 1,
	STREAMED_DELTA_US = 2,
	SYMBOLS_PATH = 1,
	SYMBOLS_OF_ADDRESS = 3,
	SYMBOLS_ADDRESS = 1,
	SYMBOLS_LINE = 2,
	LINE_FUNCTION = 1,
	MAX_CALLSTACK_FRAMES = 4096,
	SYMBOL_OVERHEAD = 96,
};

/* What a frame means has this bit, which no call site and no made-up address has, in the kernel. */
#define IN_KERNEL (UINT64_C(1) << 47)

static char *symbol_key(struct span path, uint64_t address)
{
	return g_strdup_printf("%" PRIx64 " %.*s", address, (int)MIN(path.length, PATH_MAX),
			       path.data);
}

/* Of the lines of one address, the last is the function into which the others were inlined. */
void samples_learn_symbols(struct reading *reading, const struct packet *packet)
{
	const struct span path = proto_find(packet->data, SYMBOLS_PATH).bytes;
	struct proto_field entry, line;

	for (struct span rest = packet->data; proto_next(&rest, &entry);) {
		const uint64_t address = proto_find(entry.bytes, SYMBOLS_ADDRESS).value;
		struct span name = span_of("");

		while (entry.number == SYMBOLS_OF_ADDRESS && proto_next(&entry.bytes, &line))
			name = line.number == SYMBOLS_LINE
				       ? proto_find(line.bytes, LINE_FUNCTION).bytes
				       : name;
		if (!name.length || reading->state_bytes > LIMIT_STATE_BYTES)
			continue;
		g_hash_table_insert(reading->symbols, symbol_key(path, address),
				    g_strndup(name.data, name.length));
		reading->state_bytes += SYMBOL_OVERHEAD + MIN(path.length, PATH_MAX) + name.length;
	}
}

static GString *path_of(const struct sequence *sequence, struct span mapping)
{
	GString *path = g_string_new(NULL);
	struct proto_field field;

	while (proto_next(&mapping, &field))
		for (uint64_t id; field.number == MAPPING_PATH && path->len < PATH_MAX &&
				  proto_next_item(&field, &id);) {
			const struct span part = interned_text(sequence, INTERNED_PATHS, id);

			if (path->len ||
			    (!span_starts_with(part, "[") && !span_starts_with(part, "/")))
				g_string_append_c(path, '/');
			g_string_append_len(path, part.data, (gssize)MIN(part.length, PATH_MAX));
		}
	return path;
}

static uint64_t meaning_of_frame(struct reading *reading, const struct sequence *sequence,
				 struct span frame)
{
	const struct interned *found =
		interned_find(sequence, INTERNED_MAPPINGS, proto_find(frame, FRAME_MAPPING).value);
	const struct span mapping = found ? found->message : span_of("");
	const struct span id = interned_text(sequence, INTERNED_BUILD_IDS,
					     proto_find(mapping, MAPPING_BUILD_ID).value);
	g_autoptr(GString) path = path_of(sequence, mapping);
	g_autofree char *key =
		symbol_key(span_of(path->str), proto_find(frame, FRAME_OFFSET).value);
	const char *looked_up = g_hash_table_lookup(reading->symbols, key);
	const struct span name = looked_up ? span_of(looked_up)
					   : interned_text(sequence, INTERNED_FUNCTION_NAMES,
							   proto_find(frame, FRAME_NAME).value);
	char build_id[2 * MAX_BUILD_ID_BYTES + 1];

	if (strcmp(path->str, "/kernel") == 0 || g_str_has_prefix(path->str, "[kernel"))
		return IN_KERNEL | stack_import_kernel_function(reading->stacks, name);
	build_id_format(build_id, (const uint8_t *)id.data, MIN(id.length, MAX_BUILD_ID_BYTES));
	return stack_import_function(
		reading->stacks,
		stack_import_file(reading->stacks,
				  &(struct imported_file){
					  span_of(path->len ? path->str : "[unknown]"), build_id }),
		name);
}

/* A call stack lists its outermost frame first. */
static void add_sample(struct reading *reading, const struct sequence *sequence, uint64_t callstack,
		       struct imported_sample *sample)
{
	const struct interned *stack = interned_find(sequence, INTERNED_CALLSTACKS, callstack);
	struct span rest = stack ? stack->message : span_of("");
	uint64_t ids[MAX_CALLSTACK_FRAMES];
	struct proto_field field;
	size_t count = 0;

	while (proto_next(&rest, &field))
		while (field.number == CALLSTACK_FRAMES && count < ARRAY_SIZE(ids) &&
		       proto_next_item(&field, &ids[count]))
			count++;
	sample->kernel_depth = sample->user_depth = 0;
	while (count-- > 0) {
		struct interned *frame = interned_find(sequence, INTERNED_FRAMES, ids[count]);

		if (!frame)
			continue;
		frame->meaning =
			frame->meaning ?: meaning_of_frame(reading, sequence, frame->message);
		imported_sample_push(sample, frame->meaning & IN_KERNEL,
				     frame->meaning & ~IN_KERNEL);
	}
	stack_import_sample(reading->stacks, sample);
}

void samples_read_perf(struct reading *reading, const struct packet *packet)
{
	const struct span defaults =
		proto_find(packet->sequence->defaults, DEFAULTS_PERF_SAMPLE).bytes;
	const struct span timebase = proto_find(defaults, PERF_DEFAULTS_TIMEBASE).bytes;
	const uint64_t lost = proto_find(packet->data, SAMPLE_RECORDS_LOST).value;
	const struct proto_field tid = proto_find(packet->data, SAMPLE_TID);
	struct imported_sample sample = {
		packet->ts_ns, MIN(proto_find(packet->data, SAMPLE_CPU).value, LIMIT_CPUS - 1),
		(int32_t)tid.value, (int32_t)proto_find(packet->data, SAMPLE_PID).value
	};
	struct trace_info *info = &reading->trace->info;

	if (lost && !reading->is_own_export) {
		info->cpu_count = MAX(info->cpu_count, sample.cpu + 1);
		trace_add_gap(reading->trace,
			      (struct gap){ packet->ts_ns, packet->ts_ns, (int32_t)sample.cpu,
					    "samples", lost, .reason = GAP_OVERFLOW });
	} else if (tid.number && packet->has_time) {
		reading->sample_hz =
			reading->sample_hz ?: proto_find(timebase, TIMEBASE_FREQUENCY).value;
		add_sample(reading, packet->sequence,
			   proto_find(packet->data, SAMPLE_CALLSTACK).value, &sample);
	} else if (!lost && !proto_find(packet->data, SAMPLE_PRODUCER_EVENT).number) {
		trace_count_skipped(reading->trace, "readings of performance counters");
	}
}

static bool next_of(struct span *rest, struct proto_field *field, uint32_t number, uint64_t *item)
{
	while (field->number != number || !proto_next_item(field, item))
		if (!proto_next(rest, field))
			return false;
	return true;
}

/* Its times count on from the reference of the sequence's thread. */
void samples_read_streamed(struct reading *reading, const struct packet *packet)
{
	struct sequence *sequence = packet->sequence;
	struct span stacks = packet->data, deltas = packet->data;
	struct proto_field stack_field = { 0 }, delta_field = { 0 };
	struct imported_sample sample = { .tid = sequence->tid, .tgid = sequence->pid };
	uint64_t callstack, delta_us;

	while (next_of(&stacks, &stack_field, STREAMED_CALLSTACK, &callstack) &&
	       next_of(&deltas, &delta_field, STREAMED_DELTA_US, &delta_us)) {
		sample.ts_ns = (sequence->reference_us += delta_us) * NS_PER_US;
		clocks_convert(reading->clocks, sequence, BUILTIN_MONO, &sample.ts_ns);
		add_sample(reading, sequence, callstack, &sample);
	}
}
