#include "daemon/bus/loop.h"

#include "daemon/util/timer.h"
#include "dbus/dict.h"

static void free_event(void *event)
{
	timer_free(event);
}

static void on_watch(int fd UNUSED, short what, void *watch)
{
	dbus_watch_handle(watch, what & EV_READ ? DBUS_WATCH_READABLE : DBUS_WATCH_WRITABLE);
}

static void toggle_watch(DBusWatch *watch, void *loop UNUSED)
{
	if (dbus_watch_get_enabled(watch))
		event_add(dbus_watch_get_data(watch), NULL);
	else
		event_del(dbus_watch_get_data(watch));
}

static dbus_bool_t add_watch(DBusWatch *watch, void *loop)
{
	const short what = dbus_watch_get_flags(watch) & DBUS_WATCH_READABLE ? EV_READ : EV_WRITE;
	struct event *event =
		event_new(loop, dbus_watch_get_unix_fd(watch), what | EV_PERSIST, on_watch, watch);

	if (!event)
		return FALSE;
	dbus_watch_set_data(watch, event, free_event);
	toggle_watch(watch, loop);
	return TRUE;
}

static void remove_watch(DBusWatch *watch, void *loop UNUSED)
{
	dbus_watch_set_data(watch, NULL, NULL);
}

static void on_timeout(int fd UNUSED, short what UNUSED, void *timeout)
{
	dbus_timeout_handle(timeout);
}

static void toggle_timeout(DBusTimeout *timeout, void *loop UNUSED)
{
	if (dbus_timeout_get_enabled(timeout))
		timer_start(dbus_timeout_get_data(timeout), dbus_timeout_get_interval(timeout));
	else
		event_del(dbus_timeout_get_data(timeout));
}

static dbus_bool_t add_timeout(DBusTimeout *timeout, void *loop)
{
	struct event *event = event_new(loop, -1, EV_PERSIST, on_timeout, timeout);

	if (!event)
		return FALSE;
	dbus_timeout_set_data(timeout, event, free_event);
	toggle_timeout(timeout, loop);
	return TRUE;
}

static void remove_timeout(DBusTimeout *timeout, void *loop UNUSED)
{
	dbus_timeout_set_data(timeout, NULL, NULL);
}

/* Lives as long as its connection. */
struct dispatcher {
	DBusConnection *connection;
	struct event *due;
};

static void free_dispatcher(void *dispatcher)
{
	event_free(((struct dispatcher *)dispatcher)->due);
	free(dispatcher);
}

/* libdbus must not be called from here. A timer also gives the rings a turn between messages. */
static void on_status(DBusConnection *connection UNUSED, DBusDispatchStatus status,
		      void *dispatcher)
{
	if (status != DBUS_DISPATCH_COMPLETE)
		timer_start(((struct dispatcher *)dispatcher)->due, 0);
}

static void on_dispatch(int fd UNUSED, short what UNUSED, void *dispatcher)
{
	DBusConnection *connection =
		dbus_connection_ref(((struct dispatcher *)dispatcher)->connection);

	on_status(connection, dbus_connection_dispatch(connection), dispatcher);
	dbus_connection_unref(connection);
}

bool loop_attach_connection(struct event_base *loop, DBusConnection *connection)
{
	struct dispatcher *dispatcher = calloc(1, sizeof(*dispatcher));

	if (!dispatcher || !(dispatcher->due = evtimer_new(loop, on_dispatch, dispatcher))) {
		free(dispatcher);
		return false;
	}
	dispatcher->connection = connection;
	dbus_connection_set_dispatch_status_function(connection, on_status, dispatcher,
						     free_dispatcher);
	on_status(connection, dbus_connection_get_dispatch_status(connection), dispatcher);
	return dbus_connection_set_watch_functions(connection, add_watch, remove_watch,
						   toggle_watch, loop, NULL) &&
	       dbus_connection_set_timeout_functions(connection, add_timeout, remove_timeout,
						     toggle_timeout, loop, NULL);
}

bool loop_attach_server(struct event_base *loop, DBusServer *server)
{
	return dbus_server_set_watch_functions(server, add_watch, remove_watch, toggle_watch, loop,
					       NULL) &&
	       dbus_server_set_timeout_functions(server, add_timeout, remove_timeout,
						 toggle_timeout, loop, NULL);
}

DBusMessage *bus_question_new(const char *method)
{
	return dbus_message_new_method_call(DBUS_SERVICE_DBUS, DBUS_PATH_DBUS, DBUS_INTERFACE_DBUS,
					    method);
}

/* It has no timeout, which could expire unread while the daemon is stopped. */
DBusPendingCall *bus_ask_credentials(DBusConnection *bus, const char *name)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *question = bus_question_new("GetConnectionCredentials");
	DBusPendingCall *pending = NULL;

	if (question &&
	    dbus_message_append_args(question, DBUS_TYPE_STRING, &name, DBUS_TYPE_INVALID))
		dbus_connection_send_with_reply(bus, question, &pending, DBUS_TIMEOUT_INFINITE);
	return pending;
}
