#include "analysis/read/print/expression.h"
#include "common/util/scan.h"

enum {
	MAX_DEPTH = 200,
	MAX_ALLOCATIONS = 16384,
};

typedef const struct expression *tree;

static const struct c_type int_type = { 4, true };

/* Longer spellings come first. */
static const struct {
	const char *spelling;
	enum operation operation;
	int precedence;
} binary_operators[] = {
	{ "||", OP_OR, 1 },         { "&&", OP_AND, 2 },         { "==", OP_EQUAL, 6 },
	{ "!=", OP_UNEQUAL, 6 },    { "<=", OP_LESS_EQUAL, 7 },  { ">=", OP_GREATER_EQUAL, 7 },
	{ "<<", OP_SHIFT_LEFT, 8 }, { ">>", OP_SHIFT_RIGHT, 8 }, { "|", OP_BIT_OR, 3 },
	{ "^", OP_BIT_XOR, 4 },     { "&", OP_BIT_AND, 5 },      { "<", OP_LESS, 7 },
	{ ">", OP_GREATER, 7 },     { "+", OP_ADD, 9 },          { "-", OP_SUBTRACT, 9 },
	{ "*", OP_MULTIPLY, 10 },   { "/", OP_DIVIDE, 10 },      { "%", OP_REMAINDER, 10 },
};

static const struct helper {
	const char *name;
	enum operation operation;
	int operands; /* 0: it takes the name of a field */
	const char *yes, *no;
} helpers[] = {
	{ "__get_str", .operation = OP_FIELD },
	{ "__get_rel_str", .operation = OP_FIELD },
	{ "__get_dynamic_array", .operation = OP_FIELD },
	{ "__get_rel_dynamic_array", .operation = OP_FIELD },
	{ "__get_dynamic_array_len", .operation = OP_LENGTH },
	{ "__get_rel_dynamic_array_len", .operation = OP_LENGTH },
	{ "__get_bitmask", .operation = OP_BITMASK },
	{ "__get_cpumask", .operation = OP_BITMASK },
	{ "__print_flags", OP_FLAGS, .operands = 2 },
	{ "__print_flags_u64", OP_FLAGS, .operands = 2 },
	{ "__print_symbolic", OP_SYMBOLIC, .operands = 1 },
	{ "__print_symbolic_u64", OP_SYMBOLIC, .operands = 1 },
	{ "__print_hex", OP_HEX, .operands = 2 },
	{ "__print_hex_str", OP_HEX_STRING, .operands = 2 },
	{ "__print_array", OP_ARRAY, .operands = 3 },
	{ "str_yes_no", OP_CHOICE, 1, "yes", "no" },
	{ "str_on_off", OP_CHOICE, 1, "on", "off" },
	{ "str_true_false", OP_CHOICE, 1, "true", "false" },
	{ "str_enabled_disabled", OP_CHOICE, 1, "enabled", "disabled" },
};

static tree parse_unary(struct expression_parser *parser);
static tree parse_choice(struct expression_parser *parser);

static bool accept(struct expression_parser *parser, const char *token)
{
	scan_blanks(&parser->rest);
	return scan_literal(&parser->rest, token);
}

static struct span accept_word(struct expression_parser *parser)
{
	scan_blanks(&parser->rest);
	return scan_while(&parser->rest, is_word);
}

static uint8_t long_size(const struct expression_parser *parser)
{
	return type_of(parser->type)->trace->info.long_size;
}

static void *keep(struct expression_parser *parser, void *memory)
{
	g_ptr_array_add(parser->memory, memory);
	return memory;
}

