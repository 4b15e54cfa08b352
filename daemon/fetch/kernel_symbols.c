#include "daemon/fetch/kernel_symbols.h"

#include <errno.h>
#include <inttypes.h>

#include "daemon/store/store.h"
#include "daemon/tracefs/instance.h"
#include "daemon/util/files.h"

/* Each record is the address, then one line. Stored: the numbers never change. */
enum record_type {
	RECORD_LOOKED_UP = 1, /* with an empty line */
	RECORD_SYMBOL,
	RECORD_STRING,
};

enum {
	MAX_FUNCTION_BYTES = 1 << 20
};

struct symbol {
	uint64_t address;
	char *line;
};

/* The nearest symbols between this address and its neighbours in the sorted list. */
struct wanted {
	uint64_t address;
	struct symbol below, above;
};

static bool next_line(const struct journal_records *records, size_t *offset, uint32_t *type,
		      uint64_t *address, const char **line)
{
	struct journal_record record;

	while (journal_records_next(records, offset, &record)) {
		if (record.size <= sizeof(*address) || record.data[record.size - 1] != '\0')
			continue;
		*type = record.type;
		memcpy(address, record.data, sizeof(*address));
		*line = (const char *)record.data + sizeof(*address);
		return true;
	}
	return false;
}

static void add_line(struct kernel_symbols *symbols, enum record_type type, uint64_t address,
		     const char *line)
{
	journal_records_add(&symbols->known, type, &address, sizeof(address), line,
			    strlen(line) + 1);
}

void kernel_symbols_init(struct kernel_symbols *symbols, int dir, bool same_boot)
{
	struct journal_view view;
	struct error ignored;
	size_t offset = 0;
	const char *line;
	uint64_t address;
	uint32_t type;

	*symbols = (struct kernel_symbols){ .dir = dir, .same_boot = same_boot };
	if (journal_view_open(&view, dir, STORE_SYMBOLS, &ignored) < 0)
		return;
	journal_load(&view, &symbols->known, &ignored);
	close(view.fd);
	/* An address whose line is missing would be taken for part of its neighbour. */
	if (journal_records_sound_bytes(&symbols->known) < view.size)
		symbols->known.size = 0;
	while (next_line(&symbols->known, &offset, &type, &address, &line))
		if (type == RECORD_LOOKED_UP)
			mention_set_add(&symbols->addresses, address);
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	journal_records_deinit(&symbols->known);
	mention_set_deinit(&symbols->addresses);
}

static int compare_addresses(const void *a, const void *b)
{
	const struct wanted *first = a, *second = b;

	return COMPARE(first->address, second->address);
}

static size_t first_at_or_above(const struct wanted *wanted, size_t count, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (wanted[middle].address < address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static void replace_symbol(struct symbol *symbol, uint64_t address, const char *line)
{
	free(symbol->line);
	*symbol = (struct symbol){ address, strdup(line) };
}

/* Modules' symbols are in no order. Without the right to see them, all addresses read as 0. */
static void scan_kallsyms(struct wanted *wanted, size_t count)
{
	CLEANUP(fclosep) FILE *file = fopen("/proc/kallsyms", "re");
	CLEANUP(freep) char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		const uint64_t address = strtoull(line, NULL, 16);
		const size_t index = first_at_or_above(wanted, count, address);

		if (index < count && address > wanted[index].below.address)
			replace_symbol(&wanted[index].below, address, line);
		if (index > 0 &&
		    (!wanted[index - 1].above.line || address < wanted[index - 1].above.address))
			replace_symbol(&wanted[index - 1].above, address, line);
	}
}

static bool is_function(const struct symbol *symbol)
{
	const char *type = symbol->line ? strchr(symbol->line, ' ') : NULL;

	return type && type[1] && strchr("tTwW", type[1]);
}

/* Readers take a symbol to reach up to the next one, so that one is kept too. */
static void add_symbols(struct kernel_symbols *symbols, const struct wanted *wanted, size_t count)
{
	const struct symbol *below = NULL;
	size_t above = 0;

	for (size_t i = 0; i < count; i++) {
		below = wanted[i].below.line ? &wanted[i].below : below;
		for (above = MAX(above, i); above < count && !wanted[above].above.line;)
			above++;
		if (!below || !is_function(below) ||
		    wanted[i].address - below->address > MAX_FUNCTION_BYTES)
			continue;
		add_line(symbols, RECORD_SYMBOL, wanted[i].address, below->line);
		if (above < count)
			add_line(symbols, RECORD_SYMBOL, wanted[i].address,
				 wanted[above].above.line);
	}
}

static void add_strings(struct kernel_symbols *symbols, const struct wanted *wanted, size_t count)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	CLEANUP(freep) char *text = NULL;
	struct error ignored;

	if (instance_open(&top, NULL, &ignored) == 0)
		text = file_read_text(top.dir, "printk_formats");
	for (char *line = text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		const uint64_t address = strtoull(line, NULL, 16);
		const size_t index = first_at_or_above(wanted, count, address);
		const char next = TAKE_VALUE(end[1], '\0');

		if (index < count && wanted[index].address == address)
			add_line(symbols, RECORD_STRING, address, line);
		end[1] = next;
	}
}

