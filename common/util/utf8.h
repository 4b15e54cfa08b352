/* Thread names and markers are arbitrary bytes, often cut in the middle of a character. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the valid character that starts `text`, or 0. `size` must not be 0. */
size_t utf8_character_length(const char *text, size_t size);

/* A copy for free(), with U+FFFD for each invalid byte and each NUL. NULL if memory ran out. */
char *utf8_make_valid(const char *text, size_t size);
