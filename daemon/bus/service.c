#include "daemon/bus/service.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <utlist.h>

#include "daemon/bus/call.h"
#include "daemon/bus/callers.h"
#include "daemon/bus/loop.h"
#include "daemon/util/log.h"
#include "daemon/util/supervisor.h"
#include "daemon/util/timer.h"
#include "dbus/names.h"

enum {
	RECONNECT_MS = 500,
	/* A private daemon waits this long for the client that started it, and then for another. */
	FIRST_CLIENT_MS = 20000,
	NEXT_CLIENT_MS = 100,
	MAX_MESSAGE_BYTES = 4 << 20,
};

static void peer_free(struct peer *peer)
{
	DL_DELETE(peer->service->peers, peer);
	callers_forget(peer);
	dbus_connection_close(peer->connection);
	dbus_connection_unref(peer->connection);
	free(peer);
}

static DBusHandlerResult on_message(DBusConnection *connection, DBusMessage *message, void *context)
{
	struct peer *peer = context;
	struct service *service = peer->service;

	if (dbus_message_is_signal(message, DBUS_INTERFACE_LOCAL, "Disconnected")) {
		dbus_connection_remove_filter(connection, on_message, peer);
		peer_free(peer);
		if (!service->server) {
			log_warning("the bus has gone; captures go on while we wait for it");
			timer_start(service->reconnect, RECONNECT_MS);
		}
		service_review_soon(service);
	} else if (dbus_message_get_type(message) == DBUS_MESSAGE_TYPE_SIGNAL) {
		callers_hear(peer, message);
	} else if (dbus_message_get_type(message) == DBUS_MESSAGE_TYPE_METHOD_CALL) {
		call_receive(peer, message);
	}
	return DBUS_HANDLER_RESULT_HANDLED;
}

/* Takes over the connection, even on failure. */
static bool add_peer(struct service *service, DBusConnection *connection, const char *id)
{
	struct peer *peer = calloc(1, sizeof(*peer));

	if (!peer) {
		dbus_connection_close(connection);
		dbus_connection_unref(connection);
		return false;
	}
	peer->service = service;
	peer->connection = connection;
	snprintf(peer->id, sizeof(peer->id), "%s", id);
	DL_APPEND(service->peers, peer);
	service_review_soon(service);
	if (loop_attach_connection(service->loop, connection) &&
	    dbus_connection_add_filter(connection, on_message, peer, NULL))
		return true;
	peer_free(peer);
	return false;
}

static int join_bus(struct service *service, struct error *err)
{
	CLEANUP(dbus_error_free) DBusError error = DBUS_ERROR_INIT;
	DBusConnection *bus = dbus_bus_get_private(DBUS_BUS_SYSTEM, &error);
	char *bus_id;
	bool is_added;

	if (!bus)
		return error_set(err, EIO, "cannot reach the system bus: %s", error.message);
	dbus_connection_set_exit_on_disconnect(bus, FALSE);
	if (dbus_bus_request_name(bus, TRACER_NAME, DBUS_NAME_FLAG_DO_NOT_QUEUE, &error) !=
	    DBUS_REQUEST_NAME_REPLY_PRIMARY_OWNER) {
		dbus_connection_close(bus);
		dbus_connection_unref(bus);
		return error_set(err, EIO, "cannot own " TRACER_NAME ": %s",
				 error.message ?: "another ringtapd has it");
	}
	bus_id = dbus_connection_get_server_id(bus);
	is_added = add_peer(service, bus, bus_id ?: "bus");
	dbus_free(bus_id);
	if (!is_added)
		return error_set(err, ENOMEM, "out of memory");
	if (callers_list(service->peers, err) == 0)
		return 0;
	peer_free(service->peers);
	return error_result(err);
}

static void on_reconnect(int fd UNUSED, short what UNUSED, void *context)
{
	struct service *service = context;
	struct error err;

	if (join_bus(service, &err) == 0)
		log_info("back on the bus");
	else
		timer_start(service->reconnect, RECONNECT_MS);
}

/* libdbus lets in only root and our own user. */
static void on_connection(DBusServer *server UNUSED, DBusConnection *connection, void *service)
{
	char id[48];

	snprintf(id, sizeof(id), "private-%" PRIu64, clock_now_ns(CLOCK_BOOTTIME));
	dbus_connection_set_max_message_size(connection, MAX_MESSAGE_BYTES);
	add_peer(service, dbus_connection_ref(connection), id);
}

