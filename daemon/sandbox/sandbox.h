/* Confines this process to the system calls that seccomp/ lists for its architecture. */
#pragma once

#include "common/util/error.h"

enum sandbox {
	SANDBOX_OF_DAEMON,
	SANDBOX_OF_HELPER,
};

/*
 * Applies to every thread, for good. Any other call is not made: the process prints its number and
 * dies of SIGSYS. Fails with ENOSYS where the kernel has no seccomp filters or we have no policy.
 */
int sandbox_enter(enum sandbox sandbox, struct error *err);
