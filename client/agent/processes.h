/* The programs that the agent runs for the client, one to a slot. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "client/agent/kept.h"
#include "client/protocol/link.h"

struct process {
	pid_t pid;       /* 0 unless it runs */
	bool foreground; /* it has the agent's terminal, streams and process group */
	int gate;        /* a held process waits for a byte on this pipe */
	int output[2];   /* pipes from its standard output and error */
};

struct processes {
	struct process slots[PROCESS_SLOTS];
	int exits;               /* a signalfd for SIGCHLD */
	struct kept copy;        /* of one program's standard output */
	struct process *copied;  /* that program, while more may come */
	struct string_list stop; /* these two are from its keep_request */
	int patience_ms;
	struct error why_no_copy;
};

enum {
	PROCESSES_POLL_COUNT = 1 + 2 * PROCESS_SLOTS
};

int processes_init(struct processes *all, struct error *err);
/* Completes a copy that has a name. Then ends those that still run, with SIGKILL if need be. */
void processes_deinit(struct processes *all);

int process_spawn(struct processes *all, uint8_t slot, const struct spawn_request *request,
		  struct error *err);
int processes_keep(struct processes *all, const struct keep_request *request, struct error *err);
void process_resume(struct process *process);
void process_kill(struct process *process, int signal_number);

/* Fills PROCESSES_POLL_COUNT entries; after poll(), the second sends what they hold. */
void processes_prepare_poll(const struct processes *all, struct pollfd *fds);
int processes_report(struct processes *all, const struct pollfd *fds, struct link *link,
		     struct error *err);
