/* The names that a JIT compiler lists in /tmp/perf-PID.map. */
#pragma once

#include "common/symbols/binary.h"

/* Adds them by address. */
void perf_map_read(uint32_t pid, const struct binary_search *search, struct symbol_table *table);
