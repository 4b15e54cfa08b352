/* Stops the captures that asked to stop with their caller, when that caller has gone. */
#pragma once

#include "daemon/bus/service.h"

/* A token names a caller for as long as its connection lasts, across a restart of the daemon too.
 */
void caller_token(const struct peer *peer, DBusMessage *message, char token[CALLER_TOKEN_SIZE]);
/* Brings what we watch in line with the running captures. */
void callers_review(struct service *service);
/* Takes any signal. */
void callers_hear(struct peer *peer, DBusMessage *signal);
