/*
 * All that a worker can be asked. Neither side trusts the other: no answer may give the daemon a
 * way into other processes' files, and the daemon checks each answer as it would any input.
 */
#pragma once

#include "common/util/error.h"
#include "daemon/helper/parcel.h"

enum operation_id {
	/* Takes an int32_t, a tid. Answers with a descriptor of its /proc/TID/maps. */
	OPERATION_OPEN_MAPS,
	OPERATION_COUNT
};

struct operation {
	size_t request_size, answer_size;
	unsigned int limit_s;
	/* Runs in the worker, with `answer` zeroed. Returns 0 or a negative errno. */
	int (*run)(const struct parcel *request, struct parcel *answer);
};

extern const struct operation operations[OPERATION_COUNT];
