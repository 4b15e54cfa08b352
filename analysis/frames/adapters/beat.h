/* The refresh, from the ticks by which a framework is told of it. Ticks stop while none is wanted.
 */
#pragma once

#include "analysis/frames/adapters/adapter.h"

/* The slowest of the common refreshes: work that overran it is late on any of them. */
#define BEAT_60_HZ_NS UINT64_C(16666667)

/* `ticks` is an array of uint64_t, in order. One that only repeats the latest is left out. */
bool beat_add(GArray *ticks, uint64_t ts_ns);
/* A new array of the starts of that sign. */
GArray *beat_of_sign(const GArray *notes, unsigned int sign);

/* The refresh around that time, for its rate may change; BEAT_60_HZ_NS if the ticks do not tell. */
uint64_t beat_refresh_ns(GArray *ticks, uint64_t ts_ns);
/* The last tick up to that time, and the first from it on; or 0. */
uint64_t beat_before(GArray *ticks, uint64_t ts_ns);
uint64_t beat_after(GArray *ticks, uint64_t ts_ns);
