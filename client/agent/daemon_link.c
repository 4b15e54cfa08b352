#include "client/agent/daemon_link.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "client/agent/private_state.h"
#include "client/protocol/message.h"
#include "client/util/program.h"
#include "dbus/names.h"

#define NO_DAEMON "no ringtapd is on the system bus"

enum {
	/* Large rings take a while to allocate on a slow device. */
	CALL_TIMEOUT_MS = 300000,
	PRIVATE_ATTEMPTS = 3,
};

static int call_error(struct daemon_link *daemon, const DBusError *error, struct error *err)
{
	daemon->needs_root = dbus_error_has_name(error, DBUS_ERROR_ACCESS_DENIED) && geteuid() != 0;
	if (dbus_error_has_name(error, DBUS_ERROR_ACCESS_DENIED))
		return error_set(err, EPERM,
				 "the bus refuses calls to ringtapd: use sudo, or join the group "
				 "'ringtap' and log in again");
	if (dbus_error_has_name(error, DBUS_ERROR_UNKNOWN_METHOD))
		return error_set(err, EIO, "this ringtapd is too old for that: %s", error->message);
	if (strncmp(error->name, TRACER_ERROR_PREFIX, strlen(TRACER_ERROR_PREFIX)) != 0)
		return error_set(err, EIO, "ringtapd did not answer: %s", error->message);
	return error_set(err, bus_error_code(error->name), "%s", error->message);
}

void daemon_disconnect(struct daemon_link *daemon)
{
	if (!daemon->connection)
		return;
	dbus_connection_close(daemon->connection);
	dbus_connection_unref(TAKE(daemon->connection));
}

/* Returns 1 if the daemon is there, and 0 if it or the bus is absent. */
static int connect_bus(struct daemon_link *daemon, struct error *err)
{
	CLEANUP(dbus_error_free) DBusError error = DBUS_ERROR_INIT;
	DBusConnection *bus = dbus_bus_get_private(DBUS_BUS_SYSTEM, NULL);

	if (!bus)
		return 0;
	daemon->connection = bus;
	dbus_connection_set_exit_on_disconnect(bus, FALSE);
	if (!dbus_bus_name_has_owner(bus, TRACER_NAME, NULL) &&
	    (daemon->starts_none ||
	     !dbus_bus_start_service_by_name(bus, TRACER_NAME, 0, NULL, &error))) {
		daemon_disconnect(daemon);
		if (daemon->starts_none ||
		    dbus_error_has_name(&error, DBUS_ERROR_SERVICE_UNKNOWN) ||
		    dbus_error_has_name(&error, DBUS_ERROR_NAME_HAS_NO_OWNER))
			return 0;
		return call_error(daemon, &error, err);
	}
	dbus_bus_add_match(bus, "type='signal',sender='" TRACER_NAME "'", NULL);
	dbus_bus_add_match(bus,
			   "type='signal',sender='" DBUS_SERVICE_DBUS "',member='NameOwnerChanged',"
			   "arg0='" TRACER_NAME "',arg2=''",
			   NULL);
	daemon->on_bus = true;
	return 1;
}

static int start_private(const char *state_dir, struct error *err)
{
	CLEANUP(freep) char *program = program_find_companion("ringtapd", "../sbin");
	CLEANUP(closep) int messages = memfd_create("messages", MFD_CLOEXEC);
	CLEANUP(closep) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	const char *argv[] = { program, "--private", state_dir ? "--state-dir" : NULL, state_dir,
			       NULL };
	char cause[800] = "";
	int status;

	if (!program)
		return error_set(err, ENOENT, NO_DAEMON ", and none is beside ringtap or on PATH");

	pid_t pid = fork();

	if (pid == 0) {
		/* It outlives us, and so must not hold ssh's streams or share our terminal. */
		setsid();
		signals_reset();
		dup2(nothing, STDIN_FILENO);
		dup2(nothing, STDOUT_FILENO);
		dup2(messages, STDERR_FILENO);
		close_from(STDERR_FILENO + 1);
		program_exec(argv);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return error_errno(err, "starting %s", program);
	if (status == 0)
		return 0;
	for (ssize_t size = pread(messages, cause, sizeof(cause) - 1, 0); size-- > 0;)
		if (cause[size] == '\n')
			cause[size] = cause[size + 1] ? ' ' : '\0';
	return error_set(err, EIO, NO_DAEMON ", and a private one did not start: %s",
			 *cause ? cause : "it crashed");
}

/* A daemon that is idle may leave between our connecting and our first call. */
static bool open_private(struct daemon_link *daemon, const char *path)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *pong = NULL, *ping = dbus_message_new_method_call(NULL, TRACER_PATH,
								       DBUS_INTERFACE_PEER, "Ping");
	char *escaped = dbus_address_escape_value(path);
	char address[3 * PATH_MAX];

	snprintf(address, sizeof(address), "unix:path=%s", escaped ?: "");
	dbus_free(escaped);
	daemon->connection = ping ? dbus_connection_open_private(address, NULL) : NULL;
	if (daemon->connection)
		pong = dbus_connection_send_with_reply_and_block(daemon->connection, ping,
								 CALL_TIMEOUT_MS, NULL);
	if (!pong)
		daemon_disconnect(daemon);
	return pong != NULL;
}

