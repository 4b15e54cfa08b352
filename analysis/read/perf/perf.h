/* perf.data, as a file or from a pipe. */
#pragma once

#include "analysis/read/cursor.h"

extern const struct input_format perf_format;
