#include "common/symbols/table.h"

#include <string.h>
#include <utarray.h>

struct symbol_table {
	UT_array symbols;
	bool sorted;
};

static void symbol_deinit(void *symbol)
{
	free(((struct symbol *)symbol)->name);
}

struct symbol_table *symbol_table_new(void)
{
	static const UT_icd element = { .sz = sizeof(struct symbol), .dtor = symbol_deinit };
	struct symbol_table *table = calloc(1, sizeof(*table));

	if (!table)
		utarray_oom();
	utarray_init(&table->symbols, &element);
	return table;
}

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	utarray_done(&table->symbols);
	free(table);
}

void symbol_table_add(struct symbol_table *table, const struct symbol *symbol, size_t name_length)
{
	struct symbol copy = *symbol;

	copy.name = strndup(symbol->name, name_length);
	if (!copy.name)
		utarray_oom();
	utarray_push_back(&table->symbols, &copy);
	table->sorted = false;
}

/* By address. Of aliases, the one that a programmer would write comes last: a search ends there. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int underscores, length;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	underscores = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
	if (underscores)
		return underscores;
	if (a->exported != b->exported)
		return a->exported - b->exported;
	length = (int)strlen(b->name) - (int)strlen(a->name);
	return length ? length : strcmp(b->name, a->name);
}

const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbols = utarray_front(&table->symbols);
	size_t low = 0, high = utarray_len(&table->symbols);

	if (!symbols)
		return NULL;
	if (!table->sorted)
		utarray_sort(&table->symbols, compare_symbols);
	table->sorted = true;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || address - symbols[low - 1].start >= symbols[low - 1].size)
		return NULL;
	return &symbols[low - 1];
}