int kernel_symbols_learn(struct kernel_symbols *symbols, const struct mention_set *mentions,
			 struct error *err)
{
	CLEANUP(freep) struct wanted *wanted = calloc(mentions->count + 1, sizeof(*wanted));
	struct error ignored;
	size_t count = 0;

	if (!wanted)
		return error_set(err, ENOMEM, "out of memory for the kernel's symbols");
	for (uint32_t i = 0; i < mentions->count; i++)
		if (mention_kind(mentions->items[i]) == MENTION_ADDRESS &&
		    !mention_set_has(&symbols->addresses, mentions->items[i]))
			wanted[count++].address = mentions->items[i];
	if (count == 0 || !symbols->same_boot)
		return 0;
	qsort(wanted, count, sizeof(*wanted), compare_addresses);
	scan_kallsyms(wanted, count);
	add_symbols(symbols, wanted, count);
	add_strings(symbols, wanted, count);
	for (size_t i = 0; i < count; i++) {
		add_line(symbols, RECORD_LOOKED_UP, wanted[i].address, "");
		mention_set_add(&symbols->addresses, wanted[i].address);
		free(wanted[i].below.line);
		free(wanted[i].above.line);
	}
	if (symbols->known.failed || symbols->addresses.failed)
		return error_set(err, ENOMEM, "out of memory for the kernel's symbols");
	/* On a full disk, or after a Release, they are simply looked up again. */
	file_replace(symbols->dir, STORE_SYMBOLS, symbols->known.bytes, symbols->known.size,
		     &ignored);
	return 0;
}

/* What viewers know as the event tracing_mark_write is this symbol, which needs no kallsyms. */
static void add_marker_symbols(const struct mention_set *mentions, struct string_list *kallsyms)
{
	for (uint32_t i = 0; i < mentions->count; i++) {
		if (mention_kind(mentions->items[i]) != MENTION_MARKER_IP_HIGH)
			continue;
		for (uint32_t j = 0; j < mentions->count; j++)
			if (mention_kind(mentions->items[j]) == MENTION_MARKER_IP)
				string_list_addf(
					kallsyms,
					"%08" PRIx32 "%08" PRIx32 " t tracing_mark_write\n",
					(uint32_t)mentions->items[i], (uint32_t)mentions->items[j]);
	}
}

bool kernel_symbols_select(const struct kernel_symbols *symbols, const struct mention_set *mentions,
			   char **kallsyms, char **printk_formats)
{
	CLEANUP(string_list_clear) struct string_list functions = { 0 }, strings = { 0 };
	size_t offset = 0;
	const char *line;
	uint64_t address;
	uint32_t type;

	while (next_line(&symbols->known, &offset, &type, &address, &line))
		if (type != RECORD_LOOKED_UP && mention_set_has(mentions, address) &&
		    mention_set_has(&symbols->addresses, address))
			string_list_add(type == RECORD_SYMBOL ? &functions : &strings, line);
	add_marker_symbols(mentions, &functions);
	string_list_sort_unique(&functions);
	string_list_sort_unique(&strings);
	*kallsyms = string_list_concatenate(&functions);
	*printk_formats = string_list_concatenate(&strings);
	return *kallsyms && *printk_formats;
}
