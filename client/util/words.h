/* A growing list of strings that it owns and ends with NULL, such as a command line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/util/macros.h"

/* Start from zeroes. */
struct words {
	const char **items; /* NULL while it is empty */
	size_t count;
};

/* The client ends if it has no memory for these. */
/* Zeroed. */
void *allocate(size_t size);
void words_add(struct words *words, const char *word);
void words_addf(struct words *words, const char *format, ...) PRINTF(2);
/* `list` ends with NULL, or is NULL. */
void words_extend(struct words *words, const char *const *list);
#define WORDS_ADD(words, ...) words_extend(words, (const char *const[]){ __VA_ARGS__, NULL })

bool words_contain(const struct words *words, const char *word);
void words_deinit(struct words *words);
