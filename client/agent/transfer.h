/* Passes a fetched trace from the daemon's pipe to the client, and adds the names of samples. */
#pragma once

#include "client/protocol/link.h"

struct transfer {
	int fd;             /* not owned */
	bool compressed;    /* by the daemon, so that `size` is unknown */
	uint64_t size;      /* what the daemon promised */
	uint64_t max_bytes; /* the caller's limit, or 0 */
	bool redacted;      /* so its samples are to stay without names */
};

/* Sends MESSAGE_DATA and then MESSAGE_END, blocking. Fails if the daemon cut the trace short. */
int transfer_run(const struct transfer *transfer, struct link *link, struct error *err);
/* The same for a file, which passes as it is. */
int transfer_file(int fd, struct link *link, struct error *err);
