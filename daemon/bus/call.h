/* One method call, from its arrival until it is answered. */
#pragma once

#include "daemon/bus/access.h"

struct call {
	struct service *service;
	DBusConnection *connection;
	DBusMessage *message; /* NULL once it is answered */
	size_t bytes;
	const struct method *method;
	DBusMessageIter arguments; /* whose signature has been checked */
	struct identity caller;
	struct capture *capture; /* for the handler: the one that the first argument names */
	char token[CALLER_TOKEN_SIZE];

	DBusMessage *reply;
	DBusMessageIter results; /* appends to `reply` */

	/* For a Fetch, which lives on in service->fetches. */
	struct fetch *fetch;
	struct string_list missing; /* the capture's, which may be gone by the answer */
	struct call *prev, *next;
};

enum {
	CALL_GOES_ON = 1
};

struct method {
	const char *interface, *member, *signature;
	enum access access; /* checked before `handle` is called */
	/* Returns 0 once `results` are appended, or CALL_GOES_ON to answer and free it later. */
	int (*handle)(struct call *call, struct error *err);
};

/* Both end with a NULL member. */
extern const struct method tracer_methods[], standard_methods[];

void call_receive(struct peer *peer, DBusMessage *message);
/* Sends the results, or `failure` if there is one. */
void call_answer(struct call *call, const struct error *failure);
void call_free(struct call *call);

/* The next argument, which is a string. */
const char *call_next_text(struct call *call);
/* Turns the outcome of appending results into that of a handler. */
int call_appended(bool ok, struct error *err);

/* fetch_call.c */

extern const char *const fetch_option_keys[]; /* ends with NULL */

int fetch_call_handle(struct call *call, struct error *err);
void fetch_calls_abort(struct service *service);
