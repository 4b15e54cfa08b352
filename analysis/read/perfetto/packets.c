#include "analysis/read/perfetto/packets.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "analysis/read/perfetto/schema.h"
#include "common/trace/pftrace.h"
#include "common/util/scan.h"

#define BLOCK_BYTES (256 * KIB)

enum {
	PACKET_DEFLATED = 50,
	PACKET_ZSTD = 133,
	PACKET_TAG = TRACE_PACKET << 3 | WIRE_BYTES,
};

struct walk {
	struct trace *trace;
	packet_visitor *visit;
	void *context;
	GByteArray *unpacked;
	uint64_t unpacked_bytes;
	bool is_damaged;
};

static bool is_text(char c)
{
	return c >= ' ' || is_blank(c) || c < 0;
}

/* Text that begins with a blank line can pass for a packet, but has no control characters. */
bool packets_recognise(struct span head)
{
	struct pftrace_reader reader = { 0 };
	struct span rest = head, packet, first = head;
	size_t count = 0;
	uint64_t size;

	if (!scan_literal(&first, "\n") || !proto_take_varint(&first, &size))
		return false;
	while (count < 8 && pftrace_next(&reader, &rest, &packet))
		count++;
	first = (struct span){ head.data, MIN(head.length, MAX(reader.size, 64)) };
	scan_while(&first, is_text);
	return first.length && !reader.garbled_packets &&
	       (count > 1 || !rest.length || *rest.data == PACKET_TAG) &&
	       (count || size > INPUT_HEAD_SIZE / 2);
}

static int too_large(struct error *err)
{
	return error_set(err, EFBIG, "it has a packet of over %s", format_size(LIMIT_PACKET).text);
}

/* Makes room for a block at the end, of which the caller gives back what it leaves unused. */
static uint8_t *next_block(GByteArray *out)
{
	g_byte_array_set_size(out, out->len + BLOCK_BYTES);
	return out->data + out->len - BLOCK_BYTES;
}

/* These two return whether the stream was whole. */
static bool unpack_deflated(struct span packed, GByteArray *out)
{
	z_stream stream = { .next_in = (Bytef *)packed.data, .avail_in = packed.length };
	int status = inflateInit(&stream);

	while (status == Z_OK && out->len <= LIMIT_PACKET) {
		stream.next_out = next_block(out);
		stream.avail_out = BLOCK_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		g_byte_array_set_size(out, out->len - stream.avail_out);
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool unpack_zstd(struct span packed, GByteArray *out)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { packed.data, packed.length, 0 };
	ZSTD_outBuffer block;
	size_t status;

	do {
		block = (ZSTD_outBuffer){ next_block(out), BLOCK_BYTES, 0 };
		status = ZSTD_decompressStream(stream, &block, &in);
		g_byte_array_set_size(out, out->len - (block.size - block.pos));
	} while (!ZSTD_isError(status) && out->len <= LIMIT_PACKET &&
		 (in.pos < in.size || (status && block.pos == block.size)));
	ZSTD_freeDStream(stream);
	return status == 0;
}

static int unpack(struct walk *walk, const struct proto_field *packed, struct error *err)
{
	GByteArray *out = g_byte_array_set_size(walk->unpacked, 0);

	walk->is_damaged |= !(packed->number == PACKET_ZSTD ? unpack_zstd
							    : unpack_deflated)(packed->bytes, out);
	if ((walk->unpacked_bytes += out->len) > walk->trace->unpack_allowance)
		return error_set(err, EFBIG, "its packets unpack to over %d times its size",
				 LIMIT_UNPACK_RATIO);
	return out->len > LIMIT_PACKET ? too_large(err) : 0;
}

/* Takes the whole packets off `rest`. */
static int visit_all(struct walk *walk, struct span *rest, bool is_inner, struct error *err)
{
	struct proto_field packet;

	while (rest->length && *rest->data == PACKET_TAG && proto_next(rest, &packet)) {
		struct span fields = packet.bytes;
		struct proto_field field, packed = { 0 };

		while (proto_next(&fields, &field))
			packed = field.number == PACKET_DEFLATED || field.number == PACKET_ZSTD
					 ? field
					 : packed;
		if (fields.length || (packed.bytes.length && is_inner)) {
			walk->is_damaged = true;
		} else if (!packed.bytes.length) {
			walk->visit(walk->context, packet.bytes);
		} else if (unpack(walk, &packed, err) < 0) {
			return error_result(err);
		} else {
			fields = (struct span){ (const char *)walk->unpacked->data,
						walk->unpacked->len };
			visit_all(walk, &fields, true, err);
			walk->is_damaged |= fields.length > 0;
		}
	}
	return 0;
}

/* After damage, traced's marker is the next place at which a packet is sure to begin. */
static void resynchronise(struct span *rest)
{
	static const char marker[] =
		"\x82\x47\x7a\x76\xb2\x8d\x42\xba\x81\xdc\x33\x32\x6d\x57\xa0\x79";
	const char *found = memmem(rest->data, rest->length, marker, sizeof(marker) - 1);

	scan_bytes(rest, found ? (size_t)(found - rest->data) + sizeof(marker) - 1 : rest->length);
}

/* How many bytes the packet at the start of `rest` has, as far as that tells. */
static uint64_t packet_size(struct span rest)
{
	uint64_t size = 0;

	return scan_literal(&rest, "\n") && proto_take_varint(&rest, &size) ? size : 0;
}

int packets_walk(struct trace *trace, struct extent file, bool notes_damage, packet_visitor *visit,
		 void *context, struct error *err)
{
	g_autoptr(GByteArray) block = g_byte_array_new(), unpacked = g_byte_array_new();
	struct walk walk = { trace, visit, context, unpacked };
	bool is_lost = false;

	for (uint64_t at = 0; at < file.size;) {
		const guint kept = block->len;
		const uint64_t claimed =
			packet_size((struct span){ (char *)block->data ?: "", kept });
		const size_t wanted = MIN(MAX(claimed, BLOCK_BYTES), file.size - at);

		if (wanted > LIMIT_PACKET)
			return too_large(err);
		g_byte_array_set_size(block, kept + wanted);
		if (extent_read(&file, at, block->data + kept, wanted) != (ssize_t)wanted)
			return error_errno(err, "reading");
		at += wanted;

		struct span rest = { (const char *)block->data, block->len };

		do {
			if (is_lost)
				resynchronise(&rest);
			is_lost &= !rest.length;
			if (visit_all(&walk, &rest, false, err) < 0)
				return error_result(err);
			is_lost |= rest.length && (*rest.data != PACKET_TAG ||
						   rest.length > claimed + 2 * BLOCK_BYTES);
			walk.is_damaged |= is_lost;
		} while (is_lost && rest.length);
		g_byte_array_remove_range(block, 0, block->len - rest.length);
	}
	if (notes_damage && block->len)
		trace_note_truncation(trace);
	if (notes_damage && walk.is_damaged) {
		trace_warn(trace, "it has damaged packets, whose events are missing");
		trace_add_unplaced_gap(trace, 0, GAP_DAMAGE);
	}
	return 0;
}
