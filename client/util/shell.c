#include "client/util/shell.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@+=:,./-"

void shell_print_word(FILE *out, const char *word)
{
	if (*word && !word[strspn(word, PLAIN)]) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	/* fish reads a backslash inside quotes, and csh an exclamation mark. */
	for (; *word; word++)
		fprintf(out, strchr("'\\!", *word) ? "'\\%c'" : "%c", *word);
	fputc('\'', out);
}

void shell_print_words(FILE *out, const char *const *words)
{
	for (; *words; words++) {
		fputc(' ', out);
		shell_print_word(out, *words);
	}
}

char *shell_join(const char *const *words)
{
	char *line;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	if (out) {
		shell_print_word(out, words[0]);
		shell_print_words(out, words + 1);
	}
	if (!out || fclose(out) != 0)
		errx(EXIT_FAILURE, "out of memory");
	return line;
}
