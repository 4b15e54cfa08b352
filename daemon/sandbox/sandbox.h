/* Confines this process to the system calls that seccomp/ lists for its architecture. */
#pragma once

#include "common/util/error.h"

/*
 * Applies to every thread, for good. Any other call is not made: the process prints its number and
 * dies of SIGSYS. Fails with ENOSYS where the kernel has no seccomp filters or we have no policy.
 */
int sandbox_enter(struct error *err);
