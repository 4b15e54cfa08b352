/*
 * The patterns of a policy's names and markers. `%` is a number, which is kept, and `*` is any
 * text, which is not. Everything else stands for itself.
 */
#pragma once

#include "common/util/span.h"
#include "common/util/string_list.h"

enum {
	PATTERN_MAX_STARS = 4
};

/* Zeroed, it is empty. */
struct pattern_set {
	struct string_list by_first_byte[256]; /* those that begin with a wildcard are under '*' */
};

/* What each `*` stood for. */
struct pattern_match {
	struct span stars[PATTERN_MAX_STARS];
	size_t count;
};

/* Returns 0, -ENOMEM, or -EINVAL for too many stars. */
int pattern_set_add(struct pattern_set *set, const char *pattern);
/* Finds the first that matches all of `text`, preferring those that begin with no wildcard. */
bool pattern_set_match(const struct pattern_set *set, struct span text,
		       struct pattern_match *match);
void pattern_set_deinit(struct pattern_set *set);

/* The length of what `%` would match at the start of `text`, or 0. */
size_t pattern_number_length(struct span text);