static int connect_private(struct daemon_link *daemon, struct error *err)
{
	struct private_state state;
	char path[PATH_MAX];

	daemon->needs_root = geteuid() != 0;
	if (daemon->needs_root)
		return error_set(err, EPERM,
				 NO_DAEMON ", and a private one needs root: use sudo, or install "
					   "the service");
	private_state_find(&state);
	snprintf(path, sizeof(path), "%s/" PRIVATE_SOCKET_NAME, state.run);
	/* If two clients start one at once, one fails and then finds the other's. */
	for (int attempt = 0, result = 0; !open_private(daemon, path); attempt++) {
		if (attempt == PRIVATE_ATTEMPTS || daemon->starts_none)
			return result ?: error_set(err, EIO, "cannot reach ringtapd at '%s'", path);
		if (result < 0)
			usleep(100000);
		result = start_private(*state.chosen ? state.chosen : NULL, err);
	}
	return 0;
}

static int connect_daemon(struct daemon_link *daemon, struct error *err)
{
	int found = connect_bus(daemon, err);

	if (found != 0)
		return found;
	return daemon->on_bus ? error_set(err, EIO, "ringtapd has left the system bus")
			      : connect_private(daemon, err);
}

int daemon_call(struct daemon_link *daemon, DBusMessage *call, DBusMessage **reply,
		struct error *err)
{
	CLEANUP(dbus_error_free) DBusError error = DBUS_ERROR_INIT;
	/* A copy has no serial number, so it gets one of this connection's. */
	CLEANUP(dbus_message_unrefp) DBusMessage *copy = dbus_message_copy(call);

	if (!daemon->connection && connect_daemon(daemon, err) < 0)
		return error_result(err);
	if (!copy || !dbus_message_set_destination(copy, TRACER_NAME))
		return error_set(err, ENOMEM, "out of memory");
	dbus_message_set_auto_start(copy, !daemon->starts_none);
	*reply = dbus_connection_send_with_reply_and_block(daemon->connection, copy,
							   CALL_TIMEOUT_MS, &error);
	return *reply ? 0 : call_error(daemon, &error, err);
}

int daemon_fd(const struct daemon_link *daemon)
{
	int fd;

	return daemon->connection && dbus_connection_get_unix_fd(daemon->connection, &fd) ? fd : -1;
}

DBusMessage *daemon_next_signal(struct daemon_link *daemon)
{
	DBusMessage *message;

	if (daemon->connection)
		dbus_connection_read_write(daemon->connection, 0);
	while (daemon->connection && (message = dbus_connection_pop_message(daemon->connection))) {
		bool closed = dbus_message_is_signal(message, DBUS_INTERFACE_LOCAL, "Disconnected");
		bool left =
			dbus_message_is_signal(message, DBUS_INTERFACE_DBUS, "NameOwnerChanged");

		if (dbus_message_get_type(message) == DBUS_MESSAGE_TYPE_SIGNAL &&
		    dbus_message_has_interface(message, TRACER_INTERFACE))
			return message;
		dbus_message_unref(message);
		if (closed)
			daemon_disconnect(daemon);
		if (closed || left)
			return dbus_message_new_signal(TRACER_PATH, TRACER_INTERFACE,
						       SIGNAL_DAEMON_GONE);
	}
	return NULL;
}
