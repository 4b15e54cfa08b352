#include "analysis/read/import/formats.h"

#include "analysis/read/format.h"
#include "analysis/read/import/import.h"
#include "analysis/read/text/layouts.h"
#include "common/util/scan.h"

#define TASK_STATE                                                                                 \
	", REC->prev_state & 255 ? __print_flags(REC->prev_state & 255, \"|\", { 1, \"S\" }, "     \
	"{ 2, \"D\" }, { 4, \"T\" }, { 8, \"t\" }, { 16, \"X\" }, { 32, \"Z\" }, { 64, \"P\" }, "  \
	"{ 128, \"I\" }) : \"R\", REC->prev_state & 256 ? \"+\" : \"\""

static const struct kind {
	char mark;
	uint8_t size;
	bool is_signed;
	const char *type, *conversion;
} kinds[] = {
	{ MARK_U32, 4, false, "u32", "%u" },
	{ MARK_S64, 8, true, "s64", "%lld" },
	{ MARK_U64, 8, false, "u64", "%llu" },
	{ MARK_STRING, 4, false, "__data_loc char[]", "%s" },
	{ MARK_SYMBOL, 8, false, "u64", "%ps" },
	{ MARK_STACK, 4, false, "__data_loc u64[]", "%s" },
	{ '\0', 4, true, "int", "%d" },
};

struct column {
	const struct kind *kind;
	const char *name;
	bool is_printed;
};

/* The two halves of a print format. */
struct printing {
	struct column columns[LIMIT_FIELDS];
	size_t count;
	GString *text, *arguments;
};

static const struct kind *kind_of(char mark)
{
	const struct kind *kind = kinds;

	while (kind->mark && kind->mark != mark)
		kind++;
	return kind;
}

/* `how` is what follows the name in a layout's pattern. */
static void print_column(struct printing *printing, struct column *column, struct span how)
{
	const char *name = column->name, *conversion = column->kind->conversion;
	GString *arguments = printing->arguments;

	column->is_printed = true;
	if (column->kind->mark == MARK_STRING) {
		g_string_append_printf(arguments, ", __get_str(%s)", name);
	} else if (column->kind->mark == MARK_STACK) {
		g_string_append_printf(arguments,
				       ", __print_array(__get_dynamic_array(%s), "
				       "__get_dynamic_array_len(%s) / 8, 8)",
				       name, name);
	} else if (span_is(how, "s") && strcmp(name, "prev_state") == 0) {
		conversion = "%s%s";
		g_string_append(arguments, TASK_STATE);
	} else if (how.length > 1) {
		conversion = "%s";
		g_string_append_printf(arguments, ", __print_symbolic(REC->%s", name);
		for (int value = 0; how.length; value++) {
			const struct span word = scan_until(&how, '|');

			g_string_append_printf(arguments, ", { %d, \"%.*s\" }", value,
					       (int)word.length, word.data);
		}
		g_string_append_c(arguments, ')');
	} else {
		conversion = span_is(how, "x") ? "%llx" : conversion;
		g_string_append_printf(arguments, ", REC->%s", name);
	}
	g_string_append(printing->text, conversion);
}

/* Returns false if the pattern has a field that the event lacks. */
static bool print_pattern(struct printing *printing, struct span pattern)
{
	g_string_truncate(printing->text, 0);
	g_string_truncate(printing->arguments, 0);
	for (size_t i = 0; i < printing->count; i++)
		printing->columns[i].is_printed = false;
	while (pattern.length && *pattern.data != '*') {
		if (!scan_literal(&pattern, "{")) {
			g_string_append_c(printing->text, *scan_bytes(&pattern, 1).data);
			continue;
		}

		struct span how = scan_until(&pattern, '}');
		const struct span name = scan_until(&how, ':');
		size_t i = 0;

		while (i < printing->count && !span_is(name, printing->columns[i].name))
			i++;
		if (i == printing->count)
			return false;
		print_column(printing, &printing->columns[i], how);
	}
	for (size_t i = 0; pattern.length && i < printing->count; i++) {
		if (printing->columns[i].is_printed)
			continue;
		if (printing->text->len && !g_str_has_suffix(printing->text->str, " "))
			g_string_append_c(printing->text, ' ');
		g_string_append_printf(printing->text, "%s=", printing->columns[i].name);
		print_column(printing, &printing->columns[i], span_of(""));
	}
	return true;
}

static void add_print_format(GString *format, struct printing *printing, struct span name)
{
	const struct text_layout *layout = text_layout_find(name);
	g_autoptr(GString) text = printing->text = g_string_new(NULL);
	g_autoptr(GString) arguments = printing->arguments = g_string_new(NULL);
	bool fits = false;

	for (size_t i = 0;
	     layout && !fits && i < ARRAY_SIZE(layout->patterns) && layout->patterns[i]; i++)
		fits = print_pattern(printing, span_of(layout->patterns[i]));
	if (!fits)
		print_pattern(printing, span_of("*"));
	g_string_append_printf(format, "\nprint fmt: \"%s\"%s\n", text->str, arguments->str);
}

const struct event_type *format_make(struct trace *trace, const char *system, struct span name,
				     uint16_t id, const char *fields)
{
	g_auto(GStrv) names = g_strsplit(fields, " ", 0);
	g_autofree struct printing *printing = g_new0(struct printing, 1);
	g_autoptr(GString) format = g_string_new(NULL);
	struct span rest = name;
	uint32_t offset = 8;

	if (!scan_while(&rest, is_event_name).length || rest.length)
		return NULL;
	g_string_printf(format, "name: %.*s\nID: %u\nformat:\n", (int)name.length, name.data, id);
	for (char **word = names; *word && printing->count < LIMIT_FIELDS; word++) {
		const struct kind *kind = kind_of(**word);
		const struct column column = { kind, *word + (kind->mark != '\0'), false };

		g_string_append_printf(format, "\tfield:%s %s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
				       kind->type, column.name, offset, kind->size,
				       kind->is_signed);
		printing->columns[printing->count++] = column;
		offset += kind->size;
	}
	add_print_format(format, printing, name);

	const struct type *type =
		format_parse(trace, system, span_of(trace_intern(trace, span_of(format->str))),
			     trace->is_swapped);

	return type ? &type->public : NULL;
}