static tree make(struct expression_parser *parser, struct expression node)
{
	bool constant = node.operation >= OP_CAST && node.operation <= OP_REMAINDER;

	if (!node.type.size)
		node.type = (struct c_type){ 8, false };
	for (size_t i = 0; i < ARRAY_SIZE(node.operands) && node.operands[i]; i++) {
		if (node.operands[i]->operation == OP_UNKNOWN)
			return node.operands[i];
		constant &= node.operands[i]->operation == OP_NUMBER;
		node.height = MAX(node.height, node.operands[i]->height + 1);
	}
	if (constant)
		node = (struct expression){ OP_NUMBER, node.type,
					    .number = expression_number(&node, NULL) };
	if (node.height > MAX_DEPTH || parser->memory->len > MAX_ALLOCATIONS)
		return NULL;
	return keep(parser, g_memdup2(&node, sizeof(node)));
}

static tree make_number(struct expression_parser *parser, uint64_t number, struct c_type type)
{
	return make(parser, (struct expression){ OP_NUMBER, type, .number = number });
}

static tree make_string(struct expression_parser *parser, const char *string)
{
	return make(parser, (struct expression){ OP_STRING, .string = span_of(string) });
}

static struct c_type promoted(struct c_type type)
{
	return type.size < int_type.size ? int_type : type;
}

/* C's usual arithmetic conversions. */
static struct c_type common_type(tree left, tree right)
{
	struct c_type a = promoted(left->type), b = promoted(right->type);

	if (a.size != b.size)
		return a.size > b.size ? a : b;
	return (struct c_type){ a.size, a.is_signed && b.is_signed };
}

/* A comparison has the type in which it compares. */
static tree make_binary(struct expression_parser *parser, enum operation operation, tree left,
			tree right)
{
	const bool shifts = operation == OP_SHIFT_LEFT || operation == OP_SHIFT_RIGHT;

	if (!left || !right)
		return NULL;
	return make(parser,
		    (struct expression){ operation, common_type(left, shifts ? left : right),
					 .operands = { left, right } });
}

static tree make_choice(struct expression_parser *parser, tree condition, tree yes, tree no)
{
	if (!condition || !yes || !no)
		return NULL;
	return make(parser, (struct expression){ OP_CHOICE, common_type(yes, no),
						 .operands = { condition, yes, no } });
}

/* After the opening quote. */
static bool parse_quoted(struct expression_parser *parser, char quote, GString *string)
{
	while (parser->rest.length) {
		char c = *scan_bytes(&parser->rest, 1).data;

		if (c == quote)
			return true;
		if (c == '\\' && parser->rest.length) {
			c = *scan_bytes(&parser->rest, 1).data;
			c = c == 'n'   ? '\n'
			    : c == 't' ? '\t'
			    : c == 'r' ? '\r'
			    : c == '0' ? '\0'
				       : c;
		}
		g_string_append_c(string, c);
	}
	return false;
}

static tree parse_literal(struct expression_parser *parser, char quote)
{
	g_autoptr(GString) string = g_string_new("");

	do {
		if (!parse_quoted(parser, quote, string))
			return NULL;
	} while (quote == '"' && accept(parser, "\""));
	if (quote == '\'')
		return make_number(parser, (unsigned char)string->str[0], int_type);
	return make_string(parser, keep(parser, g_strdup(string->str)));
}

static tree parse_number(struct expression_parser *parser, struct span word)
{
	struct c_type type = int_type;
	uint64_t number;

	if (!scan_integer(&word, word.data[0] == '0' ? 8 : 10, &number))
		return NULL;
	for (size_t i = 0; i < word.length; i++) {
		if ((word.data[i] | 0x20) == 'u')
			type.is_signed = false;
		else
			type.size = i && word.data[i - 1] == word.data[i] ? 8 : long_size(parser);
	}
	if (number > UINT32_MAX)
		type.size = 8;
	if (number >> (8 * type.size - 1))
		type.is_signed = false;
	return make_number(parser, number, type);
}

