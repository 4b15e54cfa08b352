/* A list that owns its strings. Zeroed, it is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/util/macros.h"

struct string_list {
	char **items;
	size_t count;
};

/* Both return 0 or -ENOMEM. */
int string_list_add(struct string_list *list, const char *text);
int string_list_addf(struct string_list *list, const char *format, ...) PRINTF(2);

bool string_list_has(const struct string_list *list, const char *text);
/* Removes the first item that is `text`, and returns whether there was one. */
bool string_list_remove(struct string_list *list, const char *text);
void string_list_sort_unique(struct string_list *list);
/* Leaves the list empty. Suits CLEANUP. */
void string_list_clear(struct string_list *list);

/* The items with ", " between them, cut to fit, for messages. */
struct joined_strings {
	char text[512];
};

struct joined_strings string_list_join(const struct string_list *list);
