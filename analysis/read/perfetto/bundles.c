/* Each CPU's bundles: whole events and compact ones merged by time, and what was lost between. */
#include "analysis/read/perfetto/reading.h"
#include "analysis/read/perfetto/typed_events.h"
#include "analysis/read/text/line.h"

enum {
	BUNDLE_CLOCK = 5,
	BUNDLE_OWN_TIME = 6,
	BUNDLE_BOOT_TIME = 7,
	BUNDLE_PREVIOUS_END = 10,
	STATS_OF_CPU = 2,
	CPU_STATS_CPU = 1,
	CPU_STATS_OVERRUN = 3,
	COMM_BYTES = 16,
	MAX_COMPACT_NAMES = 1 << 16,
};

struct cpu {
	bool has_bundles;
	uint64_t first_ns, last_ns;
	bool is_after_loss; /* since `last_ns` */
	guint first_gap;    /* 1 more than its index in the trace's gaps, or 0 */
	uint64_t overrun_at_start, overrun;
	/* The thread on it, as far as switches tell. */
	bool is_known;
	int32_t tid, priority;
	char comm[COMM_BYTES];
	size_t comm_length;
};

struct bundles {
	struct cpu cpus[LIMIT_CPUS];
	GArray *names; /* of the compact part: struct span */
};

/* One bundle, as far as it has been read. */
struct bundle {
	struct reading *reading;
	const struct sequence *sequence;
	uint32_t number;
	struct cpu *cpu;
	uint64_t to_boot_ns;
	struct span rest, columns[COMPACT_FIELDS];
};

enum {
	WHOLE,
	SWITCH,
	WAKING,
	FORMS
};

/* The next event of one form. */
struct head {
	bool is_there;
	uint64_t time;
	struct span event; /* of a whole one */
};

struct bundles *bundles_new(void)
{
	struct bundles *bundles = g_new0(struct bundles, 1);

	bundles->names = g_array_new(false, false, sizeof(struct span));
	return bundles;
}

void bundles_free(struct bundles *bundles)
{
	g_array_unref(bundles->names);
	g_free(bundles);
}

static uint64_t trace_time(const struct bundle *bundle, uint64_t time)
{
	time += bundle->to_boot_ns;
	clocks_convert(bundle->reading->clocks, NULL, BUILTIN_BOOT, &time);
	return time;
}

/* Returns false if the event is left out. */
static bool admit(struct bundle *bundle, uint64_t ts_ns)
{
	struct trace *trace = bundle->reading->trace;
	struct cpu *cpu = bundle->cpu;

	if (ts_ns < bundle->reading->started_ns) {
		trace_count_skipped(trace, "kernel events from before the recording");
		return false;
	}
	if (TAKE_VALUE(cpu->is_after_loss, false) && cpu->last_ns) {
		trace_add_gap(trace, (struct gap){ cpu->last_ns, ts_ns, (int32_t)bundle->number,
						   .reason = GAP_OVERFLOW });
		cpu->first_gap = cpu->first_gap ?: trace->gaps->len;
	}
	cpu->first_ns = cpu->first_ns ?: ts_ns;
	cpu->last_ns = MAX(cpu->last_ns, ts_ns);
	return true;
}

/* `values` are by the message's field numbers, less 1. */
static void add_switch(struct bundle *bundle, struct event *event, struct import_value *values,
		       bool is_wanted)
{
	const struct span next = values[SWITCH_NEXT_COMM - 1].bytes;
	uint64_t *state = &values[SWITCH_PREV_STATE - 1].number;
	struct cpu *cpu = bundle->cpu;

	*state = task_state_decode(bundle->reading->kernel, *state);
	if (is_wanted && !span_is(next, TEXT_UNKNOWN_COMM))
		import_event(bundle->reading->import, event, values);
	cpu->is_known = true;
	cpu->tid = (int32_t)values[SWITCH_NEXT_PID - 1].number;
	cpu->priority = (int32_t)values[SWITCH_NEXT_PRIO - 1].number;
	cpu->comm_length = MIN(next.length, sizeof(cpu->comm));
	if (cpu->comm_length)
		memcpy(cpu->comm, next.data, cpu->comm_length);
}

/* The daemon's own events, which an export holds as generic ones. */
static void note_own_event(struct trace *trace, const struct event *event)
{
	if (event->type && type_of(event->type)->own == &ringtap_events[RINGTAP_TASK])
		trace_note_task_event(trace, event);
}

static uint32_t buffer_of(struct reading *reading, const struct event_type *type)
{
	if (type_of(type)->own)
		return import_buffer(reading->import, "ringtap");
	return reading->keeps_markers_apart && strcmp(type->name, "print") == 0
		       ? import_buffer(reading->import, "markers")
		       : 0;
}

