/*
 * All that a worker can be asked. Neither side trusts the other: no answer may give the daemon a
 * way into other processes' files, and the daemon checks each answer as it would any input.
 */
#pragma once

#include "common/util/error.h"
#include "daemon/helper/parcel.h"

enum helper_role {
	ROLE_HELPER, /* serves the daemon, and may look into processes */
	ROLE_OPENER, /* serves the helper's workers, and may pass closed folders */
};

enum operation_id {
	/* Takes an int32_t, a tid. Answers with a descriptor of its /proc/TID/maps. */
	OPERATION_OPEN_MAPS,
	/* Takes a struct file_place. Answers with a struct found_calls. */
	OPERATION_FIND_CALLS,
	/* Takes a struct probe_order, and a descriptor of `uprobe_events` to write it to. */
	OPERATION_DEFINE_PROBE,
	/* Takes a descriptor of a struct batch, the same each time, and fills in its callers. */
	OPERATION_UNWIND,
	/* Takes a path of PATH_MAX bytes, and a root. Answers with a descriptor, if it is ELF code.
	 */
	OPERATION_OPEN_LIBRARY,
	/* Takes a descriptor of a file, in which the next operation puts its probe. */
	OPERATION_HOLD_FILE,
	/* Takes what OPERATION_DEFINE_PROBE does. */
	OPERATION_WRITE_PROBE,
	OPERATION_COUNT
};

struct operation {
	enum helper_role role;
	uint32_t request_size, answer_size, limit_s;
	/* Runs in the worker, with `answer` zeroed. Returns 0 or a negative errno. */
	int (*run)(const struct parcel *request, struct parcel *answer);
};

extern const struct operation operations[OPERATION_COUNT];