static int listen_privately(struct service *service, struct error *err)
{
	CLEANUP(dbus_error_free) DBusError error = DBUS_ERROR_INIT;
	CLEANUP(freep) char *address = NULL;
	char *escaped = dbus_address_escape_value(service->settings->run_path);

	if (!escaped || asprintf(&address, "unix:path=%s/" PRIVATE_SOCKET_NAME, escaped) < 0)
		address = NULL;
	dbus_free(escaped);
	if (address && !(service->server = dbus_server_listen(address, &error)))
		return error_set(err, EIO, "cannot listen in %s: %s", service->settings->run_path,
				 error.message);
	if (!address ||
	    !dbus_server_set_auth_mechanisms(service->server,
					     (const char *[]){ "EXTERNAL", NULL }) ||
	    !loop_attach_server(service->loop, service->server))
		return error_set(err, ENOMEM, "out of memory");
	dbus_server_set_new_connection_function(service->server, on_connection, service, NULL);
	return 0;
}

static bool is_idle(const struct service *service)
{
	return registry_is_idle(&service->registry) && !service->fetches &&
	       !(service->server && service->peers);
}

static void on_idle(int fd UNUSED, short what UNUSED, void *context)
{
	struct service *service = context;

	if (is_idle(service))
		event_base_loopbreak(service->loop);
}

static void on_review(int fd UNUSED, short what UNUSED, void *context)
{
	struct service *service = context;

	callers_review(service);
	if (!is_idle(service))
		event_del(service->idle);
	else if (service->settings->idle_exit_ms)
		timer_start(service->idle, service->settings->idle_exit_ms);
	else if (service->server && !evtimer_pending(service->idle, NULL))
		timer_start(service->idle, NEXT_CLIENT_MS);
#ifdef __GLIBC__
	/* What a call needed for a moment would otherwise stay ours for days. */
	malloc_trim(0);
#endif
}

void service_review_soon(struct service *service)
{
	timer_start(service->review, 0);
}

/* Its arguments are `name`, `saved_name` unless that is NULL, and `reason`. */
static DBusMessage *new_signal(const char *member, const char *name, const char *saved_name,
			       const char *reason)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *signal = dbus_message_new_signal(TRACER_PATH, TRACER_INTERFACE, member);
	DBusMessageIter arguments;

	if (!signal)
		return NULL;
	dbus_message_iter_init_append(signal, &arguments);
	return message_append_text(&arguments, name) &&
			       (!saved_name || message_append_text(&arguments, saved_name)) &&
			       message_append_text(&arguments, reason)
		       ? TAKE(signal)
		       : NULL;
}

/* For those who may see the capture. */
static void emit(const struct service *service, const char *member, const char *name,
		 const char *saved_name, const char *reason)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *signal = new_signal(member, name, saved_name, reason);
	CLEANUP(dbus_message_unrefp)
	DBusMessage *redacted = new_signal(member, name, saved_name, "");
	const struct capture *capture = registry_find(&service->registry, saved_name ?: name);

	if (signal && redacted && capture)
		callers_tell(service, capture, signal, redacted);
}

static void on_stopped(void *service, const char *name, const char *reason)
{
	emit(service, "Stopped", name, NULL, reason);
}

static void on_saved(void *service, const char *name, const char *saved_name, const char *reason)
{
	emit(service, "Saved", name, saved_name, reason);
}

static void on_changed(void *service)
{
	service_review_soon(service);
}

int service_open(struct service *service, struct event_base *loop, const struct settings *settings,
		 struct error *err)
{
	*service = (struct service){
		.loop = loop,
		.settings = settings,
		.review = evtimer_new(loop, on_review, service),
		.reconnect = evtimer_new(loop, on_reconnect, service),
		.idle = evtimer_new(loop, on_idle, service),
	};
	if (!service->review || !service->reconnect || !service->idle)
		return error_set(err, ENOMEM, "out of memory");
	if (!settings->is_private)
		return join_bus(service, err);
	timer_start(service->idle, FIRST_CLIENT_MS);
	return listen_privately(service, err);
}

int service_start(struct service *service, int run_dir, struct error *err)
{
	const struct registry_observer observer = { on_stopped, on_saved, on_changed, service };

	return registry_init(&service->registry, service->loop, service->settings, run_dir,
			     &observer, err);
}

/* Once the name is given up, new calls start another daemon; those that came before are told. */
static void leave_bus(struct peer *peer)
{
	DBusConnection *bus = peer->connection;
	DBusMessage *message;

	dbus_bus_release_name(bus, TRACER_NAME, NULL);
	while ((message = dbus_connection_pop_message(bus))) {
		if (dbus_message_get_type(message) == DBUS_MESSAGE_TYPE_METHOD_CALL)
			call_receive(peer, message);
		dbus_message_unref(message);
	}
}

void service_close(struct service *service)
{
	service->is_leaving = true;
	supervisor_stopping();
	if (service->server) {
		dbus_server_disconnect(service->server);
		dbus_server_unref(service->server);
	}
	fetch_calls_abort(service);
	registry_deinit(&service->registry);
	while (service->peers) {
		if (!service->server)
			leave_bus(service->peers);
		/* A private client that reads nothing must not hold us up. */
		dbus_connection_read_write(service->peers->connection, 0);
		peer_free(service->peers);
	}
	timer_free(service->review);
	timer_free(service->reconnect);
	timer_free(service->idle);
}
