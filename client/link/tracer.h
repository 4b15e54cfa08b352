/*
 * The daemon's methods and signals, over a session. Members have the names of the D-Bus interface's
 * keys. A reply's `json` owns its texts, and has every key that the daemon sent, for --json.
 * Start each struct from zeroes.
 */
#pragma once

#include "client/link/session.h"
#include "common/options/options.h"

struct start_report {
	json_object *json;
	const char *name;
	struct string_list missing, warnings;
	uint64_t kept_ms;
};

int tracer_start(struct session *session, const struct capture_options *options,
		 struct start_report *report, struct error *err);
void start_report_deinit(struct start_report *report);

struct capture_status {
	json_object *json;
	const char *name, *state, *mode, *reason, *save_error, *parent;
	uint64_t uid, held_bytes, held_ms, events, lost, evicted, expires_ms;
	uint64_t saved_at_ms, dropped_saves, skipped_hits;
	bool running, saving;
	struct string_list gaps;
};

/* These replace what `status` held. ENOENT if there is no such capture. */
int tracer_status(struct session *session, const char *name, struct capture_status *status,
		  struct error *err);
int tracer_stop(struct session *session, const char *name, struct capture_status *status,
		struct error *err);
void capture_status_deinit(struct capture_status *status);

struct event_set_status {
	const char *name, *description;
	struct string_list available, missing;
};

/* Has `captures` or `sets`. */
struct listing {
	json_object *json;
	size_t count;
	struct capture_status *captures;
	struct event_set_status *sets;
};

/* `names` ends with NULL. With none, all are listed. */
int tracer_list_captures(struct session *session, const char *const *names, struct listing *listing,
			 struct error *err);
int tracer_list_sets(struct session *session, const char *const *names, struct listing *listing,
		     struct error *err);
void listing_deinit(struct listing *listing);

struct last_boot_support {
	bool is_ready;
	char boot_arguments[160]; /* empty if the kernel cannot do it */
};

int tracer_last_boot_support(struct session *session, struct last_boot_support *support,
			     struct error *err);

/* Also deletes the agent's copy of that name. */
int tracer_release(struct session *session, const char *name, struct error *err);
/* For Mark and Trigger. */
int tracer_tell(struct session *session, const char *method, const char *name, const char *text,
		struct error *err);

/* 0 is no limit. */
struct fetch_limits {
	uint64_t last_ms;
	uint64_t max_bytes;
	bool compressed; /* by the daemon, so that max_bytes counts compressed bytes */
	bool redact;
};

struct fetch_report {
	uint64_t start_ns, end_ns, events, lost, evicted;
	uint64_t size;                    /* 0 if unknown */
	struct string_list gaps, missing; /* the caller clears them */
	bool redacted;
	bool states_missing; /* an older daemon does not */
};

/* Follow it with session_receive(). */
int tracer_fetch(struct session *session, const char *name, const struct fetch_limits *limits,
		 struct fetch_report *report, struct error *err);

struct daemon_signal {
	json_object *json;
	enum {
		DAEMON_SAID_OTHER,
		DAEMON_GONE,
		DAEMON_STOPPED,
		DAEMON_SAVED
	} kind;
	const char *name, *saved_name, *reason;
};

/* Replaces `signal` with the oldest that has arrived. With none, it empties it and returns false.
 */
bool tracer_next_signal(struct session *session, struct daemon_signal *signal);
void daemon_signal_deinit(struct daemon_signal *signal);
