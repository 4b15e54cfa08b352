/* The C expressions that are the arguments of a print format, as trees with constants folded. */
#pragma once

#include <glib.h>

#include "analysis/read/bytes/text_buffer.h"
#include "analysis/read/format.h"

enum operation {
	OP_UNKNOWN, /* a name whose value the kernel did not fill in */
	OP_NUMBER,
	OP_STRING,
	OP_FIELD,
	OP_ITEM,   /* of the array `field` */
	OP_LENGTH, /* of `field`, in bytes */
	OP_CAST,
	OP_CHOICE,
	/* Binary. The unary operators are written with these. */
	OP_OR,
	OP_AND,
	OP_BIT_OR,
	OP_BIT_XOR,
	OP_BIT_AND,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	/* The kernel's helpers, which give text. */
	OP_FLAGS,
	OP_SYMBOLIC,
	OP_HEX,
	OP_HEX_STRING,
	OP_ARRAY,
	OP_BITMASK,
};

struct value_name {
	uint64_t value;
	const char *name;
};

struct expression {
	enum operation operation;
	struct c_type type;
	uint16_t height;
	const struct expression *operands[3];
	uint64_t number;
	struct span string; /* ends in NUL */
	const struct field *field;
	const struct value_name *names;
	size_t name_count;
};

struct expression_parser {
	struct span rest;
	const struct event_type *type;
	GPtrArray *memory; /* owns the trees */
	unsigned int depth;
};

/* Takes one expression from `rest`. NULL if it is beyond us, too deep or too large. */
const struct expression *expression_parse(struct expression_parser *parser);

/* For expression_number(): one that is neither a constant nor a field. */
uint64_t expression_compute(const struct expression *expression, const struct event *event);

/* Never traps: division by zero, and a shift out of range, give 0. */
static inline uint64_t expression_number(const struct expression *expression,
					 const struct event *event)
{
	if (expression->operation == OP_FIELD)
		return event_uint(event, expression->field);
	return expression->operation == OP_NUMBER ? expression->number
						  : expression_compute(expression, event);
}

/* Adds what %s would print. */
void expression_text(const struct expression *expression, const struct event *event,
		     struct text *text);
