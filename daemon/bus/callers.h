/*
 * Who is connected. Signals are addressed to each connection that may hear them, whether or not it
 * has ever called; and a capture can ask to stop when its caller has gone.
 */
#pragma once

#include "daemon/bus/service.h"

/* A token names a caller for as long as its connection lasts, across a restart of the daemon too.
 */
void caller_token(const struct peer *peer, DBusMessage *message, char token[CALLER_TOKEN_SIZE]);

/* Learns who is on the bus, waiting for its answers. callers_hear() keeps that up to date. */
int callers_list(struct peer *bus, struct error *err);
/* Takes any signal. */
void callers_hear(struct peer *peer, DBusMessage *signal);
void callers_forget(struct peer *peer);

/* Stops the captures whose caller has gone. */
void callers_review(struct service *service);
/* Sends a signal to those who may fetch the capture. The feedback group gets `redacted`. */
void callers_tell(const struct service *service, const struct capture *capture, DBusMessage *signal,
		  DBusMessage *redacted);
