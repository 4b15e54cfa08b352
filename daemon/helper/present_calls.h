/* The functions through which applications present, and the libraries that have them. */
#pragma once

#include <stdbool.h>

#include "common/frames/app_events.h"

enum {
	PRESENT_CALL_COUNT = 21
};

struct present_call {
	const char *soname, *function;
	enum app_event event;
	/* From 0: the argument that leads to the surface, or in Wayland to a request's own. */
	unsigned int argument;
	const char *unless; /* NULL, or a function that makes it needless where the file has both */
};

extern const struct present_call present_calls[PRESENT_CALL_COUNT];

/* Whether the file is named as a copy of that call's library. */
bool present_call_is_in(const struct present_call *call, const char *path);
bool is_presenting_library(const char *path);
