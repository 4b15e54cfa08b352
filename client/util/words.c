#include "client/util/words.h"

#include <err.h>
#include <stdarg.h>
#include <string.h>

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

void words_addf(struct words *words, const char *format, ...)
{
	va_list args;
	char *word;

	va_start(args, format);
	words->items = reallocarray(words->items, words->count + 2, sizeof(*words->items));
	if (!words->items || vasprintf(&word, format, args) < 0)
		errx(EXIT_FAILURE, "out of memory");
	va_end(args);
	words->items[words->count++] = word;
	words->items[words->count] = NULL;
}

void words_add(struct words *words, const char *word)
{
	words_addf(words, "%s", word);
}

void words_extend(struct words *words, const char *const *list)
{
	for (; list && *list; list++)
		words_add(words, *list);
}

bool words_contain(const struct words *words, const char *word)
{
	for (size_t i = 0; i < words->count; i++)
		if (strcmp(words->items[i], word) == 0)
			return true;
	return false;
}

void words_deinit(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free((void *)words->items[i]);
	free(words->items);
	*words = (struct words){ 0 };
}
