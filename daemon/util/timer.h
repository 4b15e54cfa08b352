/* Arms a libevent timer, once or, if it is persistent, repeatedly. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

static inline int timer_start(struct event *timer, uint64_t ms)
{
	const struct timeval delay = { ms / 1000, ms % 1000 * 1000 };

	return event_add(timer, &delay);
}

/* Accepts NULL. */
static inline void timer_free(struct event *timer)
{
	if (timer)
		event_free(timer);
}
