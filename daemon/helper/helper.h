/*
 * The helper process does what needs CAP_SYS_PTRACE, which the daemon must not have beside
 * CAP_DAC_OVERRIDE, and what parses other people's files. See docs/security.md.
 *
 * It cannot pass a closed home folder, so a second process, the opener, opens libraries for it.
 *
 * Both only fork. Each `struct worker` is a child of one, which serves one socket
 * until that closes, so one that crashes or hangs is simply replaced.
 */
#pragma once

#include <stdbool.h>

#include "daemon/helper/operations.h"

struct helper_settings {
	bool has_sandbox;
	bool is_silent; /* does not hold standard error open */
};

/*
 * Forks the helper, and takes CAP_SYS_PTRACE from this process for good. Call it first of all: the
 * helper gets a copy of the memory and the descriptors. It ends when this process does.
 */
int helper_start(const struct helper_settings *settings, struct error *err);

/* For one thread at a time. Its process is made when first needed. */
struct worker {
	int socket;
	bool has_greeted;
	bool is_suspect; /* we have waited in vain, and do not wait again before a greeting */
	unsigned int patience_ms; /* if not 0, no wait is longer */
};

#define WORKER_INIT                                                                                \
	{                                                                                          \
		.socket = -1                                                                       \
	}

/* Has the process end. The worker can be used again. */
void worker_close(struct worker *worker);

/*
 * Waits for the answer, no longer than the operation's limit. `request` and `answer` are of the
 * operation's types. Fails with EAGAIN if no worker answered, and otherwise as the operation does.
 */
int worker_ask(struct worker *worker, enum operation_id id, const struct parcel *request,
	       struct parcel *answer, struct error *err);

/* The same in steps, for a caller that cannot wait. The first returns false if nobody was asked. */
bool worker_send(struct worker *worker, enum operation_id id, const struct parcel *request);
bool worker_has_answered(const struct worker *worker, unsigned int within_ms);
/* Only once it has answered. */
int worker_receive(struct worker *worker, enum operation_id id, struct parcel *answer,
		   struct error *err);
