/* Gathers ftrace events into a bundle for each CPU. */
#include "analysis/export/perfetto/compact.h"
#include "analysis/export/perfetto/internal.h"
#include "common/util/units.h"

#define MAX_BUNDLE_BYTES (32 * KIB)
#define MAX_BYTES_OF_ALL_BUNDLES (4 * MIB)
#define COMPACT_ROW_BYTES 12

struct bundle {
	struct proto events;
	struct compact compact;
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
	for (uint32_t cpu = 0; cpu < writer->cpu_count; cpu++) {
		proto_deinit(&writer->bundles[cpu].events);
		compact_deinit(&writer->bundles[cpu].compact);
	}
	g_free(writer);
}

static void flush_cpu(struct perfetto *perfetto, uint32_t cpu)
{
	struct bundle *bundle = &perfetto->ftrace->bundles[cpu];
	struct proto *events = &bundle->events;

	if (bundle->compact.rows)
		compact_move(&bundle->compact, events, BUNDLE_COMPACT_SCHED);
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

struct proto *ftrace_begin_on(struct perfetto *perfetto, uint32_t cpu, uint32_t kind,
			      uint64_t ts_ns, int32_t tid, uint32_t flags)
{
	struct ftrace_writer *writer = perfetto->ftrace;
	struct proto *events = &writer->bundles[cpu].events;
	const uint64_t boot_ns = perfetto_time(perfetto, ts_ns);
	uint8_t *event = proto_reserve(events, (size_t)4 * PROTO_MAX_HEAD), *at;

	event = proto_put_head(event, BUNDLE_EVENT, WIRE_BYTES, 0);
	at = proto_put_head(event, FTRACE_TIMESTAMP, WIRE_VARINT, boot_ns);
	at = proto_put_head(at, FTRACE_PID, WIRE_VARINT,
			    (uint64_t)flags << FTRACE_PID_BITS | (uint32_t)tid);
	writer->payload = proto_commit(events, proto_put_head(at, kind, WIRE_BYTES, 0));
	writer->event = event - events->data;
	writer->cpu = cpu;
	return events;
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

struct compact *ftrace_compact(struct perfetto *perfetto, uint32_t cpu)
{
	struct compact *compact = &perfetto->ftrace->bundles[cpu].compact;

	if (compact->rows * COMPACT_ROW_BYTES >= perfetto->ftrace->bundle_bytes)
		flush_cpu(perfetto, cpu);
	return compact;
}
