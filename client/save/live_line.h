/* One line of progress on standard error, shown only to someone at a terminal. */
#pragma once

#include <stdbool.h>

#include "common/util/macros.h"

bool live_line_is_visible(void);
/* Replaces the line. */
void live_line_show(const char *format, ...) PRINTF(1);
/* Call before printing anything else. */
void live_line_clear(void);
