/* The programs that the agent runs for the client, one to a slot. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "client/protocol/link.h"

struct process {
	pid_t pid;       /* 0 unless it runs */
	bool foreground; /* it has the agent's terminal, streams and process group */
	int gate;        /* a held process waits for a byte on this pipe */
	int output[2];   /* pipes from its standard output and error */
};

struct processes {
	struct process slots[PROCESS_SLOTS];
	int exits; /* a signalfd for SIGCHLD */
};

enum {
	PROCESSES_POLL_COUNT = 1 + 2 * PROCESS_SLOTS
};

int processes_init(struct processes *all, struct error *err);
/* Ends those that still run: SIGTERM, and SIGKILL if that is not enough. */
void processes_deinit(struct processes *all);

/* `request` is the payload of MESSAGE_SPAWN. */
int process_spawn(struct process *process, json_object *request, struct error *err);
void process_resume(struct process *process);
void process_kill(struct process *process, int signal_number);

/* Fills PROCESSES_POLL_COUNT entries; after poll(), the second sends what they hold. */
void processes_prepare_poll(const struct processes *all, struct pollfd *fds);
int processes_report(struct processes *all, const struct pollfd *fds, struct link *link,
		     struct error *err);
