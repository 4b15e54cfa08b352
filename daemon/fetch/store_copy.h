/* Makes a store of its own from an excerpt. For any thread. */
#pragma once

#include "daemon/fetch/subject.h"

/* The bytes of chunks that the copy would hold. */
uint64_t store_copy_size(const struct subject *subject, const struct excerpt *excerpt);
/* `dir` is empty. The copy's traces say that `reason` saved it at `hit_ns`. */
int store_copy(const struct subject *subject, const struct excerpt *excerpt, uint64_t hit_ns,
	       const char *reason, int dir, struct inventory *inventory, struct error *err);
