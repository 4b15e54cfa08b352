#include "analysis/read/symbols.h"

#include "analysis/read/bytes/bounds.h"
#include "common/util/scan.h"

struct symbol {
	uint64_t address;
	const char *name;
};

/* Each gets what follows the address, and returns NULL to skip the line. */
typedef const char *name_parser(GStringChunk *names, struct span rest);

static const char *parse_function(GStringChunk *names, struct span rest)
{
	struct span name;

	/* Absolute symbols and ARM's mapping symbols name no code. */
	if (rest.length < 4 || (rest.data[1] | 0x20) == 'a' || rest.data[3] == '$')
		return NULL;
	scan_bytes(&rest, 3);
	name = scan_until(&rest, '\t');
	return g_string_chunk_insert_len(names, name.data, name.length);
}

static const char *parse_string(GStringChunk *names, struct span rest)
{
	char *text, *to;

	if (!scan_literal(&rest, " : \"") || rest.length == 0)
		return NULL;
	text = to = g_string_chunk_insert_len(names, rest.data, rest.length - 1);
	for (const char *from = text; *from; from++) {
		bool escaped = from[0] == '\\' && from[1] && strchr("nt\"", from[1]);

		from += escaped;
		*to++ = escaped && *from == 'n' ? '\n' : escaped && *from == 't' ? '\t' : *from;
	}
	*to = '\0';
	return text;
}

static int by_address(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;

	return COMPARE(left->address, right->address);
}

static void parse(struct symbols *symbols, name_parser *parse_name)
{
	symbols->entries = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	symbols->names = g_string_chunk_new(64 * KIB);
	for (struct span rest = symbols->text;
	     rest.length && symbols->entries->len < LIMIT_SYMBOLS;) {
		struct span line = scan_until(&rest, '\n');
		struct symbol symbol;

		/* kptr_restrict shows every address as 0. */
		if (!scan_integer(&line, 16, &symbol.address) || symbol.address == 0)
			continue;
		symbol.name = parse_name(symbols->names, line);
		if (symbol.name)
			g_array_append_val(symbols->entries, symbol);
	}
	g_array_sort(symbols->entries, by_address);
}

static const struct symbol *find(struct symbols *symbols, name_parser *parse_name, uint64_t address)
{
	size_t low = 0, high;

	if (!symbols->entries)
		parse(symbols, parse_name);
	for (high = symbols->entries->len; low < high;) {
		size_t middle = (low + high) / 2;

		if (g_array_index(symbols->entries, struct symbol, middle).address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &g_array_index(symbols->entries, struct symbol, low - 1) : NULL;
}

const char *symbols_find_function(struct symbols *symbols, uint64_t address, uint64_t *start)
{
	const struct symbol *symbol = find(symbols, parse_function, address);

	/* A file may list only some symbols, and no function is this long. */
	if (!symbol || address - symbol->address > MIB)
		return NULL;
	if (start)
		*start = symbol->address;
	return symbol->name;
}

const char *symbols_find_string(struct symbols *symbols, uint64_t address)
{
	const struct symbol *symbol = find(symbols, parse_string, address);

	return symbol && symbol->address == address ? symbol->name : NULL;
}

void symbols_deinit(struct symbols *symbols)
{
	if (!symbols->entries)
		return;
	g_array_unref(TAKE(symbols->entries));
	g_string_chunk_free(TAKE(symbols->names));
}
