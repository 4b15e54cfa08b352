/*
 * Tells a silent link from an idle one. A thread sends MESSAGE_BEAT and counts what arrives, since
 * either side may be busy or blocked for minutes. It takes no lock that a forked child could need.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "common/util/error.h"

struct pulse {
	/* Its user may set these two at any time. */
	atomic_bool beats;   /* the other side understands beats */
	atomic_bool listens; /* the other side is bound to say something */
	/* For the link. */
	pthread_mutex_t sending;
	atomic_size_t bytes_read;
	int silence; /* becomes readable, for good, 24 to 28 s after the last byte came */
	/* Private. */
	pthread_t thread;
	int in, out, stop;
};

/* Makes `out` non-blocking. */
int pulse_start(int in, int out, struct pulse **started, struct error *err);
/* Before the descriptors are closed. Takes NULL. */
void pulse_stop(struct pulse *pulse);

/* Sends a beat now, unless something else is on its way. */
void pulse_beat(struct pulse *pulse);
bool pulse_found_silence(const struct pulse *pulse);
