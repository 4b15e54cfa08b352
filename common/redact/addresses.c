#include "common/redact/addresses.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/util/macros.h"
#include "common/util/scan.h"

/* The made-up places lie above the numbers of pointers, and fit in 32 bits. */
#define FIRST_PLACE UINT64_C(0x1000000)

enum {
	PLACE_BYTES = 1 << 16,
	MAX_PLACES = 65000,
	HEX_DIGITS = 16,
	DECIMAL_DIGITS = 20,
};

struct listed_address {
	uint64_t address;
	struct span rest;  /* of its line */
	uint32_t stand_in; /* 0 until it is used */
};

static int by_address(const void *a, const void *b)
{
	const struct listed_address *left = a, *right = b;

	return COMPARE(left->address, right->address) ?: COMPARE(left->rest.data, right->rest.data);
}

/* Absolute symbols and ARM's mapping symbols name no code. */
static bool names_place(struct span rest)
{
	return rest.length > 3 && tolower(rest.data[1]) != 'a' && rest.data[3] != '$';
}

static bool parse(struct span text, bool are_symbols, struct listed_address **items, size_t *count)
{
	size_t lines = 1;

	for (struct span rest = text; rest.length; scan_until(&rest, '\n'))
		lines++;
	if (!(*items = calloc(lines, sizeof(**items))))
		return false;
	while (text.length) {
		struct listed_address item = { .rest = scan_until(&text, '\n') };

		if (scan_integer(&item.rest, 16, &item.address) && item.address &&
		    (!are_symbols || names_place(item.rest)))
			(*items)[(*count)++] = item;
	}
	qsort(*items, *count, sizeof(**items), by_address);
	return true;
}

bool addresses_init(struct addresses *addresses, struct span kallsyms, struct span printk_formats)
{
	return parse(kallsyms, true, &addresses->symbols, &addresses->symbol_count) &&
	       parse(printk_formats, false, &addresses->strings, &addresses->string_count);
}

void addresses_deinit(struct addresses *addresses)
{
	free(addresses->symbols);
	free(addresses->strings);
	numbering_deinit(&addresses->pointers);
}

static struct listed_address *at_or_before(struct listed_address *items, size_t count,
					   uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (items[middle].address <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low ? &items[low - 1] : NULL;
}

/* Past the limit, all share one. */
static uint32_t number_of(struct addresses *addresses, uint64_t address)
{
	return numbering_assign(&addresses->pointers, address, &addresses->last_pointer,
				NUMBERING_LIMIT)
		       ?: NUMBERING_LIMIT + 1;
}

static uint64_t next_place(const struct addresses *addresses)
{
	return FIRST_PLACE + (uint64_t)PLACE_BYTES * addresses->last_symbol;
}

static void place(struct addresses *addresses, struct listed_address *symbol)
{
	if (symbol->stand_in || addresses->last_symbol == MAX_PLACES)
		return;
	symbol->stand_in = next_place(addresses);
	addresses->last_symbol++;
}

static uint64_t find_stand_in(struct addresses *addresses, uint64_t address)
{
	struct listed_address *string =
		at_or_before(addresses->strings, addresses->string_count, address);
	struct listed_address *symbol =
		at_or_before(addresses->symbols, addresses->symbol_count, address);

	if (string && string->address == address)
		return string->stand_in = number_of(addresses, address);
	if (!symbol || address - symbol->address >= PLACE_BYTES)
		return number_of(addresses, address);
	place(addresses, symbol);
	return symbol->stand_in ? symbol->stand_in + (address - symbol->address)
				: number_of(addresses, address);
}

uint64_t addresses_hide(struct addresses *addresses, uint64_t address)
{
	__auto_type recent = &addresses->recent[(address * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
						RECENT_ADDRESSES];

	if (address && recent->address != address) {
		recent->address = address;
		recent->stand_in = find_stand_in(addresses, address);
	}
	return address ? recent->stand_in : 0;
}

static bool is_hex_digit(char c)
{
	return isxdigit((unsigned char)c);
}

void addresses_hide_in_text(struct addresses *addresses, char *text, size_t length)
{
	for (struct span rest = { text, length }; rest.length >= HEX_DIGITS;) {
		struct span digits = scan_while(&rest, is_hex_digit);
		char *start = text + (digits.data - text), written[DECIMAL_DIGITS + 1];
		const size_t width = digits.length;
		uint64_t value;

		if (!width)
			scan_bytes(&rest, 1);
		if ((width != HEX_DIGITS && width != DECIMAL_DIGITS) ||
		    !scan_number(&digits, width == HEX_DIGITS ? 16 : 10, &value) ||
		    !is_surely_kernel_address(value))
			continue;
		snprintf(written, sizeof(written),
			 width == HEX_DIGITS ? "%016" PRIx64 : "%020" PRIu64,
			 addresses_hide(addresses, value));
		memcpy(start, written, width);
	}
}

static int by_text(const void *a, const void *b)
{
	const struct span left = ((const struct listed_address *)a)->rest,
			  right = ((const struct listed_address *)b)->rest;

	return memcmp(left.data, right.data, MIN(left.length, right.length))
		       ?: COMPARE(left.length, right.length);
}

/* In the order of their names, since that of their addresses tells how modules were placed. */
static void hide_all(struct addresses *addresses, struct listed_address *items, size_t count)
{
	qsort(items, count, sizeof(*items), by_text);
	for (size_t i = 0; i < count; i++)
		if (items == addresses->strings)
			items[i].stand_in = number_of(addresses, items[i].address);
		else
			place(addresses, &items[i]);
	qsort(items, count, sizeof(*items), by_address);
}

void addresses_hide_all_listed(struct addresses *addresses)
{
	hide_all(addresses, addresses->symbols, addresses->symbol_count);
	hide_all(addresses, addresses->strings, addresses->string_count);
}

static int by_stand_in(const void *a, const void *b)
{
	return COMPARE(((const struct listed_address *)a)->stand_in,
		       ((const struct listed_address *)b)->stand_in);
}

static char *list_used(const struct listed_address *items, size_t count, const char *prefix,
		       const char *last_line)
{
	CLEANUP(freep) struct listed_address *used = calloc(count + 1, sizeof(*used));
	CLEANUP(freep) char *text = NULL;
	size_t found = 0, size;
	FILE *out = used ? open_memstream(&text, &size) : NULL;

	if (!out)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (items[i].stand_in)
			used[found++] = items[i];
	qsort(used, found, sizeof(*used), by_stand_in);
	for (size_t i = 0; i < found; i++)
		fprintf(out, "%s%016" PRIx32 "%.*s\n", prefix, used[i].stand_in,
			(int)used[i].rest.length, used[i].rest.data);
	fputs(found ? last_line : "", out);
	return fclose(out) == 0 ? TAKE(text) : NULL;
}

char *addresses_kallsyms(const struct addresses *addresses)
{
	char end[32];

	/* Readers take a symbol to reach up to the next one. */
	snprintf(end, sizeof(end), "%016" PRIx64 " t _etext\n", next_place(addresses));
	return list_used(addresses->symbols, addresses->symbol_count, "", end);
}

char *addresses_printk_formats(const struct addresses *addresses)
{
	return list_used(addresses->strings, addresses->string_count, "0x", "");
}
