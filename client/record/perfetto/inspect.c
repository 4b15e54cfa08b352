#include "client/record/perfetto/inspect.h"

#include <string.h>

/* Field numbers, from Perfetto's tracing_service_state.proto and trace_packet.proto. */
enum {
	STATE_DATA_SOURCE = 2,
	STATE_SESSIONS_STARTED = 4,
	STATE_SESSION = 6,
	STATE_LISTS_SESSIONS = 7,
	SOURCE_DESCRIPTOR = 1,
	DESCRIPTOR_NAME = 1,
	SESSION_NAME = 4,

	TRACE_PACKET = 1,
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

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

struct field {
	uint64_t id;
	uint64_t number;
	struct bytes bytes;
};

static bool take(struct bytes *from, uint64_t size, struct bytes *taken)
{
	if (size > from->size)
		return false;
	*taken = (struct bytes){ from->data, size };
	*from = (struct bytes){ (const uint8_t *)from->data + size, from->size - size };
	return true;
}

static bool take_varint(struct bytes *from, uint64_t *value)
{
	struct bytes one;

	*value = 0;
	for (unsigned int shift = 0; shift < 64 && take(from, 1, &one); shift += 7) {
		uint8_t byte = *(const uint8_t *)one.data;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* Leaves `message` as it was unless it begins with a whole field. */
static bool next_field(struct bytes *message, struct field *field)
{
	struct bytes rest = *message;
	uint64_t tag, size;
	bool whole = take_varint(&rest, &tag);

	*field = (struct field){ .id = tag >> 3 };
	switch (tag & 7) {
	case WIRE_VARINT:
		whole = whole && take_varint(&rest, &field->number);
		break;
	case WIRE_BYTES:
		whole = whole && take_varint(&rest, &size) && take(&rest, size, &field->bytes);
		break;
	case WIRE_FIXED64:
	case WIRE_FIXED32:
		whole = whole && take(&rest, (tag & 7) == WIRE_FIXED64 ? 8 : 4, &field->bytes);
		break;
	default:
		return false;
	}
	if (whole)
		*message = rest;
	return whole;
}

/* Empty where the message has none. */
static struct field find_field(struct bytes message, uint64_t id)
{
	for (struct field field; next_field(&message, &field);)
		if (field.id == id)
			return field;
	return (struct field){ 0 };
}

static bool starts_with(struct bytes text, const char *prefix)
{
	return text.data && text.size >= strlen(prefix) &&
	       memcmp(text.data, prefix, strlen(prefix)) == 0;
}

bool service_has_source(struct bytes state, const char *name_prefix)
{
	for (struct field field; next_field(&state, &field);) {
		struct bytes descriptor = find_field(field.bytes, SOURCE_DESCRIPTOR).bytes;

		if (field.id == STATE_DATA_SOURCE &&
		    starts_with(find_field(descriptor, DESCRIPTOR_NAME).bytes, name_prefix))
			return true;
	}
	return false;
}

bool service_has_session(struct bytes state, const char *name)
{
	if (!find_field(state, STATE_LISTS_SESSIONS).number)
		return find_field(state, STATE_SESSIONS_STARTED).number > 0;
	for (struct field field; next_field(&state, &field);)
		if (field.id == STATE_SESSION &&
		    starts_with(find_field(field.bytes, SESSION_NAME).bytes, name))
			return true;
	return false;
}

static void inspect_stats(struct bytes stats, struct trace_contents *contents)
{
	for (struct field buffer; next_field(&stats, &buffer);) {
		if (buffer.id != STATS_BUFFER)
			continue;
		contents->overwritten_chunks += find_field(buffer.bytes, BUFFER_OVERWRITTEN).number;
		contents->discarded_chunks += find_field(buffer.bytes, BUFFER_DISCARDED).number;
		contents->gaps += find_field(buffer.bytes, BUFFER_WRITER_LOSS).number;
	}
}

static void inspect_packet(struct bytes packet, struct trace_contents *contents,
			   struct bytes *last_stats)
{
	for (struct field field; next_field(&packet, &field);) {
		contents->track_events +=
			field.id == PACKET_TRACK_EVENT || field.id == PACKET_CHROME_EVENTS;
		contents->gpu_events +=
			field.id == PACKET_GPU_COUNTER || field.id == PACKET_GPU_RENDER_STAGE;
		contents->log_packets +=
			field.id == PACKET_ANDROID_LOG && find_field(field.bytes, LOG_EVENT).id;
		contents->frame_timeline_events += field.id == PACKET_FRAME_TIMELINE;
		if (field.id == PACKET_FTRACE) {
			contents->ftrace_bundles++;
			contents->gaps += find_field(field.bytes, FTRACE_LOST_EVENTS).number != 0;
		}
		if (field.id == PACKET_STATS)
			*last_stats = field.bytes;
	}
}

struct trace_contents trace_inspect(struct bytes trace)
{
	struct trace_contents contents = { 0 };
	struct bytes stats = { 0 };

	for (struct field field; next_field(&trace, &field);)
		if (field.id == TRACE_PACKET)
			inspect_packet(field.bytes, &contents, &stats);
	inspect_stats(stats, &contents);
	contents.whole = trace.size == 0;
	return contents;
}
