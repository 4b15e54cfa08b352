/* Has libevent drive libdbus. Each function returns false or NULL when it has failed. */
#pragma once

#include <dbus/dbus.h>
#include <event2/event.h>
#include <stdbool.h>

bool loop_attach_connection(struct event_base *loop, DBusConnection *connection);
bool loop_attach_server(struct event_base *loop, DBusServer *server);

/* A call of a method of the bus itself. */
DBusMessage *bus_question_new(const char *method);
/* Asks the bus who is behind a name, without waiting. The result is the caller's to release. */
DBusPendingCall *bus_ask_credentials(DBusConnection *bus, const char *name);
