#include "common/util/utf8.h"

#include <stdbool.h>
#include <stdint.h>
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

/* Whether the next 8 bytes are all ASCII, and none is NUL. */
static bool is_plain_word(const char *text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return !((word | (word - ones)) & ones << 7);
}

char *utf8_make_valid(const char *text, size_t size)
{
	char *valid = reallocarray(NULL, size + 1, strlen(UTF8_REPLACEMENT)), *at = valid;

	if (!valid)
		return NULL;
	for (size_t i = 0; i < size;) {
		size_t length;

		if (size - i >= sizeof(uint64_t) && is_plain_word(text + i)) {
			at = mempcpy(at, text + i, sizeof(uint64_t));
			i += sizeof(uint64_t);
			continue;
		}
		length = text[i] ? utf8_character_length(text + i, size - i) : 0;
		at = length ? mempcpy(at, text + i, length) : stpcpy(at, UTF8_REPLACEMENT);
		i += length ? length : 1;
	}
	*at = '\0';
	return valid;
}
