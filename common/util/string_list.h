/* A list that owns its strings. Zeroed, it is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/util/macros.h"

struct string_list {
	char **items; /* NULL while it has never had one; else they end with NULL */
	size_t count;
};

/* For a program that could only give up anyway: from now on, adding succeeds or exits. */
void string_list_exit_without_memory(void);

/* These return 0 or -ENOMEM. */
int string_list_add(struct string_list *list, const char *text);
int string_list_addf(struct string_list *list, const char *format, ...) PRINTF(2);
/* `texts` ends with NULL, or is NULL. */
int string_list_extend(struct string_list *list, const char *const *texts);
#define STRING_LIST_ADD(list, ...)                                                                 \
	string_list_extend(list, (const char *const[]){ __VA_ARGS__, NULL })

/* The items, as a command line is passed. */
static inline const char **string_list_argv(const struct string_list *list)
{
	return (const char **)list->items;
}
/* Makes `list` a copy of `from`. */
int string_list_assign(struct string_list *list, const struct string_list *from);

bool string_list_has(const struct string_list *list, const char *text);
/* Removes the first item that is `text`, and returns whether there was one. */
bool string_list_remove(struct string_list *list, const char *text);
void string_list_sort_unique(struct string_list *list);
/* Leaves the list empty. Suits CLEANUP. */
void string_list_clear(struct string_list *list);

/* The items one after another, for the caller to free; NULL when out of memory. */
char *string_list_concatenate(const struct string_list *list);

/* The items with ", " between them, cut to fit, for messages. */
struct joined_strings {
	char text[512];
};

struct joined_strings string_list_join(const struct string_list *list);
