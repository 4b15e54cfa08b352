/*
 * Errors that carry their cause. A function that can fail returns a negative errno and fills a
 * struct error; its callers may add context; whoever faces the user reports it, once.
 */
#pragma once

#include "common/util/macros.h"

enum {
	EXIT_USAGE = 2
};

struct error {
	int code; /* a positive errno, which classifies the error */
	char message[1024];
};

void error_format(struct error *err, int code, const char *format, ...) PRINTF(3);
void error_format_errno(struct error *err, const char *format, ...) PRINTF(2);
void error_format_prefix(struct error *err, const char *format, ...) PRINTF(2);

/* Negative whatever err holds, which lets the compiler see that a failure path fails. */
static inline int error_result(const struct error *err)
{
	const int result = -err->code;

	return result < 0 ? result : -1;
}

/* Sets the message as given. These three evaluate to the negative code. */
#define error_set(err, code, ...) (error_format(err, code, __VA_ARGS__), error_result(err))
/* Sets "MESSAGE: text of errno". */
#define error_errno(err, ...) (error_format_errno(err, __VA_ARGS__), error_result(err))
/* Puts "CONTEXT: " before the message that is there. */
#define error_prefix(err, ...) (error_format_prefix(err, __VA_ARGS__), error_result(err))
