/* org.ringtap.Tracer1, on the system bus or on a private socket. */
#pragma once

#include "daemon/capture/capture.h"
#include "dbus/dict.h"

/* A connection: the one to the bus, or a private daemon's to one client. */
struct peer {
	struct service *service;
	DBusConnection *connection;
	/* Begins the token of each caller on it, and is never used for another connection. */
	char id[48];
	struct caller *callers; /* everyone on the bus, by name */
	struct peer *prev, *next;
};

struct service {
	struct event_base *loop;
	const struct settings *settings;
	struct registry registry;
	DBusServer *server; /* of a private daemon */
	struct peer *peers;
	struct call *fetches;
	size_t unanswered_bytes;
	struct event *review, *reconnect, *idle;
	bool is_leaving;
};

/* Takes the name, or listens. Calls wait until service_start() and the loop. */
int service_open(struct service *service, struct event_base *loop, const struct settings *settings,
		 struct error *err);
int service_start(struct service *service, int run_dir, struct error *err);
/* Ends the fetches, stops the captures and says so. */
void service_close(struct service *service);

/* Something has happened that bears on being idle, or on whose caller has gone. */
void service_review_soon(struct service *service);
