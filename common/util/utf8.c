#include "common/util/utf8.h"

#include <stdlib.h>
#include <string.h>

size_t utf8_character_length(const char *text, size_t size)
{
	const unsigned char *bytes = (const unsigned char *)text;
	const unsigned char lead = bytes[0];
	const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	/* The second byte's range excludes overlong forms, surrogates and all past U+10FFFF. */
	const unsigned char low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	const unsigned char high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4 || length > size || bytes[1] < low || bytes[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

char *utf8_make_valid(const char *text, size_t size)
{
	char *valid = calloc(size + 1, strlen(UTF8_REPLACEMENT)), *at = valid;

	if (!valid)
		return NULL;
	for (size_t i = 0; i < size;) {
		size_t length;

		if ((signed char)text[i] > 0) {
			*at++ = text[i++];
			continue;
		}
		length = text[i] ? utf8_character_length(text + i, size - i) : 0;
		at = length ? mempcpy(at, text + i, length) : stpcpy(at, UTF8_REPLACEMENT);
		i += length ? length : 1;
	}
	return valid;
}
