/*
 * Protobuf's wire format, without a schema: the export declares message types of its own as it
 * meets new events, which generated code cannot do.
 */
#pragma once

#include <glib.h>

#include "client/analysis/read/event.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

enum {
	PROTO_MAX_VARINT = 10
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

/* Writes a tag and a varint, and leaves room for `more` bytes. */
static inline void proto_head(struct proto *proto, uint32_t field, enum wire_type type,
			      uint64_t value, size_t more)
{
	uint8_t *at;

	if (G_UNLIKELY(proto->capacity - proto->length < 2 * PROTO_MAX_VARINT + more))
		proto_grow(proto, 2 * PROTO_MAX_VARINT + more);
	at = proto_put_varint(proto->data + proto->length, field << 3 | type);
	proto->length = proto_put_varint(at, value) - proto->data;
}

/* For every integer, enum and bool type but sint and fixed. */
static inline void proto_int(struct proto *proto, uint32_t field, uint64_t value)
{
	proto_head(proto, field, WIRE_VARINT, value, 0);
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
	proto_head(proto, field, WIRE_BYTES, 0, 0);
	return proto->length;
}

void proto_end(struct proto *proto, size_t start);

struct proto_field {
	uint32_t number;
	enum wire_type type;
	uint64_t value;    /* of WIRE_VARINT */
	struct span bytes; /* of the other types */
};

/* Takes the first field off `message`. Returns false, and takes nothing, if it has no whole one. */
bool proto_next(struct span *message, struct proto_field *field);
/* The first field of that number; all zero if there is none. */
struct proto_field proto_find(struct span message, uint32_t number);
