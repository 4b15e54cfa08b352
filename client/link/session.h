/*
 * One connection to a device's agent, local or remote. While it is open, SIGINT, SIGTERM, SIGHUP
 * and SIGUSR1 are blocked and read here; a wait that one of them ends fails with EINTR. They stay
 * blocked afterwards, so that a late one cannot cut a file short.
 */
#pragma once

#include <dbus/dbus.h>

#include "client/link/device_shell.h"
#include "client/link/transport.h"
#include "client/protocol/link.h"
#include "client/protocol/requests.h"

enum {
	WAIT_FOR_EVER = -1
};

/* Takes data as it arrives. A failure breaks the session. */
struct sink {
	int (*write)(void *context, const void *data, size_t size, struct error *err);
	void *context;
};

/* A program on the device. The caller sets `output` or `sink`, and owns what they point to. */
struct remote_process {
	FILE *output[2];  /* where its standard output and error go; NULL discards */
	struct sink sink; /* takes its standard output instead */
	pid_t pid;        /* 0 until it has started */
	bool exited;
	int status;
};

struct session {
	const struct target *target;
	/*
	 * With this set, the first signal is only noted, and only a later Ctrl-C ends a wait. A
	 * closing terminal and timeout(1) both send their signal twice.
	 */
	bool defers_signals;
	int stop_signal;       /* the first one, or 0 */
	bool stop_by_terminal; /* so a foreground program got it too */
	json_object *signals;  /* the daemon's, oldest first, as in MESSAGE_SIGNAL */
	bool broken;           /* no further request can succeed */
	/* Private. */
	struct transport transport;
	struct link link;
	struct device_shell shell;
	int signal_fd;
	int64_t stop_ms;
	struct remote_process *processes[PROCESS_SLOTS];
	json_object *answer;
	uint8_t answer_type;
	struct sink sink;
};

int session_open(struct session *session, const struct target *target, struct error *err);
/* The agent ends the programs that still run. Suits CLEANUP on a zeroed struct. */
void session_close(struct session *session);

/* Handles what arrives next, or nothing once `timeout_ms` has passed. */
int session_step(struct session *session, int timeout_ms, struct error *err);

/* `results` is the array of the reply's arguments, and may be NULL. A D-Bus error sets a code. */
int session_call(struct session *session, DBusMessage *call, json_object **results,
		 struct error *err);
/* The same for a request to the agent itself. Takes `request`. */
int session_ask(struct session *session, enum message_type type, uint8_t slot, json_object *request,
		json_object **results, struct error *err);
/* After a reply that data follows: passes all of it to `sink`, and adds to `warnings`. */
int session_receive(struct session *session, struct sink sink, struct string_list *warnings,
		    struct error *err);

/* `process` must last until it has exited or the session is closed. */
int session_spawn(struct session *session, const struct spawn_request *request,
		  struct remote_process *process, struct error *err);
int session_resume(struct session *session, struct remote_process *process, struct error *err);
int session_kill(struct session *session, struct remote_process *process, int signal_number,
		 struct error *err);
/* Waits for its exit; ETIMEDOUT if it still runs. */
int session_wait(struct session *session, struct remote_process *process, int timeout_ms,
		 struct error *err);
/* Sends the signal, and SIGKILL after `grace_ms`. Afterwards `process` is out of use, always. */
int session_end(struct session *session, struct remote_process *process, int signal_number,
		int grace_ms, struct error *err);
