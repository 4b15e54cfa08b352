#include "common/symbols/names.h"

#include <inttypes.h>
#include <string.h>

#include "common/trace/stack.h"

#define MAGIC "ringtap-symbols "
#define FIRST_LINE MAGIC "1\n"

enum {
	LAST_LINE_BYTES = sizeof(MAGIC) - 1 + 16 + 1
};

const uint8_t *names_find(const uint8_t *file, size_t file_size, size_t *size)
{
	char last[LAST_LINE_BYTES + 1] = "", *end;
	const uint8_t *names;
	uint64_t length;

	if (!file || file_size < LAST_LINE_BYTES)
		return NULL;
	memcpy(last, file + file_size - LAST_LINE_BYTES, LAST_LINE_BYTES);
	length = strtoull(last + strlen(MAGIC), &end, 16);
	if (strncmp(last, MAGIC, strlen(MAGIC)) != 0 || *end != '\n' ||
	    length < strlen(FIRST_LINE) || length > file_size - LAST_LINE_BYTES)
		return NULL;
	names = file + file_size - LAST_LINE_BYTES - length;
	if (memcmp(names, FIRST_LINE, strlen(FIRST_LINE)) != 0)
		return NULL;
	*size = length + LAST_LINE_BYTES;
	return names;
}

/* Reads a number and the space after it. */
static bool take_number(char **text, uint64_t *number)
{
	char *start = *text;

	*number = strtoull(start, text, 16);
	return *text != start && *(*text)++ == ' ';
}

static void parse_line(char *line, const struct names_visitor *visitor)
{
	struct symbol symbol = { 0 };
	char *rest = line + 1;
	uint64_t id;

	if (!*line || *rest != ' ' || !take_number(&rest, &id) || id > MAX_MAPPING_ID)
		return;
	if (*line == 'B')
		visitor->build_id(visitor->context, id, rest);
	if (*line == 'F' && take_number(&rest, &symbol.start) && take_number(&rest, &symbol.size)) {
		symbol.name = rest;
		visitor->function(visitor->context, id, &symbol);
	}
}

void names_parse(const uint8_t *names, size_t size, const struct names_visitor *visitor)
{
	CLEANUP(freep) char *text = strndup((const char *)names, size);

	for (char *rest = text; rest;)
		parse_line(strsep(&rest, "\n"), visitor);
}

void names_begin(FILE *out)
{
	fputs(FIRST_LINE, out);
}

void names_put_build_id(FILE *out, uint32_t id, const char *build_id)
{
	fprintf(out, "B %" PRIx32 " %s\n", id, build_id);
}

bool names_put_function(FILE *out, uint32_t id, const struct symbol *symbol, uint64_t max_bytes)
{
	char place[64];

	snprintf(place, sizeof(place), "F %" PRIx32 " %" PRIx64 " %" PRIx64 " ", id, symbol->start,
		 symbol->size);
	if ((uint64_t)ftello(out) + strlen(place) + strlen(symbol->name) + 1 + LAST_LINE_BYTES >
	    max_bytes)
		return false;
	fprintf(out, "%s%s\n", place, symbol->name);
	return true;
}

void names_end(FILE *out)
{
	fprintf(out, MAGIC "%016" PRIx64 "\n", (uint64_t)ftello(out));
}
