#include "client/record/perfetto/inspect.h"

#include <errno.h>

/* Field numbers, from Perfetto's tracing_service_state.proto and trace_packet.proto. */
enum {
	STATE_DATA_SOURCE = 2,
	STATE_SESSIONS_STARTED = 4,
	STATE_SESSION = 6,
	STATE_LISTS_SESSIONS = 7,
	DATA_SOURCE_DESCRIPTOR = 1,
	DESCRIPTOR_NAME = 1,
	SESSION_NAME = 4,

	PACKET_FTRACE = 1,
	PACKET_CHROME_EVENTS = 5,
	PACKET_TRACK_EVENT = 11,
	PACKET_STATS = 35,
	PACKET_ANDROID_LOG = 39,
	PACKET_GPU_COUNTER = 52,
	PACKET_GPU_RENDER_STAGE = 53,
	PACKET_FRAME_TIMELINE = 76,
	LOG_EVENT = 1,
	FTRACE_LOST_EVENTS = 3,
	STATS_BUFFER = 1,
	BUFFER_OVERWRITTEN = 3,
	BUFFER_DISCARDED = 18,
	BUFFER_WRITER_LOSS = 19,
};

enum {
	/* traced passes on no larger one. */
	MAX_PACKET_BYTES = 256 << 20
};

bool service_has_data_source(struct span state, const char *name_prefix)
{
	for (struct proto_field field; proto_next(&state, &field);) {
		struct span descriptor = proto_find(field.bytes, DATA_SOURCE_DESCRIPTOR).bytes;

		if (field.number == STATE_DATA_SOURCE &&
		    span_starts_with(proto_find(descriptor, DESCRIPTOR_NAME).bytes, name_prefix))
			return true;
	}
	return false;
}

bool service_has_session(struct span state, const char *name)
{
	if (!proto_find(state, STATE_LISTS_SESSIONS).value)
		return proto_find(state, STATE_SESSIONS_STARTED).value > 0;
	for (struct proto_field field; proto_next(&state, &field);)
		if (field.number == STATE_SESSION &&
		    span_starts_with(proto_find(field.bytes, SESSION_NAME).bytes, name))
			return true;
	return false;
}

/* They are totals, so the last ones count. */
static void inspect_stats(struct inspection *inspection, struct span stats)
{
	inspection->overwritten_chunks = inspection->discarded_chunks = 0;
	inspection->producer_gaps = 0;
	for (struct proto_field buffer; proto_next(&stats, &buffer);) {
		if (buffer.number != STATS_BUFFER)
			continue;
		inspection->overwritten_chunks +=
			proto_find(buffer.bytes, BUFFER_OVERWRITTEN).value;
		inspection->discarded_chunks += proto_find(buffer.bytes, BUFFER_DISCARDED).value;
		inspection->producer_gaps += proto_find(buffer.bytes, BUFFER_WRITER_LOSS).value;
	}
}

static void inspect_packet(struct inspection *inspection, struct span packet)
{
	for (struct proto_field field; proto_next(&packet, &field);) {
		const uint32_t kind = field.number;

		inspection->track_events +=
			kind == PACKET_TRACK_EVENT || kind == PACKET_CHROME_EVENTS;
		inspection->gpu_events +=
			kind == PACKET_GPU_COUNTER || kind == PACKET_GPU_RENDER_STAGE;
		inspection->log_packets +=
			kind == PACKET_ANDROID_LOG && proto_find(field.bytes, LOG_EVENT).number;
		inspection->frame_timeline_events += kind == PACKET_FRAME_TIMELINE;
		if (kind == PACKET_FTRACE) {
			inspection->ftrace_bundles++;
			inspection->kernel_gaps +=
				proto_find(field.bytes, FTRACE_LOST_EVENTS).value != 0;
		}
		if (kind == PACKET_STATS)
			inspect_stats(inspection, field.bytes);
	}
}

/* Whether more bytes could make a packet of these. */
static bool is_unfinished_packet(struct span rest)
{
	struct proto_field whole;

	return rest.length == 0 || (*rest.data == '\n' && rest.length <= MAX_PACKET_BYTES &&
				    !proto_next(&rest, &whole));
}

int inspection_feed(struct inspection *inspection, const void *data, size_t size, struct error *err)
{
	const size_t total = inspection->held_size + size;

	inspection->size += size;
	if (inspection->broken || size == 0)
		return 0;
	if (total > inspection->capacity) {
		char *larger = realloc(inspection->held, 2 * total);

		if (!larger)
			return error_errno(err, "reading Perfetto's trace");
		inspection->held = larger;
		inspection->capacity = 2 * total;
	}
	memcpy(inspection->held + inspection->held_size, data, size);

	struct span rest = { inspection->held, total }, packet;

	while (pftrace_next(&inspection->reader, &rest, &packet))
		inspect_packet(inspection, packet);
	inspection->broken = !is_unfinished_packet(rest);
	inspection->held_size = rest.length;
	if (rest.length < total)
		memmove(inspection->held, rest.data, rest.length);
	return 0;
}

void inspection_deinit(struct inspection *inspection)
{
	free(TAKE(inspection->held));
}