static tree parse_field_name(struct expression_parser *parser, enum operation operation)
{
	const struct span name = accept_word(parser);

	for (uint32_t i = 0; i < parser->type->field_count; i++) {
		const struct field *field = &parser->type->fields[i];
		struct c_type type = { field->kind == FIELD_INTEGER ? field->size : 8,
				       field->is_signed };

		if (span_is(name, field->name))
			return make(parser, (struct expression){ operation, type, .field = field });
	}
	return NULL;
}

/* After "(": takes "TYPE)". Its size is 0 if we do not know the type. */
static bool accept_type(struct expression_parser *parser, struct c_type *type)
{
	const struct span start = parser->rest, first = accept_word(parser);
	struct span spelled;

	while (accept_word(parser).length || accept(parser, "*"))
		continue;
	spelled = span_between(start.data, parser->rest.data);
	*type = c_type_parse(spelled, long_size(parser));
	/* "(NAME * 2)" is no type, and "(NAME)" only if an operand follows. */
	if (first.length && !is_digit(first.data[0]) && !span_is(first, "REC") &&
	    (!span_find(spelled, "*") || span_end(span_trim(spelled))[-1] == '*') &&
	    accept(parser, ")")) {
		scan_blanks(&parser->rest);
		if (type->size || span_starts_with(parser->rest, "(") ||
		    (parser->rest.length && is_word(parser->rest.data[0])))
			return true;
	}
	parser->rest = start;
	return false;
}

/* `, { VALUE, "NAME" }` to the closing parenthesis. Entries of unknown value are left out. */
static bool parse_names(struct expression_parser *parser, struct expression *node)
{
	g_autoptr(GArray) names = g_array_new(TRUE, TRUE, sizeof(struct value_name));

	while (accept(parser, ",") && accept(parser, "{")) {
		tree value, name;

		if (accept(parser, "}"))
			continue;
		value = parse_choice(parser);
		name = value && accept(parser, ",") ? parse_choice(parser) : NULL;
		if (!name || !accept(parser, "}"))
			return false;
		if (value->operation == OP_NUMBER && name->operation == OP_STRING)
			g_array_append_vals(
				names, &(struct value_name){ value->number, name->string.data }, 1);
	}
	node->name_count = names->len;
	node->names = keep(parser, g_array_free(TAKE(names), FALSE));
	return true;
}

/* The arguments, without their parentheses. */
static tree parse_call(struct expression_parser *parser, const struct helper *helper)
{
	struct expression node = { .operation = helper->operation };

	if (helper->operands <= 0)
		return parse_field_name(parser, helper->operation);
	for (int i = 0; i < helper->operands; i++) {
		node.operands[i] = i == 0 || accept(parser, ",") ? parse_choice(parser) : NULL;
		if (!node.operands[i])
			return NULL;
	}
	if (helper->yes)
		return make_choice(parser, node.operands[0], make_string(parser, helper->yes),
				   make_string(parser, helper->no));
	if (node.operation == OP_FLAGS || node.operation == OP_SYMBOLIC)
		return parse_names(parser, &node) ? make(parser, node) : NULL;
	return node.operands[0]->operation == OP_FIELD ? make(parser, node) : NULL;
}

static tree parse_word(struct expression_parser *parser, struct span word)
{
	struct c_type type;

	if (is_digit(word.data[0]))
		return parse_number(parser, word);
	if (span_is(word, "REC"))
		return accept(parser, "->") ? parse_field_name(parser, OP_FIELD) : NULL;
	if (span_is(word, "true") || span_is(word, "false") || span_is(word, "NULL"))
		return make_number(parser, span_is(word, "true"), int_type);
	if (!accept(parser, "("))
		return make(parser, (struct expression){ .operation = OP_UNKNOWN });
	if (span_is(word, "sizeof") && accept_type(parser, &type) && type.size)
		return make_number(parser, type.size, (struct c_type){ long_size(parser), false });
	if (span_is(word, "sizeof")) {
		tree operand = parse_choice(parser);

		if (!operand || operand->operation != OP_FIELD || !accept(parser, ")"))
			return NULL;
		return make_number(parser, operand->field->size, int_type);
	}
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
		if (span_is(word, helpers[i].name)) {
			tree call = parse_call(parser, &helpers[i]);

			return accept(parser, ")") ? call : NULL;
		}
	}
	return NULL;
}

