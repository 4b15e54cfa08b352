#include "analysis/read/format.h"

#include "common/trace/record.h"
#include "common/util/scan.h"

enum {
	SIZE_OF_LONG = 0xff
};

static const struct {
	const char *name;
	struct c_type type;
} named_types[] = {
	{ "char", { 1, true } },
	{ "short", { 2, true } },
	{ "bool", { 1, false } },
	{ "_Bool", { 1, false } },
	{ "pid_t", { 4, true } },
	{ "dev_t", { 4, false } },
	{ "gfp_t", { 4, false } },
	{ "loff_t", { 8, true } },
	{ "ktime_t", { 8, true } },
	{ "sector_t", { 8, false } },
	{ "size_t", { SIZE_OF_LONG, false } },
	{ "ssize_t", { SIZE_OF_LONG, true } },
	{ "uintptr_t", { SIZE_OF_LONG, false } },
};

/* u32, __s16, uint8_t and the like. */
static struct c_type sized_type(struct span word)
{
	struct c_type type = { 0 };
	uint64_t bits;

	scan_literal(&word, "__");
	type.is_signed = scan_literal(&word, "int") || scan_literal(&word, "s");
	if ((type.is_signed || scan_literal(&word, "uint") || scan_literal(&word, "u") ||
	     scan_literal(&word, "le") || scan_literal(&word, "be")) &&
	    scan_number(&word, 10, &bits) && is_integer_size(bits / 8))
		type.size = bits / 8;
	return type;
}

struct c_type c_type_parse(struct span text, uint8_t long_size)
{
	struct c_type type = { 0 };
	bool is_unsigned = false, is_int = false;
	int longs = 0;

	if (memchr(text.data, '*', text.length))
		return (struct c_type){ long_size, false };
	while (text.length) {
		struct span word = scan_while(&text, is_word);

		if (!word.length)
			scan_bytes(&text, 1);
		is_unsigned |= span_is(word, "unsigned");
		is_int |= span_is(word, "int") || span_is(word, "signed") || span_is(word, "enum");
		longs += span_is(word, "long");
		if (!type.size)
			type = sized_type(word);
		for (size_t i = 0; i < ARRAY_SIZE(named_types); i++)
			if (span_is(word, named_types[i].name))
				type = named_types[i].type;
	}
	if (type.size == SIZE_OF_LONG)
		type.size = long_size;
	if (!type.size && (longs || is_int || is_unsigned))
		type = (struct c_type){ longs > 1 ? 8 : longs ? long_size : 4, true };
	type.is_signed &= !is_unsigned;
	return type;
}

static void classify(struct field *field, const struct field_line *line, uint8_t long_size)
{
	const struct span type = line->type;
	const bool is_char = span_find(type, "char") && !span_find(type, "unsigned");
	struct span dimension = line->dimension;
	uint64_t items;

	field->is_pointer = span_find(type, "*");
	if (field->place == PLACE_FIXED && !line->is_array && is_integer_size(field->size)) {
		field->kind = FIELD_INTEGER;
		field->place = is_char && field->is_pointer ? PLACE_POINTER : PLACE_FIXED;
		field->is_native_word = field->size == 4 && !field->swapped;
		return;
	}

	field->kind = is_char && !field->is_pointer ? FIELD_STRING : FIELD_ARRAY;
	field->item_size = MAX(c_type_parse(type, long_size).size, 1);
	if (scan_number(&dimension, 10, &items) && !dimension.length && items &&
	    is_integer_size(field->size / items))
		field->item_size = field->size / items;
}

struct type *format_parse(struct trace *trace, const char *system, struct span text, bool swapped)
{
	const uint8_t long_size = trace->info.long_size;
	struct event_format format;
	struct field_line line;
	struct field *field;
	struct type *type;

	if (event_format_parse(&format, text, &(struct error){ 0 }) < 0)
		return NULL;
	type = trace_add_type(trace, system, format.name);
	type->public.id = format.id;
	type->public.format = text;
	type->print_spec = format.print;
	while (field_line_next(&format.fields, &line) &&
	       (field = type_add_field(type, line.name))) {
		field->offset = line.field.offset;
		field->size = line.field.size;
		field->place = line.field.place;
		field->is_signed = line.states_sign ? line.is_signed
						    : c_type_parse(line.type, long_size).is_signed;
		field->swapped = swapped;
		classify(field, &line, long_size);
		/* The kernel declares eight, and writes as many as there are. */
		if (field->kind == FIELD_ARRAY && span_is(format.name, "kernel_stack"))
			field->place = PLACE_TAIL;
	}
	return type;
}
