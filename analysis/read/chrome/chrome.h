/* Chrome's JSON: an array of events, or an object that may also hold ftrace text. */
#pragma once

#include "analysis/read/cursor.h"

extern const struct input_format chrome_format;
