/*
 * Gathers ftrace events into a bundle for each CPU, and keeps each CPU's chain of switches whole.
 *
 * Perfetto counts it as an error when a switch does not follow from the one before, as after a loss
 * or under a pid filter. There the CPU is switched to idle, which shows as nothing, for as long as
 * the trace does not tell what ran.
 */
#include "client/analysis/export/perfetto/internal.h"
#include "common/units.h"

#define MAX_BUNDLE_BYTES (32 * KIB)
#define MAX_BYTES_OF_ALL_BUNDLES (4 * MIB)

enum {
	SWITCH_PREV_COMM = 1,
	SWITCH_PREV_PID,
	SWITCH_PREV_PRIO,
	SWITCH_PREV_STATE,
	SWITCH_NEXT_COMM,
	SWITCH_NEXT_PID,
	SWITCH_NEXT_PRIO,

	DEFAULT_PRIORITY = 120,
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1,
};

struct bundle {
	struct proto events;
	bool has_switches;
	uint32_t switch_buffer;
	int32_t running_tid;
};

struct ftrace_writer {
	size_t bundle_bytes;
	/* Of the open event. */
	uint32_t cpu;
	size_t event, payload;
	uint32_t cpu_count;
	struct bundle bundles[];
};

struct ftrace_writer *ftrace_writer_new(uint32_t cpu_count)
{
	const uint32_t count = MAX(cpu_count, 1);
	struct ftrace_writer *writer = g_malloc0(sizeof(*writer) + count * sizeof(struct bundle));

	writer->cpu_count = count;
	writer->bundle_bytes = MIN(MAX_BUNDLE_BYTES, MAX_BYTES_OF_ALL_BUNDLES / count);
	return writer;
}

void ftrace_writer_free(struct ftrace_writer *writer)
{
	for (uint32_t cpu = 0; cpu < writer->cpu_count; cpu++)
		proto_deinit(&writer->bundles[cpu].events);
	g_free(writer);
}

static void flush_cpu(struct perfetto *perfetto, uint32_t cpu)
{
	struct proto *events = &perfetto->ftrace->bundles[cpu].events;

	if (events->length == 0)
		return;
	proto_int(events, BUNDLE_CPU, cpu);
	proto_bytes(packet_begin_untimed(perfetto), PACKET_FTRACE_EVENTS, events->data,
		    events->length);
	perfetto_packet_end(perfetto);
	events->length = 0;
}

void ftrace_flush(struct perfetto *perfetto)
{
	for (uint32_t cpu = 0; cpu < perfetto->ftrace->cpu_count; cpu++)
		flush_cpu(perfetto, cpu);
}

void ftrace_mark_loss(struct perfetto *perfetto, uint32_t cpu)
{
	flush_cpu(perfetto, cpu);
	proto_int(&perfetto->ftrace->bundles[cpu].events, BUNDLE_LOST_EVENTS, true);
}

static struct proto *begin_on_cpu(struct perfetto *perfetto, uint32_t cpu, uint32_t kind,
				  uint64_t ts_ns, int32_t tid)
{
	struct ftrace_writer *writer = perfetto->ftrace;
	struct proto *events = &writer->bundles[cpu].events;

	writer->cpu = cpu;
	writer->event = proto_begin(events, BUNDLE_EVENT);
	proto_int(events, FTRACE_TIMESTAMP, perfetto_time(perfetto, ts_ns));
	proto_int(events, FTRACE_PID, (uint32_t)tid);
	writer->payload = proto_begin(events, kind);
	return events;
}

struct proto *ftrace_begin(struct perfetto *perfetto, uint32_t kind, uint64_t ts_ns, int32_t tid)
{
	return begin_on_cpu(perfetto, perfetto->event->cpu, kind, ts_ns, tid);
}

void ftrace_end(struct perfetto *perfetto)
{
	struct ftrace_writer *writer = perfetto->ftrace;
	struct proto *events = &writer->bundles[writer->cpu].events;

	proto_end(events, writer->payload);
	proto_end(events, writer->event);
	if (events->length >= writer->bundle_bytes)
		flush_cpu(perfetto, writer->cpu);
}

uint64_t ftrace_task_state(const struct perfetto *perfetto, uint32_t state)
{
	enum {
		COMMON_BITS = 0x3f,
		PARKED = 0x40,
		IDLE = 0x80,
		OLD_PARKED = 0x200,
		OLD_IDLE = 0x402,
	};

	if (perfetto->kernel >= KERNEL(4, 14))
		return state & (2 * TASK_STATE_PREEMPTED - 1);
	if (state & TASK_STATE_PREEMPTED)
		return perfetto->kernel >= KERNEL(4, 8) ? 0x1000 : 0x800;
	return (state & COMMON_BITS) | (state & PARKED ? OLD_PARKED : 0) |
	       (state & IDLE ? OLD_IDLE : 0);
}

static void insert_switch(struct perfetto *perfetto, uint32_t cpu, uint64_t ts_ns,
			  struct span prev_name, int32_t next_tid, struct span next_name)
{
	struct bundle *bundle = &perfetto->ftrace->bundles[cpu];
	const int32_t prev_tid = bundle->running_tid;
	struct proto *fields = begin_on_cpu(perfetto, cpu, FTRACE_SCHED_SWITCH, ts_ns, prev_tid);

	proto_span(fields, SWITCH_PREV_COMM, prev_name);
	proto_int(fields, SWITCH_PREV_PID, prev_tid);
	proto_int(fields, SWITCH_PREV_PRIO, DEFAULT_PRIORITY);
	/* Perfetto has no state for "unknown", and a sleep at least adds to no sum of latency. */
	proto_int(fields, SWITCH_PREV_STATE, prev_tid ? STATE_SLEEPING : STATE_RUNNABLE);
	proto_span(fields, SWITCH_NEXT_COMM, next_name);
	proto_int(fields, SWITCH_NEXT_PID, next_tid);
	proto_int(fields, SWITCH_NEXT_PRIO, DEFAULT_PRIORITY);
	ftrace_end(perfetto);
	bundle->running_tid = next_tid;
}

static struct span name_of(int32_t tid, struct span name)
{
	return tid ? name : span_of("swapper");
}

void ftrace_cut_span(struct perfetto *perfetto, const struct cpu_span *span)
{
	const int32_t tid = span->thread->tid;

	if (tid && perfetto->ftrace->bundles[span->cpu].running_tid == tid)
		insert_switch(perfetto, span->cpu, span->end_ns, span_of(span->thread->name), 0,
			      span_of("swapper"));
}

bool ftrace_prepare_switch(struct perfetto *perfetto, int32_t prev_tid, struct span prev_name,
			   int32_t next_tid)
{
	const struct event *event = perfetto->event;
	struct bundle *bundle = &perfetto->ftrace->bundles[event->cpu];

	if (bundle->has_switches && bundle->switch_buffer != event->buffer)
		return false;
	if (bundle->has_switches && bundle->running_tid != prev_tid)
		insert_switch(perfetto, event->cpu, event->ts_ns, span_of("swapper"), prev_tid,
			      name_of(prev_tid, prev_name));
	bundle->has_switches = true;
	bundle->switch_buffer = event->buffer;
	bundle->running_tid = next_tid;
	return true;
}
