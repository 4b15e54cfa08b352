/* Narrows an instance to some processes. */
#pragma once

#include "common/options/options.h"
#include "daemon/tracefs/instance.h"

/* Covers their threads and descendants, present and future. A pid that is not there is EINVAL. */
int pid_filter_apply(const struct instance *instance, const struct pid_list *pids,
		     struct error *err);
