#include "analysis/read/format.h"

#include "analysis/read/bytes/record.h"
#include "analysis/read/bytes/scan.h"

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

/* "unsigned long caller[8]", or "__data_loc char[] name". */
struct declaration {
	struct span type, name, dimension;
	bool is_array;
};

static struct declaration split_declaration(struct span text)
{
	struct declaration declaration = { .dimension = span_of("") };
	const char *bracket = memchr(text.data, '[', text.length), *name;

	if (bracket && span_end(text)[-1] == ']') {
		declaration.is_array = true;
		declaration.dimension = span_between(bracket + 1, span_end(text) - 1);
		text = span_trim(span_between(text.data, bracket));
	}
	for (name = span_end(text); name > text.data && is_word(name[-1]);)
		name--;
	declaration.name = span_between(name, span_end(text));
	declaration.type = span_trim(span_between(text.data, name));
	return declaration;
}

static void classify(struct field *field, const struct declaration *declaration, uint8_t long_size)
{
	const struct span type = declaration->type;
	const bool is_char = span_find(type, "char") && !span_find(type, "unsigned");
	struct span dimension = declaration->dimension;
	uint64_t items;

	field->is_pointer = span_find(type, "*");
	if (field->size == 4 && span_starts_with(type, "__data_loc"))
		field->place = PLACE_DYNAMIC;
	else if (field->size == 4 && span_starts_with(type, "__rel_loc"))
		field->place = PLACE_RELATIVE;
	else if (field->size == 0)
		field->place = PLACE_TAIL;
	else if (!declaration->is_array && is_integer_size(field->size)) {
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

static void parse_field(struct type *type, struct span line, bool swapped)
{
	const struct declaration declaration = split_declaration(span_trim(scan_until(&line, ';')));
	const uint8_t long_size = type->trace->info.long_size;
	uint64_t offset, size, is_signed;
	struct field *field;

	if (!declaration.name.length || span_starts_with(declaration.name, "common_") ||
	    !span_find_number(line, "offset:", &offset) ||
	    !span_find_number(line, "size:", &size) || offset > LIMIT_PAGE_SIZE ||
	    size > LIMIT_PAGE_SIZE)
		return;
	if (!span_find_number(line, "signed:", &is_signed))
		is_signed = c_type_parse(declaration.type, long_size).is_signed;
	field = type_add_field(type, declaration.name);
	if (!field)
		return;
	field->offset = offset;
	field->size = size;
	field->is_signed = is_signed;
	field->swapped = swapped;
	classify(field, &declaration, long_size);
}

struct type *format_parse(struct trace *trace, const char *system, struct span text, bool swapped)
{
	struct span rest = text, name = scan_until(&rest, '\n');
	struct type *type;
	uint64_t id;

	if (!scan_literal(&name, "name:") ||
	    !span_find_number(scan_until(&rest, '\n'), "ID:", &id) || id > UINT16_MAX)
		return NULL;
	name = span_trim(name);
	if (name.length == 0 || name.length > NAME_MAX)
		return NULL;

	type = trace_add_type(trace, system, name);
	type->public.id = id;
	type->public.format = text;
	while (scan_blanks(&rest), rest.length) {
		struct span line;

		/* A print format may hold newlines. */
		if (scan_literal(&rest, "print fmt:")) {
			type->print_spec = span_trim(rest);
			break;
		}
		line = scan_until(&rest, '\n');
		if (scan_literal(&line, "field:") || scan_literal(&line, "field special:"))
			parse_field(type, line, swapped);
	}
	return type;
}
