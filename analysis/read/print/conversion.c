#include "analysis/read/print/conversion.h"

#include <arpa/inet.h>

#include "common/trace/record.h"
#include "common/util/scan.h"

enum {
	MAX_WIDTH = 256
};

static int parse_amount(struct span *rest, int most)
{
	uint64_t amount;

	if (scan_literal(rest, "*"))
		return CONVERSION_STAR;
	return scan_number(rest, 10, &amount) ? (int)MIN(amount, (uint64_t)most) : CONVERSION_UNSET;
}

static uint8_t parse_size_letters(struct span *rest, uint8_t long_size)
{
	if (scan_literal(rest, "hh"))
		return 1;
	if (scan_literal(rest, "h"))
		return 2;
	if (scan_literal(rest, "ll") || scan_literal(rest, "L") || scan_literal(rest, "j"))
		return 8;
	if (scan_literal(rest, "l") || scan_literal(rest, "z") || scan_literal(rest, "Z") ||
	    scan_literal(rest, "t"))
		return long_size;
	return 4;
}

static bool is_flag(char c)
{
	return c == '-' || c == '0' || c == '+' || c == ' ' || c == '#';
}

static bool is_alphanumeric(char c)
{
	return g_ascii_isalnum(c);
}

bool conversion_parse(struct span *rest, uint8_t long_size, struct conversion *conversion)
{
	const struct span flags = scan_while(rest, is_flag);

	*conversion = (struct conversion){
		.left = span_find(flags, "-"),
		.zeros = span_find(flags, "0"),
		.plus = span_find(flags, "+"),
		.space = span_find(flags, " "),
		.alternate = span_find(flags, "#"),
		.width = parse_amount(rest, MAX_WIDTH),
		.precision = CONVERSION_UNSET,
	};
	if (scan_literal(rest, "."))
		conversion->precision = parse_amount(rest, LIMIT_LINE);
	conversion->size = parse_size_letters(rest, long_size);
	if (!rest->length || !rest->data[0] || !strchr("diuxXocsp%", rest->data[0]))
		return false;
	conversion->letter = *scan_bytes(rest, 1).data;
	if (conversion->letter == 'p') {
		const struct span kind = scan_while(rest, is_alphanumeric);

		memcpy(conversion->pointer_kind, kind.data,
		       MIN(kind.length, sizeof(conversion->pointer_kind) - 1));
		conversion->size = long_size;
	}
	return true;
}

bool conversion_fill_star(struct conversion *conversion, int32_t value)
{
	if (conversion->width == CONVERSION_STAR) {
		conversion->left |= value < 0;
		conversion->width = MIN(llabs(value), MAX_WIDTH);
	} else if (conversion->precision == CONVERSION_STAR) {
		conversion->precision = MAX(value, 0);
	} else {
		return false;
	}
	return true;
}

static inline void pad_to_width(const struct conversion *conversion, char *start, struct text *text)
{
	const size_t length = text->at - start;
	size_t padding;

	if (conversion->width <= 0)
		return;
	text_pad(text, ' ', length, conversion->width);
	padding = text->at - start - length;
	if (!conversion->left) {
		memmove(start + padding, start, length);
		memset(start, ' ', padding);
	}
}

void conversion_fit_string(const struct conversion *conversion, char *start, struct text *text)
{
	if (conversion->precision >= 0 && text->at - start > conversion->precision)
		text->at = start + conversion->precision;
	pad_to_width(conversion, start, text);
}

static inline void add_digits(const struct conversion *conversion, uint64_t value,
			      unsigned int base, const char *start, struct text *text)
{
	size_t width = 0;

	if (conversion->precision > 0)
		width = MIN(conversion->precision, MAX_WIDTH);
	else if (conversion->zeros && !conversion->left && conversion->width > text->at - start)
		width = conversion->width - (text->at - start);
	text_add_number(text, value, base, '0', width);
}

static void add_integer(const struct conversion *conversion, uint64_t value, struct text *text)
{
	const char letter = conversion->letter;
	const char *start = text->at;

	if (letter == 'd' || letter == 'i') {
		bool negative = (int64_t)(value = sign_extend(value, conversion->size)) < 0;

		if (negative || conversion->plus || conversion->space)
			text_add_char(text, negative ? '-' : conversion->plus ? '+' : ' ');
		add_digits(conversion, negative ? -value : value, 10, start, text);
	} else if (value = truncate_to(value, conversion->size), letter == 'u') {
		add_digits(conversion, value, 10, start, text);
	} else if (letter == 'o') {
		text_add_string(text, conversion->alternate && value ? "0" : "");
		add_digits(conversion, value, 8, start, text);
	} else {
		text_add_string(text, conversion->alternate ? "0x" : "");
		add_digits(conversion, value, 16, start, text);
	}
}