static void add_whole(struct bundle *bundle, struct span bytes, uint64_t ts_ns)
{
	struct reading *reading = bundle->reading;
	struct event event = { ts_ns, .cpu = bundle->number };
	struct import_value values[LIMIT_FIELDS];
	struct proto_field field, message = { 0 };
	uint64_t flags = 0;

	while (proto_next(&bytes, &field)) {
		if (field.number == FTRACE_PID) {
			event.tid = (int32_t)field.value;
			flags |= bundle->sequence->id == SEQUENCE_MAIN
					 ? field.value >> FTRACE_PID_BITS
					 : 0;
		} else if (field.number == FTRACE_FLAGS) {
			flags |= (uint8_t)field.value;
		} else if (field.type == WIRE_BYTES) {
			message = field;
		}
	}
	if (message.number == FTRACE_VBLANK)
		event.ts_ns += proto_find(message.bytes, FTRACE_RINGTAP_DELAY).value;
	event.flags = flags;
	event.type = ftrace_decode(reading, bundle->sequence, message, values);

	const bool is_wanted = !(flags & FTRACE_FLAG_RESTATED) && admit(bundle, ts_ns);

	if (!event.type) {
		trace_count_skipped(reading->trace, "ftrace event %u", message.number);
	} else if (message.number == FTRACE_SCHED_SWITCH) {
		add_switch(bundle, &event, values, is_wanted);
	} else if (is_wanted) {
		event.buffer = buffer_of(reading, event.type);
		import_event(reading->import, &event, values);
		note_own_event(reading->trace, &event);
	}
}

static struct import_value take(struct bundle *bundle, size_t column)
{
	struct import_value value = { 0 };

	proto_take_varint(&bundle->columns[column], &value.number);
	return value;
}

static struct import_value take_name(struct bundle *bundle, size_t column)
{
	const GArray *names = bundle->reading->bundles->names;
	const uint64_t index = take(bundle, column).number;

	return (struct import_value){ .bytes = index < names->len
						       ? g_array_index(names, struct span, index)
						       : span_of("") };
}

/* A compact event leaves out the thread that was running. As Perfetto does, we skip it if unknown.
 */
static bool admit_compact(struct bundle *bundle, uint64_t ts_ns)
{
	if (!admit(bundle, ts_ns))
		return false;
	if (!bundle->cpu->is_known)
		trace_count_skipped(bundle->reading->trace,
				    "compact events before a CPU's first switch");
	return bundle->cpu->is_known;
}

static void add_compact_switch(struct bundle *bundle, uint64_t ts_ns)
{
	const struct cpu *cpu = bundle->cpu;
	struct event event = { ts_ns, ftrace_switch_type(bundle->reading->kinds), cpu->tid,
			       bundle->number };
	struct import_value values[] = {
		{ .bytes = { cpu->comm, cpu->comm_length } },
		{ (uint32_t)cpu->tid },
		{ (uint32_t)cpu->priority },
		take(bundle, COMPACT_SWITCH_PREV_STATE),
		take_name(bundle, COMPACT_SWITCH_NEXT_NAME),
		take(bundle, COMPACT_SWITCH_NEXT_PID),
		take(bundle, COMPACT_SWITCH_NEXT_PRIO),
	};

	add_switch(bundle, &event, values, admit_compact(bundle, ts_ns));
}

static void add_compact_waking(struct bundle *bundle, uint64_t ts_ns)
{
	struct event event = { ts_ns, ftrace_waking_type(bundle->reading->kinds), bundle->cpu->tid,
			       bundle->number, .flags = take(bundle, COMPACT_WAKING_FLAGS).number };
	const struct import_value values[] = {
		take_name(bundle, COMPACT_WAKING_NAME),  take(bundle, COMPACT_WAKING_PID),
		take(bundle, COMPACT_WAKING_PRIO),       { 1 },
		take(bundle, COMPACT_WAKING_TARGET_CPU),
	};

	if (admit_compact(bundle, ts_ns))
		import_event(bundle->reading->import, &event, values);
}

static void advance(struct bundle *bundle, struct head *heads, int form)
{
	struct head *head = &heads[form];
	struct proto_field field = { 0 };
	uint64_t delta = 0;

	if (form != WHOLE) {
		head->is_there =
			proto_take_varint(&bundle->columns[form == SWITCH ? COMPACT_SWITCH_TIME
									  : COMPACT_WAKING_TIME],
					  &delta);
		head->time += delta;
		return;
	}
	while ((head->is_there = proto_next(&bundle->rest, &field)) && field.number != BUNDLE_EVENT)
		continue;
	head->event = field.bytes;
	head->time = proto_find(field.bytes, FTRACE_TIMESTAMP).value;
}

static void add_events(struct bundle *bundle)
{
	struct head heads[FORMS] = { 0 };

	for (int form = 0; form < FORMS; form++)
		advance(bundle, heads, form);
	for (;;) {
		int first = FORMS;

		for (int form = 0; form < FORMS; form++)
			if (heads[form].is_there &&
			    (first == FORMS || heads[form].time < heads[first].time))
				first = form;
		if (first == FORMS)
			return;

		const uint64_t ts_ns = trace_time(bundle, heads[first].time);

		if (first == WHOLE)
			add_whole(bundle, heads[WHOLE].event, ts_ns);
		else
			(first == SWITCH ? add_compact_switch : add_compact_waking)(bundle, ts_ns);
		advance(bundle, heads, first);
	}
}

