#include "common/trace/pftrace.h"

#include <errno.h>
#include <inttypes.h>

/* Field numbers, from Perfetto's trace.proto and trace_packet.proto. */
enum {
	TRACE_PACKET = 1,
	PACKET_FTRACE_EVENTS = 1,
	PACKET_TRUSTED_UID = 3,
	PACKET_STATISTICS = 35,
	PACKET_SYNCHRONIZATION = 36,
	PACKET_DEFLATED = 50,
	PACKET_SERVICE_EVENT = 69,
	PACKET_ZSTD = 133,
	SERVICE_BUFFERS_READ = 4,
	BUNDLE_EVENT = 2,
	STATISTICS_BUFFER = 1,
};

/* No field has the number 0, so a run of zeros is no message. */
static bool is_message(struct span bytes)
{
	for (struct proto_field field; proto_next(&bytes, &field);)
		continue;
	return bytes.length == 0;
}

/* Without the schema, only the messages that make up the bulk of a trace are followed down. */
static bool is_well_formed(struct proto_field content)
{
	const uint32_t nested = content.number == PACKET_FTRACE_EVENTS ? BUNDLE_EVENT
				: content.number == PACKET_STATISTICS  ? STATISTICS_BUFFER
								       : 0;

	if (content.type != WIRE_BYTES || content.number == PACKET_SYNCHRONIZATION ||
	    content.number == PACKET_DEFLATED || content.number == PACKET_ZSTD)
		return true;
	for (struct proto_field field; proto_next(&content.bytes, &field);)
		if (field.number == nested && !is_message(field.bytes))
			return false;
	return content.bytes.length == 0;
}

bool pftrace_next(struct pftrace_reader *reader, struct span *rest, struct span *packet)
{
	struct span ahead = *rest;
	struct proto_field outer;
	bool garbled = false, from_traced = false, closes = false;

	if (!proto_next(&ahead, &outer) || outer.number != TRACE_PACKET ||
	    outer.type != WIRE_BYTES || !is_message(outer.bytes))
		return false;
	*packet = outer.bytes;
	for (struct proto_field field; proto_next(&outer.bytes, &field);) {
		garbled |= !is_well_formed(field);
		from_traced |= field.number == PACKET_TRUSTED_UID;
		reader->has_statistics |= field.number == PACKET_STATISTICS;
		/* A trace that was written bit by bit has its statistics only now and then. */
		closes |= field.number == PACKET_STATISTICS ||
			  (field.number == PACKET_SERVICE_EVENT && reader->has_statistics &&
			   proto_find(field.bytes, SERVICE_BUFFERS_READ).value);
	}
	if (from_traced)
		reader->unfinished = !closes;
	reader->garbled_packets += garbled;
	reader->size += rest->length - ahead.length;
	*rest = ahead;
	return true;
}

int pftrace_check(const struct pftrace_reader *reader, uint64_t size, struct error *err)
{
	if (size == 0)
		return error_set(err, ENODATA, "is empty");
	if (reader->size < size)
		return error_set(err, ENODATA,
				 "is cut short or damaged: its last %" PRIu64 " of %" PRIu64
				 " bytes cannot be read",
				 size - reader->size, size);
	if (reader->unfinished)
		return error_set(err, ENODATA,
				 "is cut short: it lacks the statistics that traced writes last");
	if (reader->garbled_packets)
		return error_set(err, EBADMSG, "is damaged in %" PRIu64 " of its packets",
				 reader->garbled_packets);
	return 0;
}
