/*
 * The agent's connection to ringtapd: the one on the system bus, or, where there is none, a private
 * one on a socket, started if need be. It is made at the first call, and again after a loss.
 */
#pragma once

#include "dbus/dict.h"

/* Start from zeroes. */
struct daemon_link {
	DBusConnection *connection;
	bool starts_none; /* its user may set this: only a daemon that runs already will do */
	bool on_bus;      /* once true it stays so, since the captures are there */
	bool needs_root;  /* a call was refused for who we are */
};

/* Blocks. An error reply becomes an error, with bus_error_code(). */
int daemon_call(struct daemon_link *daemon, DBusMessage *call, DBusMessage **reply,
		struct error *err);
/* What to poll for signals, or -1. */
int daemon_fd(const struct daemon_link *daemon);
/* Does not block. Losing the daemon gives a signal of our own, SIGNAL_DAEMON_GONE. */
DBusMessage *daemon_next_signal(struct daemon_link *daemon);
void daemon_disconnect(struct daemon_link *daemon);