static void split_compact(struct bundle *bundle, struct span compact)
{
	GArray *names = bundle->reading->bundles->names;
	struct proto_field field;

	while (proto_next(&compact, &field))
		if (field.number == COMPACT_NAMES && names->len < MAX_COMPACT_NAMES)
			g_array_append_val(names, field.bytes);
		else if (field.number < COMPACT_FIELDS)
			bundle->columns[field.number] = field.bytes;
}

static void lose(struct cpu *cpu)
{
	cpu->is_after_loss = true;
	cpu->is_known = false;
}

void bundles_read(struct reading *reading, const struct packet *packet)
{
	struct cpu *cpus = reading->bundles->cpus;
	struct bundle bundle = { reading, packet->sequence, .rest = packet->data };
	uint64_t header[BUNDLE_PREVIOUS_END + 1] = { 0 };
	struct proto_field field;

	g_array_set_size(reading->bundles->names, 0);
	for (struct span rest = packet->data; proto_next(&rest, &field);)
		if (field.number == BUNDLE_COMPACT_SCHED)
			split_compact(&bundle, field.bytes);
		else if (field.number < ARRAY_SIZE(header))
			header[field.number] = field.value;
	if (header[BUNDLE_CPU] >= LIMIT_CPUS) {
		trace_add_unplaced_gap(reading->trace, 0, GAP_DAMAGE);
		return;
	}
	bundle.number = header[BUNDLE_CPU];
	bundle.cpu = &cpus[bundle.number];
	bundle.to_boot_ns =
		header[BUNDLE_CLOCK] ? header[BUNDLE_BOOT_TIME] - header[BUNDLE_OWN_TIME] : 0;
	reading->trace->info.cpu_count = MAX(reading->trace->info.cpu_count, bundle.number + 1);
	/* The dropped packets may have been any CPU's. */
	if (TAKE_VALUE(packet->sequence->dropped_since_ns, 0))
		for (uint32_t i = 0; i < reading->trace->info.cpu_count; i++)
			lose(&cpus[i]);
	if (header[BUNDLE_LOST_EVENTS] &&
	    !(reading->is_own_export && packet->sequence->id == SEQUENCE_MAIN))
		lose(bundle.cpu);
	/* Its events are complete from there, however long it was then quiet. */
	if (!TAKE_VALUE(bundle.cpu->has_bundles, true) && header[BUNDLE_PREVIOUS_END] &&
	    !header[BUNDLE_LOST_EVENTS])
		bundle.cpu->first_ns = trace_time(&bundle, header[BUNDLE_PREVIOUS_END]);
	if (!bundle.cpu->last_ns && header[BUNDLE_LOST_EVENTS] && !reading->is_own_export)
		reading->was_overwritten = true;
	add_events(&bundle);
	packet->sequence->last_ns = MAX(packet->sequence->last_ns, bundle.cpu->last_ns);
}

void bundles_read_statistics(struct reading *reading, const struct packet *packet)
{
	const bool is_start = proto_find(packet->data, FTRACE_STATS_PHASE).value == PHASE_START;
	struct proto_field field;

	for (struct span rest = packet->data; proto_next(&rest, &field);) {
		const uint64_t number = proto_find(field.bytes, CPU_STATS_CPU).value;

		if (field.number != STATS_OF_CPU || number >= LIMIT_CPUS)
			continue;

		struct cpu *cpu = &reading->bundles->cpus[number];

		*(is_start ? &cpu->overrun_at_start : &cpu->overrun) =
			proto_find(field.bytes, CPU_STATS_OVERRUN).value;
	}
}

/* The kernel counts what a CPU lost in all, which is put down to its first gap. */
void bundles_finish(struct reading *reading)
{
	struct trace *trace = reading->trace;
	struct coverage *coverage = &trace->coverage;

	for (const struct cpu *cpu = reading->bundles->cpus;
	     !coverage->stated && cpu < reading->bundles->cpus + trace->info.cpu_count; cpu++) {
		const uint64_t overrun = cpu->overrun - MIN(cpu->overrun, cpu->overrun_at_start);

		if (cpu->first_gap)
			g_array_index(trace->gaps, struct gap, cpu->first_gap - 1).lost = overrun;
		else
			coverage->evicted += overrun;
		if (cpu->is_after_loss && cpu->last_ns)
			trace_add_gap(trace, (struct gap){ cpu->last_ns, UINT64_MAX,
							   (int32_t)(cpu - reading->bundles->cpus),
							   .reason = GAP_OVERFLOW });
		if (reading->was_overwritten)
			coverage->wrapped_until_ns = MAX(coverage->wrapped_until_ns, cpu->first_ns);
	}
	coverage->is_settled = true;
}
