/* What the translator of each old tool gets and gives. */
#pragma once

#include <getopt.h>
#include <stdint.h>

#include "common/util/error.h"
#include "common/util/string_list.h"

struct old_command {
	struct string_list
		flags[128]; /* by letter: every value given, and "" for each use of a switch */
	struct string_list arguments;
};

struct translation {
	struct string_list record; /* the options of `ringtap record` */
	struct string_list
		instead;       /* or a program to run in its place, which prints only if it fails */
	const char *afterword; /* printed once that has succeeded */
	char *log;             /* a file to append all messages to */
};

struct tool {
	const char *name;
	const char *help;
	/* For getopt_long(), which takes shortened names as Python's parsers do. */
	const char *short_options;
	const struct option *long_options;
	size_t min_arguments, max_arguments;
	/* EINVAL is the user's mistake. */
	int (*translate)(const struct old_command *old, struct translation *translation,
			 struct error *err);
};

extern const struct tool record_cros_trace, capture_trace, systrace;

/* The flag's last value, or `fallback`. */
static inline const char *old_flag(const struct old_command *old, int letter, const char *fallback)
{
	const struct string_list *values = &old->flags[letter];

	return values->count ? values->items[values->count - 1] : fallback;
}
