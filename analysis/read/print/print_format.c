#include "analysis/read/print/print_format.h"

#include "analysis/read/print/conversion.h"
#include "common/util/scan.h"

enum {
	SHORT_BYTES = 16, /* so many are copied at once, whatever part of them counts */
	SHORTCUT_ROOM = 4 * SHORT_BYTES,
};

/* Most steps are a few words and a field, and need nothing of a conversion's generality. */
enum shortcut {
	SHORTCUT_NONE,
	SHORTCUT_SIGNED,   /* %d of 32 bits */
	SHORTCUT_UNSIGNED, /* %u of 32 bits */
	SHORTCUT_NAME,     /* %s of an array of SHORT_BYTES characters, as a task's name is */
};

struct step {
	struct span literal;
	struct conversion conversion;
	const struct expression *stars[2];
	const struct expression *argument; /* NULL for a literal alone */
	enum shortcut shortcut;
	char padded_literal[SHORT_BYTES]; /* if it fits */
};

struct print_format {
	GPtrArray *memory;
	GArray *steps; /* NULL if the format is beyond us */
	const struct expression *flags;
	/* Of ftrace:bprint. */
	const struct field *packed_format, *packed_arguments;
};

static const struct expression *find_flags(const struct expression *expression)
{
	const struct expression *found = NULL;

	if (!expression || expression->operation == OP_FLAGS)
		return expression;
	for (size_t i = 0; i < ARRAY_SIZE(expression->operands) && !found; i++)
		found = find_flags(expression->operands[i]);
	return found;
}

static const struct expression *next_argument(struct expression_parser *parser)
{
	return scan_literal(&parser->rest, ",") ? expression_parse(parser) : NULL;
}

static bool compile_arguments(struct expression_parser *parser, struct step *step)
{
	struct conversion filled = step->conversion;

	for (size_t i = 0; conversion_fill_star(&filled, 0); i++)
		if (!(step->stars[i] = next_argument(parser)))
			return false;
	step->argument = next_argument(parser);
	return step->argument != NULL;
}

static enum shortcut find_shortcut(const struct step *step)
{
	const struct conversion *conversion = &step->conversion;
	const struct field *field = step->argument && step->argument->operation == OP_FIELD
					    ? step->argument->field
					    : NULL;

	if (!field || step->literal.length > SHORT_BYTES || conversion->width != CONVERSION_UNSET ||
	    conversion->precision != CONVERSION_UNSET || conversion->plus || conversion->space)
		return SHORTCUT_NONE;
	if (conversion->letter == 's')
		return field->kind == FIELD_STRING && field->place == PLACE_FIXED &&
				       field->size == SHORT_BYTES
			       ? SHORTCUT_NAME
			       : SHORTCUT_NONE;
	if (conversion->size != 4 || !strchr("diu", conversion->letter))
		return SHORTCUT_NONE;
	return conversion->letter == 'u' ? SHORTCUT_UNSIGNED : SHORTCUT_SIGNED;
}

static GArray *compile_steps(struct print_format *format, struct expression_parser *parser)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
	const uint8_t long_size = type_of(parser->type)->trace->info.long_size;
	const struct expression *string = expression_parse(parser);

	if (!string || string->operation != OP_STRING)
		return NULL;
	for (struct span rest = string->string; rest.length;) {
		struct step step = { .literal = scan_until(&rest, '%') };

		if (steps->len > 4 * LIMIT_FIELDS ||
		    (rest.length && !conversion_parse(&rest, long_size, &step.conversion)))
			return NULL;
		if (step.conversion.letter == '%')
			step.literal.length++;
		else if (step.conversion.letter && !compile_arguments(parser, &step))
			return NULL;
		if (!format->flags)
			format->flags = find_flags(step.argument);
		step.shortcut = find_shortcut(&step);
		if (step.shortcut)
			memcpy(step.padded_literal, step.literal.data, step.literal.length);
		g_array_append_val(steps, step);
	}
	return TAKE(steps);
}

struct print_format *print_format_compile(const struct event_type *type, struct span source)
{
	struct print_format *format = g_new0(struct print_format, 1);
	struct expression_parser parser = { .rest = source, .type = type };

	format->memory = parser.memory = g_ptr_array_new_with_free_func(g_free);
	if (strcmp(type->system, "ftrace") == 0 && strcmp(type->name, "bprint") == 0) {
		format->packed_format = event_type_field(type, "fmt");
		format->packed_arguments = event_type_field(type, "buf");
		parser.rest = span_of("\"%ps: \", REC->ip");
	}
	format->steps = compile_steps(format, &parser);
	return format;
}

