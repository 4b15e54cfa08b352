#include "analysis/read/print/expression.h"

#include "common/trace/record.h"

static uint64_t convert(uint64_t value, struct c_type type)
{
	return type.is_signed ? sign_extend(value, type.size) : truncate_to(value, type.size);
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed)
{
	if (b == 0)
		return 0;
	if (!is_signed)
		return a / b;
	return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t apply(enum operation operation, uint64_t a, uint64_t b, bool is_signed)
{
	const bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;

	switch (operation) {
	case OP_OR:
		return a || b;
	case OP_AND:
		return a && b;
	case OP_BIT_OR:
		return a | b;
	case OP_BIT_XOR:
		return a ^ b;
	case OP_BIT_AND:
		return a & b;
	case OP_EQUAL:
		return a == b;
	case OP_UNEQUAL:
		return a != b;
	case OP_LESS:
		return less;
	case OP_LESS_EQUAL:
		return less || a == b;
	case OP_GREATER:
		return !less && a != b;
	case OP_GREATER_EQUAL:
		return !less;
	case OP_SHIFT_LEFT:
		return b < 64 ? a << b : 0;
	case OP_SHIFT_RIGHT:
		return b >= 64 ? 0 : is_signed ? (uint64_t)((int64_t)a >> b) : a >> b;
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE:
		return divide(a, b, is_signed);
	case OP_REMAINDER:
		return b ? a - divide(a, b, is_signed) * b : 0;
	default:
		return 0;
	}
}

static const struct expression *chosen(const struct expression *choice, const struct event *event)
{
	return choice->operands[expression_number(choice->operands[0], event) ? 1 : 2];
}

uint64_t expression_compute(const struct expression *expression, const struct event *event)
{
	const struct expression *const *operands = expression->operands;
	const struct c_type type = expression->type;
	uint64_t left, right;

	switch (expression->operation) {
	case OP_ITEM:
		return event_array_item(event, expression->field,
					expression_number(operands[0], event));
	case OP_LENGTH:
		return event_bytes(event, expression->field).length;
	case OP_CAST:
		return convert(expression_number(operands[0], event), type);
	case OP_CHOICE:
		return convert(expression_number(chosen(expression, event), event), type);
	case OP_OR ... OP_REMAINDER:
		left = convert(expression_number(operands[0], event), type);
		right = convert(expression_number(operands[1], event), type);
		return convert(apply(expression->operation, left, right, type.is_signed), type);
	default:
		return 0;
	}
}

static void add_flags(const struct expression *expression, const struct event *event,
		      struct text *text)
{
	const struct expression *separator = expression->operands[1];
	const struct span between =
		separator->operation == OP_STRING ? separator->string : span_of("");
	uint64_t flags = expression_number(expression->operands[0], event);
	bool first = true;

	for (size_t i = 0; i < expression->name_count && flags; i++) {
		const struct value_name *name = &expression->names[i];

		if (!name->value || (flags & name->value) != name->value)
			continue;
		if (!TAKE_VALUE(first, false))
			text_add(text, between);
		text_add_string(text, name->name);
		flags &= ~name->value;
	}
	if (flags && !first)
		text_add(text, between);
	if (flags)
		text_add_hex(text, flags);
}

static void add_symbolic(const struct expression *expression, const struct event *event,
			 struct text *text)
{
	const uint64_t value = expression_number(expression->operands[0], event);

	for (size_t i = 0; i < expression->name_count; i++) {
		if (expression->names[i].value == value) {
			text_add_string(text, expression->names[i].name);
			return;
		}
	}
	text_add_hex(text, value);
}

static void add_hex(const struct expression *expression, const struct event *event,
		    struct text *text)
{
	const struct span bytes = event_bytes(event, expression->operands[0]->field);
	const uint64_t count = expression_number(expression->operands[1], event);

	for (size_t i = 0; i < MIN(count, bytes.length) && text->at < text->end; i++) {
		if (i && expression->operation == OP_HEX)
			text_add_char(text, ' ');
		text_add_number(text, (uint8_t)bytes.data[i], 16, '0', 2);
	}
}

static void add_array(const struct expression *expression, const struct event *event,
		      struct text *text)
{
	const struct field *field = expression->operands[0]->field;
	const struct span bytes = event_bytes(event, field);
	const uint64_t size = expression_number(expression->operands[2], event);
	uint64_t count = expression_number(expression->operands[1], event);

	count = is_integer_size(size) ? MIN(count, bytes.length / size) : 0;
	text_add_char(text, '{');
	for (size_t i = 0; i < count && text->at < text->end; i++) {
		if (i)
			text_add_char(text, ',');
		text_add_hex(text, record_load(bytes.data + i * size, size, field->swapped));
	}
	text_add_char(text, '}');
}

/* Groups of 32 bits, the highest first. */
static void add_bitmask(const struct field *field, const struct event *event, struct text *text)
{
	const struct span bytes = event_bytes(event, field);
	const size_t size = type_of(event->type)->trace->info.long_size, groups = size / 4;

	for (size_t i = bytes.length / size * groups; i-- > 0 && text->at < text->end;) {
		uint64_t word = record_load(bytes.data + i / groups * size, size, field->swapped);

		text_add_number(text, (uint32_t)(word >> (i % groups * 32)), 16, '0', 8);
		if (i)
			text_add_char(text, ',');
	}
}

static void add_string_at(const struct event *event, uint64_t address, struct text *text)
{
	const char *string =
		symbols_find_string(&type_of(event->type)->trace->kernel_strings, address);

	if (string)
		text_add_string(text, string);
	else
		text_add_number(text, address, 16, '0', 0);
}

void expression_text(const struct expression *expression, const struct event *event,
		     struct text *text)
{
	switch (expression->operation) {
	case OP_STRING:
		text_add(text, expression->string);
		break;
	case OP_CHOICE:
		expression_text(chosen(expression, event), event, text);
		break;
	case OP_FLAGS:
		add_flags(expression, event, text);
		break;
	case OP_SYMBOLIC:
		add_symbolic(expression, event, text);
		break;
	case OP_HEX:
	case OP_HEX_STRING:
		add_hex(expression, event, text);
		break;
	case OP_ARRAY:
		add_array(expression, event, text);
		break;
	case OP_BITMASK:
		add_bitmask(expression->field, event, text);
		break;
	default:
		if (expression->operation == OP_FIELD && expression->field->kind != FIELD_INTEGER)
			text_add(text, event_string(event, expression->field));
		else
			add_string_at(event, expression_number(expression, event), text);
	}
}
