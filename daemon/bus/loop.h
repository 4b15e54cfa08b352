/* Has libevent drive libdbus. Each function returns false when it has failed. */
#pragma once

#include <dbus/dbus.h>
#include <event2/event.h>
#include <stdbool.h>

bool loop_attach_connection(struct event_base *loop, DBusConnection *connection);
bool loop_attach_server(struct event_base *loop, DBusServer *server);

/*
 * Calls a method of the bus itself, whose one argument is `name`, without waiting. On success
 * `context` is freed with `release` once there has been an answer, or never will be.
 */
bool bus_ask_about(DBusConnection *bus, const char *method, const char *name,
		   DBusPendingCallNotifyFunction answered, void *context, DBusFreeFunction release);
