/* Fetches a capture into a destination. */
#pragma once

#include "client/link/tracer.h"
#include "client/save/summary.h"

/* Shows progress, commits the destination and fills in the summary. */
int download(struct session *session, const char *name, const struct fetch_limits *limits,
	     struct destination *destination, struct summary *summary, struct error *err);
