/*
 * Protobuf's wire format, without a schema: the export declares message types of its own as it
 * meets new events, which generated code cannot do.
 */
#pragma once

#include <glib.h>

#include "analysis/read/event.h"
#include "analysis/read/perfetto/schema.h"
#include "common/util/protobuf.h"

enum {
	PROTO_MAX_VARINT = 10,
	PROTO_MAX_HEAD = 2 * PROTO_MAX_VARINT,
};

/* A message being written. Start from zeroes; set `length` to 0 to reuse it. */
struct proto {
	uint8_t *data;
	size_t length, capacity;
};

void proto_deinit(struct proto *proto);
void proto_grow(struct proto *proto, size_t more);

static inline uint8_t *proto_put_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

/* Writes a tag and a varint, in at most PROTO_MAX_HEAD bytes. */
static inline uint8_t *proto_put_head(uint8_t *at, uint32_t field, enum wire_type type,
				      uint64_t value)
{
	return proto_put_varint(proto_put_varint(at, field << 3 | type), value);
}

/* Where up to `size` more bytes may be put. Give their end to proto_commit(). */
static inline uint8_t *proto_reserve(struct proto *proto, size_t size)
{
	if (G_UNLIKELY(proto->capacity - proto->length < size))
		proto_grow(proto, size);
	return proto->data + proto->length;
}

static inline size_t proto_commit(struct proto *proto, const uint8_t *end)
{
	return proto->length = end - proto->data;
}

/* For every integer, enum and bool type but sint and fixed. */
static inline void proto_int(struct proto *proto, uint32_t field, uint64_t value)
{
	proto_commit(proto, proto_put_head(proto_reserve(proto, PROTO_MAX_HEAD), field, WIRE_VARINT,
					   value));
}

void proto_fixed64(struct proto *proto, uint32_t field, uint64_t value);
void proto_double(struct proto *proto, uint32_t field, double value);
void proto_bytes(struct proto *proto, uint32_t field, const void *data, size_t size);
/* These two put U+FFFD for whatever is not UTF-8. */
void proto_span(struct proto *proto, uint32_t field, struct span text);
void proto_string(struct proto *proto, uint32_t field, const char *text);

/* Begins a nested message. Give the result to proto_end(). */
static inline size_t proto_begin(struct proto *proto, uint32_t field)
{
	return proto_commit(
		proto, proto_put_head(proto_reserve(proto, PROTO_MAX_HEAD), field, WIRE_BYTES, 0));
}

void proto_end_long(struct proto *proto, size_t start);

/* proto_begin() left one byte for the length, which is enough for most messages. */
static inline void proto_end(struct proto *proto, size_t start)
{
	if (proto->length - start < 0x80)
		proto->data[start - 1] = proto->length - start;
	else
		proto_end_long(proto, start);
}
