#include "common/util/string_list.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

static bool exits_without_memory;

void string_list_exit_without_memory(void)
{
	exits_without_memory = true;
}

static int out_of_memory(void)
{
	if (exits_without_memory)
		errx(EXIT_FAILURE, "out of memory");
	return -ENOMEM;
}

int string_list_addf(struct string_list *list, const char *format, ...)
{
	va_list args;
	char *item;
	int length;

	/* The capacity is the next power of two, and one for the NULL. */
	if (powerof2(list->count)) {
		char **items =
			reallocarray(list->items, MAX(list->count * 2, 1) + 1, sizeof(*items));

		if (!items)
			return out_of_memory();
		list->items = items;
		items[list->count] = NULL;
	}
	va_start(args, format);
	length = vasprintf(&item, format, args);
	va_end(args);
	if (length < 0)
		return out_of_memory();
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
	return 0;
}

int string_list_extend(struct string_list *list, const char *const *texts)
{
	for (; texts && *texts; texts++)
		if (string_list_add(list, *texts) < 0)
			return -ENOMEM;
	return 0;
}

int string_list_add(struct string_list *list, const char *text)
{
	return string_list_addf(list, "%s", text);
}

int string_list_assign(struct string_list *list, const struct string_list *from)
{
	string_list_clear(list);
	for (size_t i = 0; i < from->count; i++)
		if (string_list_add(list, from->items[i]) < 0)
			return -ENOMEM;
	return 0;
}

bool string_list_has(const struct string_list *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}

bool string_list_remove(struct string_list *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++) {
		if (strcmp(list->items[i], text) != 0)
			continue;
		free(list->items[i]);
		memmove(&list->items[i], &list->items[i + 1], (list->count-- - i) * sizeof(char *));
		return true;
	}
	return false;
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort_unique(struct string_list *list)
{
	size_t kept = 1;

	if (list->count == 0)
		return;
	qsort(list->items, list->count, sizeof(*list->items), compare_items);
	for (size_t i = 1; i < list->count; i++) {
		if (strcmp(list->items[i], list->items[kept - 1]) == 0)
			free(list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
	list->items[kept] = NULL;
}

void string_list_clear(struct string_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct string_list){ 0 };
}

struct joined_strings string_list_join(const struct string_list *list)
{
	struct joined_strings joined = { "" };
	size_t length = 0;

	for (size_t i = 0; i < list->count && length < sizeof(joined.text); i++)
		length += snprintf(joined.text + length, sizeof(joined.text) - length, "%s%s",
				   i ? ", " : "", list->items[i]);
	return joined;
}

char *string_list_concatenate(const struct string_list *list)
{
	size_t size = 1;
	char *text, *end;

	for (size_t i = 0; i < list->count; i++)
		size += strlen(list->items[i]);
	end = text = calloc(size, 1);
	for (size_t i = 0; text && i < list->count; i++)
		end = stpcpy(end, list->items[i]);
	return text;
}
