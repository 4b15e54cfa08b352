/* Taking a span apart from its front. What does not match is left in place. */
#pragma once

#include "common/util/span.h"

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_word(char c)
{
	return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline bool is_event_name(char c)
{
	return is_word(c) || c == '.' || c == '-';
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline struct span span_between(const char *start, const char *end)
{
	return (struct span){ start, end - start };
}

static inline const char *span_end(struct span span)
{
	return span.data + span.length;
}

/* NULL if it is not there. */
static inline const char *span_find(struct span span, const char *text)
{
	return memmem(span.data, span.length, text, strlen(text));
}

static inline struct span scan_bytes(struct span *rest, size_t count)
{
	struct span taken = { rest->data, count };

	rest->data += count;
	rest->length -= count;
	return taken;
}

static inline bool scan_literal(struct span *rest, const char *text)
{
	return span_starts_with(*rest, text) && (scan_bytes(rest, strlen(text)), true);
}

static inline struct span scan_while(struct span *rest, bool (*accepts)(char))
{
	size_t count = 0;

	while (count < rest->length && accepts(rest->data[count]))
		count++;
	return scan_bytes(rest, count);
}

static inline bool scan_blanks(struct span *rest)
{
	return scan_while(rest, is_blank).length > 0;
}

/* Up to `separator`, which is dropped, or to the end. */
static inline struct span scan_until(struct span *rest, char separator)
{
	const char *found = memchr(rest->data, separator, rest->length);
	struct span taken = scan_bytes(rest, found ? (size_t)(found - rest->data) : rest->length);

	if (found)
		scan_bytes(rest, 1);
	return taken;
}

static inline struct span span_trim(struct span span)
{
	scan_blanks(&span);
	while (span.length && is_blank(span.data[span.length - 1]))
		span.length--;
	return span;
}

/* One or more digits of base 8, 10 or 16 whose value fits. */
static inline bool scan_number(struct span *rest, unsigned int base, uint64_t *number)
{
	uint64_t value = 0;
	size_t count = 0;

	for (; count < rest->length; count++) {
		const char c = rest->data[count];
		const unsigned int digit = is_digit(c) ? (unsigned int)(c - '0')
					   : (c | 0x20) >= 'a'
						   ? (unsigned int)((c | 0x20) - 'a' + 10)
						   : base;

		if (digit >= base)
			break;
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (count == 0)
		return false;
	*number = value;
	scan_bytes(rest, count);
	return true;
}

/* With an optional minus sign; "0x" overrides `base`. */
static inline bool scan_integer(struct span *rest, unsigned int base, uint64_t *number)
{
	struct span after = *rest;
	bool negative = scan_literal(&after, "-");

	if (scan_literal(&after, "0x") || scan_literal(&after, "0X"))
		base = 16;
	if (!scan_number(&after, base, number))
		return false;
	if (negative)
		*number = -*number;
	*rest = after;
	return true;
}

/* The number after the first `label` in `text`, and any blanks. */
static inline bool span_find_number(struct span text, const char *label, uint64_t *number)
{
	const char *found = span_find(text, label);

	if (!found)
		return false;
	text = span_between(found + strlen(label), span_end(text));
	scan_blanks(&text);
	return scan_number(&text, 10, number);
}
