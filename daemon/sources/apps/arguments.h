/* What a probe fetches from a call's arguments, in the syntax of `uprobe_events`. */
#pragma once

#include "common/util/error.h"
#include "daemon/helper/probing.h"

/* For the call `index` in a file. Fails with ENOTSUP where this kernel cannot probe it. */
int arguments_describe(const struct found_calls *found, size_t index,
		       unsigned int kernel_word_bytes, struct probe_order *order,
		       struct error *err);
