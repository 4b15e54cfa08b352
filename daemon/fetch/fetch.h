/* One Fetch: plans a trace, hands out a pipe, and fills it, all off the event loop. */
#pragma once

#include <event2/event.h>

#include "daemon/fetch/subject.h"

struct fetch_request {
	uint64_t last_ms, max_bytes; /* 0 for no limit */
	bool compress;
	uint64_t reader_timeout_ms;
	enum redaction redaction;
	const char *policy_dir; /* lasts for ever */
};

struct fetch_report {
	int pipe; /* borrowed */
	struct interval interval;
	struct tally tally;
	uint64_t raw_size;
	bool is_compressed, is_redacted;
	struct string_list gaps;
};

/* Each is called exactly once, in this order, on the loop. */
struct fetch_observer {
	/* One of `report` and `err` is NULL. */
	void (*answer)(void *context, const struct fetch_report *report, const struct error *err);
	/* The fetch has been freed. */
	void (*ended)(void *context);
	void *context;
};

struct fetch;

/* Takes over the snapshot, even on failure, after which the observer is not called. */
int fetch_start(struct event_base *loop, struct snapshot *snapshot,
		const struct subject_facts *facts, const struct fetch_request *request,
		const struct fetch_observer *observer, struct fetch **out, struct error *err);
/* Ends it now. */
void fetch_abort(struct fetch *fetch);
