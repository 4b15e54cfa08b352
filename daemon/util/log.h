/* Messages for the administrator: on standard error, with priorities when that is the journal. */
#pragma once

#include <syslog.h>

#include "common/util/macros.h"

void log_init(void);
void log_message(int priority, const char *format, ...) PRINTF(2);

#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
