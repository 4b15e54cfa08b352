/* Finds how far back a trace can start and still fit in so many bytes. */
#pragma once

#include <stdatomic.h>

#include "daemon/fetch/plan.h"

struct budget {
	uint64_t max_bytes;
	bool compress;
	const atomic_bool *cancelled;
};

/* `plan` comes in as the longest wanted. If even no events do not fit, fails with EINVAL. */
int budget_fit(const struct budget *budget, struct subject *subject, struct plan *plan,
	       struct error *err);
