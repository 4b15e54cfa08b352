#include "analysis/export/perfetto/proto.h"

#include "common/util/macros.h"
#include "common/util/utf8.h"

void proto_deinit(struct proto *proto)
{
	g_free(proto->data);
	*proto = (struct proto){};
}

void proto_grow(struct proto *proto, size_t more)
{
	proto->capacity = MAX(2 * proto->capacity, proto->length + more);
	proto->data = g_realloc(proto->data, proto->capacity);
}

void proto_fixed64(struct proto *proto, uint32_t field, uint64_t value)
{
	const uint64_t little = GUINT64_TO_LE(value);
	uint8_t *at = proto_reserve(proto, PROTO_MAX_HEAD);

	at = proto_put_varint(at, field << 3 | WIRE_FIXED64);
	proto_commit(proto, mempcpy(at, &little, sizeof(little)));
}

void proto_double(struct proto *proto, uint32_t field, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	proto_fixed64(proto, field, bits);
}

void proto_bytes(struct proto *proto, uint32_t field, const void *data, size_t size)
{
	uint8_t *at = proto_reserve(proto, PROTO_MAX_HEAD + size);

	proto_commit(proto, mempcpy(proto_put_head(at, field, WIRE_BYTES, size), data, size));
}

static G_GNUC_NO_INLINE void write_repaired(struct proto *proto, uint32_t field, struct span text)
{
	CLEANUP(freep) char *valid = utf8_make_valid(text.data, text.length);

	text = span_of(valid ?: UTF8_REPLACEMENT);
	proto_bytes(proto, field, text.data, text.length);
}

void proto_span(struct proto *proto, uint32_t field, struct span text)
{
	uint8_t *at = proto_reserve(proto, PROTO_MAX_HEAD + text.length);
	uint8_t bits = 0;

	/* Nearly all text is short and ASCII, so it is checked as it is copied. */
	at = proto_put_head(at, field, WIRE_BYTES, text.length);
	for (size_t i = 0; i < text.length; i++)
		bits |= at[i] = text.data[i];
	if (bits & 0x80)
		write_repaired(proto, field, text);
	else
		proto_commit(proto, at + text.length);
}

void proto_string(struct proto *proto, uint32_t field, const char *text)
{
	proto_span(proto, field, span_of(text));
}

void proto_end_long(struct proto *proto, size_t start)
{
	const size_t size = proto->length - start;
	uint8_t varint[PROTO_MAX_VARINT];
	const size_t extra = proto_put_varint(varint, size) - varint - 1;

	proto_reserve(proto, extra);
	memmove(proto->data + start + extra, proto->data + start, size);
	memcpy(proto->data + start - 1, varint, extra + 1);
	proto->length += extra;
}