static tree parse_parenthesised(struct expression_parser *parser)
{
	struct c_type type;
	tree inner;

	if (accept(parser, "REC)->"))
		return parse_field_name(parser, OP_FIELD);
	if (!accept_type(parser, &type)) {
		inner = parse_choice(parser);
		return accept(parser, ")") ? inner : NULL;
	}
	inner = parse_unary(parser);
	/* A cast changes nothing of a string or an array. */
	if (!inner || !type.size || inner->operation == OP_STRING ||
	    (inner->operation == OP_FIELD && inner->field->kind != FIELD_INTEGER))
		return inner;
	return make(parser, (struct expression){ OP_CAST, type, .operands = { inner } });
}

static tree parse_postfix(struct expression_parser *parser)
{
	const struct span word = accept_word(parser);
	tree base = word.length            ? parse_word(parser, word)
		    : accept(parser, "\"") ? parse_literal(parser, '"')
		    : accept(parser, "'")  ? parse_literal(parser, '\'')
		    : accept(parser, "(")  ? parse_parenthesised(parser)
					   : NULL;
	tree index;

	if (!base || !accept(parser, "["))
		return base;
	index = parse_choice(parser);
	if (!index || !accept(parser, "]") || base->operation != OP_FIELD ||
	    !base->field->item_size)
		return NULL;
	return make(parser, (struct expression){ OP_ITEM,
						 { base->field->item_size, base->field->is_signed },
						 .operands = { index },
						 .field = base->field });
}

static tree parse_prefixed(struct expression_parser *parser, enum operation operation, int constant)
{
	tree operand = parse_unary(parser);

	return make_binary(parser, operation, make_number(parser, constant, int_type), operand);
}

static tree parse_unary(struct expression_parser *parser)
{
	tree result;

	if (parser->depth >= MAX_DEPTH)
		return NULL;
	parser->depth++;
	if (accept(parser, "!"))
		result = parse_prefixed(parser, OP_EQUAL, 0);
	else if (accept(parser, "~"))
		result = parse_prefixed(parser, OP_BIT_XOR, -1);
	else if (accept(parser, "-"))
		result = parse_prefixed(parser, OP_SUBTRACT, 0);
	else if (accept(parser, "+"))
		result = parse_unary(parser);
	else
		result = parse_postfix(parser);
	parser->depth--;
	return result;
}

static tree parse_binary(struct expression_parser *parser, int above)
{
	tree left = parse_unary(parser);

	while (left) {
		size_t i = 0;

		scan_blanks(&parser->rest);
		while (i < ARRAY_SIZE(binary_operators) &&
		       !span_starts_with(parser->rest, binary_operators[i].spelling))
			i++;
		if (i == ARRAY_SIZE(binary_operators) || binary_operators[i].precedence <= above)
			break;
		accept(parser, binary_operators[i].spelling);
		left = make_binary(parser, binary_operators[i].operation, left,
				   parse_binary(parser, binary_operators[i].precedence));
	}
	return left;
}

static tree parse_choice(struct expression_parser *parser)
{
	tree condition = parse_binary(parser, 0), yes, no;

	if (!condition || !accept(parser, "?"))
		return condition;
	parser->depth++;
	yes = parse_choice(parser);
	no = yes && accept(parser, ":") ? parse_choice(parser) : NULL;
	parser->depth--;
	return make_choice(parser, condition, yes, no);
}

const struct expression *expression_parse(struct expression_parser *parser)
{
	tree expression = parse_choice(parser);

	scan_blanks(&parser->rest);
	return expression && expression->operation != OP_UNKNOWN ? expression : NULL;
}
