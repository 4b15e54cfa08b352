/* Appending to a fixed buffer, far faster than printf. What does not fit is dropped. */
#pragma once

#include <sys/param.h>

#include "common/util/span.h"

struct text {
	char *at, *end;
};

static inline void text_add(struct text *text, struct span span)
{
	const size_t room = text->end - text->at;

	/* Apart from the other case, so that a constant length needs no call. */
	if (span.length <= room)
		text->at = mempcpy(text->at, span.data, span.length);
	else
		text->at = mempcpy(text->at, span.data, room);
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

static inline size_t digit_count(uint64_t value, unsigned int base)
{
	size_t count = 1;

	if (base == 10 && value < 100000)
		return 1 + (value >= 10) + (value >= 100) + (value >= 1000) + (value >= 10000);
	for (uint64_t power = base; value >= power; count++)
		if (__builtin_mul_overflow(power, base, &power))
			return count + 1;
	return count;
}

/* Writes the last `count` digits of `value`, and returns their end. */
static inline char *put_digits(char *start, uint64_t value, unsigned int base, size_t count)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	char *const end = start + count;

	for (; base == 10 && count >= 2; value /= 100)
		memcpy(start + (count -= 2), pairs + value % 100 * 2, 2);
	for (; count; value /= base)
		start[--count] = "0123456789abcdef"[value % base];
	return end;
}

/* Filled on the left with `fill` to at least `width`. */
static inline void text_add_number(struct text *text, uint64_t value, unsigned int base, char fill,
				   size_t width)
{
	const size_t count = digit_count(value, base);

	text_pad(text, fill, count, width);
	/* Digits are left out if they do not all fit. */
	if (count <= (size_t)(text->end - text->at))
		text->at = put_digits(text->at, value, base, count);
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
