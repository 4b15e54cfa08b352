/* Spends its argument's milliseconds in the C library. Built as distributions build programs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	COUNT = 2000
};

static char words[COUNT][32];

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static __attribute__((noinline)) void format_words(unsigned int round)
{
	for (unsigned int i = 0; i < COUNT; i++)
		snprintf(words[i], sizeof(words[i]), "%g", (i * 7919 + round) % 10007 / 7.0);
}

static __attribute__((noinline)) int sort_words(void)
{
	qsort(words, COUNT, sizeof(*words), compare);
	return words[0][0];
}

int main(int argc, char **argv)
{
	const clock_t end = argc > 1 ? strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000) : 0;

	for (unsigned int round = 0; clock() < end;) {
		format_words(round);
		round += sort_words();
	}
	return 0;
}
