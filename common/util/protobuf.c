#include "common/util/protobuf.h"

#include <endian.h>

bool proto_take_varint(struct span *rest, uint64_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; shift < 64 && rest->length; shift += 7) {
		const uint8_t byte = *rest->data++;

		rest->length--;
		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

bool proto_next(struct span *message, struct proto_field *field)
{
	struct span rest = *message;
	uint64_t tag, value = 0, size = 0;

	if (!proto_take_varint(&rest, &tag) || tag < 8 || tag > UINT32_MAX)
		return false;
	switch (tag & 7) {
	case WIRE_VARINT:
	case WIRE_BYTES:
		if (!proto_take_varint(&rest, (tag & 7) == WIRE_BYTES ? &size : &value))
			return false;
		break;
	case WIRE_FIXED64:
		size = 8;
		break;
	case WIRE_FIXED32:
		size = 4;
		break;
	default:
		return false;
	}
	if (size > rest.length)
		return false;
	*field = (struct proto_field){ tag >> 3, tag & 7, value, { rest.data, size } };
	*message = (struct span){ rest.data + size, rest.length - size };
	return true;
}

struct proto_field proto_find(struct span message, uint32_t number)
{
	struct proto_field field;

	while (proto_next(&message, &field))
		if (field.number == number)
			return field;
	return (struct proto_field){ .bytes = span_of("") };
}

bool proto_next_item(struct proto_field *field, uint64_t *item)
{
	if (field->type != WIRE_VARINT)
		return field->type == WIRE_BYTES && proto_take_varint(&field->bytes, item);
	*item = field->value;
	field->type = WIRE_BYTES;
	return true;
}

double proto_double_of(const struct proto_field *field)
{
	uint64_t bits = 0;
	double value;

	if (field->type == WIRE_FIXED64)
		memcpy(&bits, field->bytes.data, sizeof(bits));
	bits = le64toh(bits);
	memcpy(&value, &bits, sizeof(value));
	return value;
}