/* Addresses are written as trace-cmd writes them. The kernel's own text has them hashed. */
static void add_pointer(const struct conversion *conversion, uint64_t address, struct trace *trace,
			struct text *text)
{
	const char kind = conversion->pointer_kind[0];
	uint64_t start;
	const char *name =
		kind && strchr("sSfFB", kind) ? trace_kernel_symbol(trace, address, &start) : NULL;

	if (!name) {
		if (address || kind)
			text_add_hex(text, address);
		else
			text_add_string(text, "(nil)");
		return;
	}
	text_add_string(text, name);
	if (g_ascii_isupper(kind)) {
		text_add_char(text, '+');
		text_add_hex(text, address - start);
	}
}

void conversion_add_number(const struct conversion *conversion, uint64_t value, struct trace *trace,
			   struct text *text)
{
	char *const start = text->at;

	if (conversion->letter == 'p')
		add_pointer(conversion, truncate_to(value, conversion->size), trace, text);
	else if (conversion->letter == 'c')
		text_add_char(text, (char)value ? (char)value : ' ');
	else
		add_integer(conversion, value, text);
	for (char *at = start; conversion->letter == 'X' && at < text->at; at++)
		*at = g_ascii_toupper(*at);
	pad_to_width(conversion, start, text);
}

void conversion_add_bytes(const struct conversion *conversion, struct span bytes, struct text *text)
{
	const struct span kind = span_of(conversion->pointer_kind);
	const bool v4 = span_starts_with(kind, "I4") && bytes.length >= 4;
	const bool v6 = span_starts_with(kind, "I6") && bytes.length >= 16;
	char address[INET6_ADDRSTRLEN];

	if (v4 || v6) {
		text_add_string(text, inet_ntop(v4 ? AF_INET : AF_INET6, bytes.data, address,
						sizeof(address)));
		return;
	}
	if (span_starts_with(kind, "h") && conversion->width >= 0)
		bytes.length = MIN(bytes.length, (size_t)conversion->width);
	for (size_t i = 0; i < bytes.length && text->at < text->end; i++) {
		if (i)
			text_add_char(text, span_starts_with(kind, "M") ? ':' : ' ');
		text_add_number(text, (uint8_t)bytes.data[i], 16, '0', 2);
	}
}

struct packed {
	struct span bytes;
	size_t at;
	bool swapped;
};

/* Each integer is aligned to its size, or to 4 bytes if it is larger. */
static uint64_t unpack_integer(struct packed *packed, size_t size)
{
	packed->at = roundup(packed->at, MIN(size, 4)) + size;
	if (packed->at > packed->bytes.length)
		return 0;
	return record_load(packed->bytes.data + packed->at - size, size, packed->swapped);
}

static struct span unpack_string(struct packed *packed)
{
	struct span rest = packed->bytes, string;

	scan_bytes(&rest, MIN(packed->at, rest.length));
	string = scan_until(&rest, '\0');
	packed->at += string.length + 1;
	return string;
}

void conversion_add_packed(struct span format, struct span arguments, bool swapped,
			   struct trace *trace, struct text *text)
{
	struct packed packed = { arguments, 0, swapped };
	struct conversion conversion;

	while (text_add(text, scan_until(&format, '%')),
	       conversion_parse(&format, trace->info.long_size, &conversion)) {
		const char kind = conversion.pointer_kind[0];
		char *const start = text->at;

		while (conversion_has_star(&conversion))
			conversion_fill_star(&conversion, (int32_t)unpack_integer(&packed, 4));
		if (conversion.letter == '%') {
			text_add_char(text, '%');
		} else if (conversion.letter == 's' || (kind && !strchr("sSfFxKe", kind))) {
			/* What a pointer led to was printed when the event was recorded. */
			text_add(text, unpack_string(&packed));
			conversion_fit_string(&conversion, start, text);
		} else {
			size_t size = conversion.letter == 'c' ? 1 : conversion.size;

			conversion_add_number(&conversion, unpack_integer(&packed, size), trace,
					      text);
		}
	}
}
