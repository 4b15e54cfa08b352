/* What becomes of a system call that the filter traps. It is never carried out. */
#pragma once

#include "common/util/error.h"

/*
 * One that reaches beyond the process ends it. Any other, such as a newer C library may try, fails
 * with ENOSYS. Both are logged, the latter once for each call.
 */
int refusal_install(struct error *err);
