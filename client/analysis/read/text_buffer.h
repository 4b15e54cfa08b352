/* Appending to a fixed buffer, far faster than printf. What does not fit is dropped. */
#pragma once

#include <sys/param.h>

#include "client/analysis/read/event.h"

struct text {
	char *at, *end;
};

static inline void text_add(struct text *text, struct span span)
{
	text->at = mempcpy(text->at, span.data, MIN(span.length, (size_t)(text->end - text->at)));
}

static inline void text_add_string(struct text *text, const char *string)
{
	text_add(text, span_of(string));
}

static inline void text_add_char(struct text *text, char c)
{
	if (text->at < text->end)
		*text->at++ = c;
}

/* Adds what `length` characters lack to fill `width`. */
static inline void text_pad(struct text *text, char c, size_t length, size_t width)
{
	for (; length < width; length++)
		text_add_char(text, c);
}

/* Room for any 64-bit number in any base from 8. */
struct digits {
	char bytes[24];
};

static inline struct span digits_of(struct digits *digits, uint64_t value, unsigned int base)
{
	char *const end = digits->bytes + sizeof(digits->bytes);
	char *at = end;

	do
		*--at = "0123456789abcdef"[value % base];
	while ((value /= base));
	return (struct span){ at, end - at };
}

/* Filled on the left with `fill` to at least `width`. */
static inline void text_add_number(struct text *text, uint64_t value, unsigned int base, char fill,
				   size_t width)
{
	struct digits digits;
	struct span span = digits_of(&digits, value, base);

	text_pad(text, fill, span.length, width);
	text_add(text, span);
}

static inline void text_add_unsigned(struct text *text, uint64_t value)
{
	text_add_number(text, value, 10, '0', 0);
}

static inline void text_add_signed(struct text *text, int64_t value)
{
	if (value < 0)
		text_add_char(text, '-');
	text_add_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static inline void text_add_hex(struct text *text, uint64_t value)
{
	text_add_string(text, "0x");
	text_add_number(text, value, 16, '0', 0);
}
