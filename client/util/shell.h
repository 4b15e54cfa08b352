/* Words for a shell to read. */
#pragma once

#include <stdio.h>

/* Prints `word`, quoted where a shell would otherwise read something into it. */
void shell_print_word(FILE *out, const char *word);
/* The words with spaces between, to be freed. */
char *shell_join(const char *const *words);
/* Prints a space before each word of a NULL-ended list. */
void shell_print_words(FILE *out, const char *const *words);