void print_format_free(struct print_format *format)
{
	if (!format)
		return;
	if (format->steps)
		g_array_unref(format->steps);
	g_ptr_array_unref(format->memory);
	g_free(format);
}

const struct value_name *print_format_flag_names(const struct print_format *format, size_t *count)
{
	*count = format->flags ? format->flags->name_count : 0;
	return *count ? format->flags->names : NULL;
}

static void add_integer(const struct field *field, uint64_t value, struct text *text)
{
	if (field->is_pointer)
		text_add_hex(text, value);
	else if (field->is_signed)
		text_add_signed(text, (int64_t)value);
	else
		text_add_unsigned(text, value);
}

static void add_field(const struct event *event, const struct field *field, struct text *text)
{
	const size_t items = event_array_length(event, field);

	text_add_string(text, field->name);
	text_add_char(text, '=');
	if (field->kind == FIELD_STRING ||
	    (field->place == PLACE_POINTER && event_string(event, field).length)) {
		text_add(text, event_string(event, field));
	} else if (field->kind == FIELD_INTEGER) {
		add_integer(field, event_uint(event, field), text);
	} else {
		text_add_char(text, '{');
		for (size_t i = 0; i < items && text->at < text->end; i++) {
			text_add_string(text, i ? "," : "");
			add_integer(field, event_array_item(event, field, i), text);
		}
		text_add_char(text, '}');
	}
}

static void add_argument(const struct conversion *conversion, const struct expression *argument,
			 const struct event *event, struct text *text)
{
	char *const start = text->at;

	if (conversion->letter == 's') {
		expression_text(argument, event, text);
		conversion_fit_string(conversion, start, text);
	} else if (conversion->letter == 'p' && argument->operation == OP_FIELD &&
		   argument->field->kind != FIELD_INTEGER) {
		conversion_add_bytes(conversion, event_bytes(event, argument->field), text);
	} else {
		conversion_add_number(conversion, expression_number(argument, event),
				      type_of(event->type)->trace, text);
	}
}

static void add_step(const struct step *step, const struct event *event, struct text *text)
{
	const struct conversion *conversion = &step->conversion;
	struct conversion filled;

	text_add(text, step->literal);
	if (step->stars[0]) {
		filled = *conversion;
		for (size_t i = 0; i < ARRAY_SIZE(step->stars) && step->stars[i]; i++)
			conversion_fill_star(&filled,
					     (int32_t)expression_number(step->stars[i], event));
		conversion = &filled;
	}
	if (step->argument)
		add_argument(conversion, step->argument, event, text);
}

/* Writes at most SHORTCUT_ROOM bytes. Returns the end of those that count. */
static inline char *take_shortcut(const struct step *step, const struct event *event, char *at)
{
	const struct field *field = step->argument->field;
	struct text text = { at + step->literal.length, at + SHORTCUT_ROOM };

	memcpy(at, step->padded_literal, SHORT_BYTES);
	if (step->shortcut == SHORTCUT_SIGNED) {
		text_add_signed(&text, (int32_t)expression_number(step->argument, event));
	} else if (step->shortcut == SHORTCUT_UNSIGNED) {
		text_add_unsigned(&text, (uint32_t)expression_number(step->argument, event));
	} else if (field->offset + SHORT_BYTES <= event->size) {
		memcpy(text.at, event->data + field->offset, SHORT_BYTES);
		text.at += event_string(event, field).length;
	}
	return text.at;
}

static void add_packed(const struct print_format *format, const struct event *event,
		       struct text *text)
{
	const struct span source = event_string(event, format->packed_format);

	if (!source.length)
		add_field(event, format->packed_format, text);
	conversion_add_packed(source, event_bytes(event, format->packed_arguments),
			      format->packed_format->swapped, type_of(event->type)->trace, text);
}

void print_format_render(const struct print_format *format, const struct event *event,
			 struct text *text)
{
	for (uint32_t i = 0; !format->steps && i < event->type->field_count; i++) {
		text_add_string(text, i ? " " : "");
		add_field(event, &event->type->fields[i], text);
	}
	for (guint i = 0, count = format->steps ? format->steps->len : 0; i < count; i++) {
		const struct step *step = &g_array_index(format->steps, struct step, i);

		if (step->shortcut && text->end - text->at >= SHORTCUT_ROOM)
			text->at = take_shortcut(step, event, text->at);
		else
			add_step(step, event, text);
	}
	if (format->packed_format)
		add_packed(format, event, text);
}
