/* What we tell whoever started us: systemd, or the parent that waits for a private daemon. */
#pragma once

#include <event2/event.h>

#include "common/util/error.h"

/* Returns in a child. The parent exits with 0 once the child is ready, or with 1 if it fails. */
int supervisor_detach(struct error *err);
/* Also feeds systemd's watchdog from `loop`, so that a loop that hangs is restarted. */
void supervisor_ready(struct event_base *loop);
void supervisor_stopping(void);
