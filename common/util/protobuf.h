/* Reads protobuf's wire format, without a schema. Any bytes are safe to pass. */
#pragma once

#include <stdint.h>

#include "common/util/span.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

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
bool proto_take_varint(struct span *rest, uint64_t *value);
/* Takes the next of a repeated integer off the field, which may be packed or not. */
bool proto_next_item(struct proto_field *field, uint64_t *item);
/* 0 unless the field holds a double. */
double proto_double_of(const struct proto_field *field);
