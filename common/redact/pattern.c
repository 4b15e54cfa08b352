#include "common/redact/pattern.h"

#include <errno.h>

#include "common/util/scan.h"

enum {
	MAX_DIGITS = 20
};

int pattern_set_add(struct pattern_set *set, const char *pattern)
{
	size_t stars = 0;

	for (const char *at = pattern; *at; at++)
		stars += *at == '*';
	if (stars > PATTERN_MAX_STARS)
		return -EINVAL;
	/* Its first byte is 1 more than the least length of what it matches. */
	return string_list_addf(&set->by_first_byte[(uint8_t)(*pattern == '%' ? '*' : *pattern)],
				"%c%s", (int)MIN(strlen(pattern) - stars + 1, UINT8_MAX), pattern);
}

size_t pattern_number_length(struct span text)
{
	struct span rest = text;

	scan_literal(&rest, "-");

	const size_t digits = scan_while(&rest, is_digit).length;

	if (rest.length > 1 && rest.data[0] == '.' && is_digit(rest.data[1])) {
		scan_bytes(&rest, 1);
		if (scan_while(&rest, is_digit).length > MAX_DIGITS)
			return 0;
	}
	return digits && digits <= MAX_DIGITS ? text.length - rest.length : 0;
}

/* Only the latest star is ever widened, which finds every match of such patterns. */
static bool matches(const char *pattern, struct span text, struct pattern_match *match)
{
	const char *after_star = NULL;

	for (match->count = 0; *pattern || text.length;) {
		const size_t length = *pattern == '%' ? pattern_number_length(text)
						      : text.length && *pattern == *text.data;

		if (*pattern == '*') {
			match->stars[match->count++] = scan_bytes(&text, 0);
			after_star = ++pattern;
		} else if (*pattern && length) {
			scan_bytes(&text, length);
			pattern++;
		} else {
			struct span *star = after_star ? &match->stars[match->count - 1] : NULL;

			if (!star || span_end(*star) == span_end(text))
				return false;
			star->length++;
			while (*after_star != '%' && *after_star != '*' &&
			       span_end(*star) < span_end(text) && *span_end(*star) != *after_star)
				star->length++;
			text = span_between(span_end(*star), span_end(text));
			pattern = after_star;
		}
	}
	return true;
}

static bool any_matches(const struct string_list *patterns, struct span text,
			struct pattern_match *match)
{
	for (size_t i = 0; i < patterns->count; i++)
		if ((uint8_t)patterns->items[i][0] <= text.length + 1 &&
		    matches(patterns->items[i] + 1, text, match))
			return true;
	return false;
}

bool pattern_set_match(const struct pattern_set *set, struct span text, struct pattern_match *match)
{
	return text.length && (any_matches(&set->by_first_byte[(uint8_t)*text.data], text, match) ||
			       any_matches(&set->by_first_byte['*'], text, match));
}

void pattern_set_deinit(struct pattern_set *set)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->by_first_byte); i++)
		string_list_clear(&set->by_first_byte[i]);
}
