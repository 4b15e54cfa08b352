#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that need not end in NUL. `data` is never NULL. */
struct span {
	const char *data;
	size_t length;
};

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static inline bool span_is(struct span span, const char *text)
{
	return span.length == strlen(text) && memcmp(span.data, text, span.length) == 0;
}

static inline bool span_starts_with(struct span span, const char *text)
{
	return span.length >= strlen(text) && memcmp(span.data, text, strlen(text)) == 0;
}
