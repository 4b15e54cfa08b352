/* The frames of slice triggers, from markers in atrace's syntax or gpuvis's. */
#pragma once

#include "daemon/sources/hitches/judge.h"

/* A marker that the thread `tid` wrote at the judge's present time. */
void slices_marker(struct judge *judge, uint32_t tid, const char *text);
