#include "daemon/tracefs/near_names.h"

#include <ctype.h>
#include <string.h>

enum {
	MAX_COMPARED = 80,
	MAX_SUGGESTIONS = 4,
};

static size_t edit_distance(const char *a, const char *b)
{
	const size_t a_length = strnlen(a, MAX_COMPARED), b_length = strnlen(b, MAX_COMPARED);
	size_t row[MAX_COMPARED + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < a_length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			const size_t replaced = diagonal + (tolower((unsigned char)a[i]) !=
							    tolower((unsigned char)b[j]));

			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
		}
	}
	return row[b_length];
}

static const char *without_system(const char *name)
{
	const char *separator = strpbrk(name, ":/");

	return separator && separator[1] && separator[1] != '*' ? separator + 1 : name;
}

/* A wrong system counts for less than a wrong event, and a part of a name is near to it. */
static size_t distance(const char *typed, const char *name)
{
	const char *event = without_system(typed);
	const size_t by_event = edit_distance(event, without_system(name)) + (event != typed);
	const size_t best = MIN(edit_distance(typed, name), by_event);

	return strlen(event) >= 4 && strcasestr(name, event) ? MIN(best, 3) : best;
}

void suggest_near_names(const char *typed, const struct string_list *names, const char *advice,
			struct error *err)
{
	CLEANUP(string_list_clear) struct string_list near = { 0 };
	size_t best = MAX(MIN(strlen(without_system(typed)) / 3 + 1, 5), 2);

	for (size_t i = 0; i < names->count; i++) {
		const size_t this = distance(typed, names->items[i]);

		if (this < best)
			string_list_clear(&near);
		best = MIN(best, this);
		if (this == best && near.count < MAX_SUGGESTIONS)
			string_list_add(&near, names->items[i]);
	}
	if (near.count)
		error_format(err, err->code, "%s; did you mean %s?", err->message,
			     string_list_join(&near).text);
	else
		error_format(err, err->code, "%s; %s", err->message, advice);
}
