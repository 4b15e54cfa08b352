/* What a trigger has seen. */
#pragma once

#include <stdint.h>

struct hit {
	uint64_t ts_ns;
	uint64_t onset_ns; /* when a late frame began; else the same */
	const char *reason;
};
