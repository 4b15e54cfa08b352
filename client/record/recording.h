/*
 * One run of `record`: it starts its recorders, then the command; waits for a reason to end; stops
 * and saves the recorders; and ends the command.
 */
#pragma once

#include <limits.h>

#include "client/save/summary.h"

struct recording;

/* Each kind of recorder has this as its first member. Only `start` and `free` are required. */
struct recorder {
	/* Returns once data flows. */
	int (*start)(struct recorder *recorder, struct error *err);
	/* Called after anything has happened; may call recording_end(). */
	int (*watch)(struct recorder *recorder, struct error *err);
	int (*stop)(struct recorder *recorder, struct error *err);
	int (*save)(struct recorder *recorder, struct error *err);
	/* Adds to the live line. */
	void (*describe)(struct recorder *recorder, char *text, size_t size);
	/* After a failure has been reported: secures what can still be had. */
	void (*abandon)(struct recorder *recorder);
	void (*free)(struct recorder *recorder);
	struct recording *recording; /* set by recording_add() */
};

enum {
	MAX_RECORDERS = 2
};

/* It decides what becomes of the command, and the exit status. */
enum recording_state {
	RECORDING_RUNS,
	RECORDING_DONE,    /* the user has what they asked for, so we end the command */
	RECORDING_EARLY,   /* it ended sooner than that, so the command is left to finish */
	RECORDING_COMMAND, /* the command ended, or gets the user's signal: its status is ours */
	RECORDING_FAILED,
};

struct recording {
	struct session *session;
	struct destination destination;
	struct summary summary;
	uint64_t duration_ms; /* 0 for none */
	const char **argv;    /* the command; argv[0] is NULL if there is none */
	struct remote_process command;
	enum recording_state state;
	/* What `fetch` could still get from the device, were this run to fail. */
	struct {
		char name[NAME_MAX]; /* empty if there is nothing */
		uint64_t kept_ms;    /* 0 if it does not expire */
		bool has_copy;       /* the agent copies what perfetto or atrace writes */
	} rescue;
	/* Private. */
	struct recorder *recorders[MAX_RECORDERS];
	size_t recorder_count;
};

/* Takes it. They are started in this order, and stopped in reverse. */
void recording_add(struct recording *recording, struct recorder *recorder);
/* The first reason stands. */
void recording_end(struct recording *recording, const char *reason, enum recording_state state);
/* Sets `rescue`, and has the agent keep its copy under that name. Fails only with the session. */
int recording_keep_as(struct recording *recording, const struct keep_request *request,
		      uint64_t kept_ms, struct error *err);
/* For a trace that has no capture beside it: makes up the request's name. */
int recording_keep_alone(struct recording *recording, struct keep_request request,
			 struct error *err);
/* Deletes the copy of such a trace, once it is saved or has proved worthless. */
void recording_release_alone(struct recording *recording);

/* Needs an open session and destination; closes the session. Returns the exit status. */
int recording_run(struct recording *recording);
void recording_deinit(struct recording *recording);
