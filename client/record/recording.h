/*
 * One run of `record`: it starts its sources, then the command; waits for a reason to end; stops
 * and saves the sources; and ends the command.
 */
#pragma once

#include "client/link/tracer.h"
#include "client/save/summary.h"

struct recording;

/* Each kind of source has this as its first member. */
struct source {
	/* Returns once data flows. */
	int (*start)(struct source *source, struct recording *recording, struct error *err);
	/* Called after anything has happened; may call recording_end(). */
	int (*watch)(struct source *source, struct recording *recording, struct error *err);
	int (*stop)(struct source *source, struct recording *recording, struct error *err);
	int (*save)(struct source *source, struct recording *recording, struct error *err);
	/* Optional: adds to the live line. */
	void (*describe)(struct source *source, struct recording *recording, char *text,
			 size_t size);
	/* After a failure has been reported, `failed` lets it say what can still be had. */
	void (*free)(struct source *source, struct recording *recording, bool failed);
};

enum {
	MAX_SOURCES = 2
};

struct recording {
	struct session *session;
	struct destination destination;
	struct summary summary;
	struct source *sources[MAX_SOURCES]; /* started in this order, and stopped in reverse */
	size_t source_count;
	uint64_t duration_ms; /* 0 for none */
	bool awaits_trigger;
	const char **argv; /* the command; argv[0] is NULL if there is none */
	struct remote_process command;
	/* Private. */
	bool ended, spares_command;
};

/*
 * The first reason stands. `as_planned` means that the user has what they asked for, so that a
 * command that still runs is ended; otherwise it is left to finish.
 */
void recording_end(struct recording *recording, const char *reason, bool as_planned);

/* Needs an open session and destination; closes the session. Returns the exit status. */
int recording_run(struct recording *recording);
void recording_deinit(struct recording *recording);
