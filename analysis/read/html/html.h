/* Both generations of systrace's page. */
#pragma once

#include "analysis/read/cursor.h"

extern const struct input_format html_format;
