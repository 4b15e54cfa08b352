/* Scoped ownership, and the few macros that every file wants. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX, roundup, howmany */
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1, as qsort() wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define UNUSED __attribute__((unused))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Calls function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines function##p, for CLEANUP on a pointer that `function` releases. */
#define DEFINE_CLEANUP(type, function)                                                             \
	static inline void function##p(type *pointer)                                              \
	{                                                                                          \
		if (*pointer)                                                                      \
			function(*pointer);                                                        \
	}

/* Hands over a pointer or descriptor, leaving nothing for its CLEANUP to release. */
#define TAKE_VALUE(variable, empty)                                                                \
	({                                                                                         \
		__auto_type taken_ = (variable);                                                   \
		(variable) = (empty);                                                              \
		taken_;                                                                            \
	})
#define TAKE(pointer) TAKE_VALUE(pointer, NULL)
#define TAKE_FD(fd) TAKE_VALUE(fd, -1)

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void closep(int *fd)
{
	if (*fd >= 0)
		close(TAKE_FD(*fd));
}

DEFINE_CLEANUP(FILE *, fclose)
