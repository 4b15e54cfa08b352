#include "common/symbols/names.h"

#include <inttypes.h>
#include <string.h>

#include "common/trace/stack.h"
#include "common/util/scan.h"

#define MAGIC "ringtap-symbols "
#define FIRST_LINE MAGIC "1\n"

static const char letters[NAME_KINDS] = { 'F', 'I', 'O' };

uint64_t names_size(const char last_line[NAMES_LAST_LINE_BYTES], uint64_t file_size)
{
	struct span line = { last_line, NAMES_LAST_LINE_BYTES };
	uint64_t length;

	if (!scan_literal(&line, MAGIC) || !scan_number(&line, 16, &length) ||
	    !span_is(line, "\n") || length > file_size - NAMES_LAST_LINE_BYTES)
		return 0;
	return length + NAMES_LAST_LINE_BYTES;
}

/* Reads a number and the space after it. */
static bool take_number(struct span *text, uint64_t *number)
{
	return scan_number(text, 16, number) && scan_literal(text, " ");
}

void names_parse(struct span names, const struct names_visitor *visitor)
{
	if (!scan_literal(&names, FIRST_LINE))
		return;
	while (names.length) {
		struct span line = scan_until(&names, '\n');
		const struct span kind = scan_until(&line, ' ');
		const char *letter =
			kind.length == 1 ? memchr(letters, *kind.data, NAME_KINDS) : NULL;
		struct symbol symbol = { 0 };
		uint64_t id;

		if (!take_number(&line, &id) || id > MAX_MAPPING_ID ||
		    (letter &&
		     !(take_number(&line, &symbol.start) && take_number(&line, &symbol.size))))
			continue;
		symbol.name = strndup(line.data, line.length);
		if (symbol.name && letter)
			visitor->function(visitor->context, id, letter - letters, &symbol);
		else if (symbol.name && span_is(kind, "B"))
			visitor->build_id(visitor->context, id, symbol.name);
		free(symbol.name);
	}
}

void names_begin(FILE *out)
{
	fputs(FIRST_LINE, out);
}

void names_put_build_id(FILE *out, uint32_t id, const char *build_id)
{
	fprintf(out, "B %" PRIx32 " %s\n", id, build_id);
}

bool names_put_function(FILE *out, uint32_t id, enum name_kind kind, const struct symbol *symbol,
			uint64_t max_bytes)
{
	char place[64];

	snprintf(place, sizeof(place), "%c %" PRIx32 " %" PRIx64 " %" PRIx64 " ", letters[kind], id,
		 symbol->start, symbol->size);
	if ((uint64_t)ftello(out) + strlen(place) + strlen(symbol->name) + 1 +
		    NAMES_LAST_LINE_BYTES >
	    max_bytes)
		return false;
	fprintf(out, "%s%s\n", place, symbol->name);
	return true;
}

void names_end(FILE *out)
{
	fprintf(out, MAGIC "%016" PRIx64 "\n", (uint64_t)ftello(out));
}
