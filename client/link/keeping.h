/* The copy of perfetto's or atrace's output that the agent keeps on the device. */
#pragma once

#include "client/link/session.h"

int keeping_name(struct session *session, const struct keep_request *request, struct error *err);
/* These two fail only with the session: to have no such copy is no error. */
int keeping_find(struct session *session, const char *name, struct kept_status *status,
		 struct error *err);
int keeping_release(struct session *session, const char *name, struct kept_status *status,
		    struct error *err);
int keeping_fetch(struct session *session, const char *name, struct sink sink, struct error *err);
