#include "daemon/bus/call.h"

#include <errno.h>

#include "daemon/bus/callers.h"
#include "daemon/bus/loop.h"
#include "dbus/names.h"

/* libdbus stops reading, for every caller, while the messages that we hold come to 63 MiB. */
enum {
	MAX_CALL_BYTES = 1 << 20,
	MAX_UNANSWERED_BYTES = 16 << 20,
};

static void drop_messages(struct call *call)
{
	if (!call->message)
		return;
	call->service->unanswered_bytes -= call->bytes;
	dbus_message_unref(TAKE(call->message));
	dbus_message_unref(TAKE(call->reply));
}

void call_free(struct call *call)
{
	service_review_soon(call->service);
	drop_messages(call);
	dbus_connection_unref(call->connection);
	string_list_clear(&call->missing);
	free(call);
}

static void send_error(DBusConnection *connection, DBusMessage *message, const char *name,
		       const char *text)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *reply = dbus_message_new_error(message, name, NULL);
	DBusMessageIter results;

	if (!reply || dbus_message_get_no_reply(message))
		return;
	dbus_message_iter_init_append(reply, &results);
	if (message_append_text(&results, text))
		dbus_connection_send(connection, reply, NULL);
}

void call_answer(struct call *call, const struct error *failure)
{
	if (failure)
		send_error(call->connection, call->message, bus_error_name(failure->code),
			   failure->message);
	else if (!dbus_message_get_no_reply(call->message))
		dbus_connection_send(call->connection, call->reply, NULL);
	/* The reply may hold a pipe, which must be the reader's alone. */
	drop_messages(call);
}

const char *call_next_text(struct call *call)
{
	const char *text;

	dbus_message_iter_get_basic(&call->arguments, &text);
	dbus_message_iter_next(&call->arguments);
	return text;
}

int call_appended(bool ok, struct error *err)
{
	return ok ? 0 : error_set(err, ENOMEM, "out of memory for the reply");
}

static void finish(struct call *call, const struct error *failure)
{
	call_answer(call, failure);
	call_free(call);
}

/* All of a method's access, beyond being admitted. */
static int authorise(struct call *call, struct error *err)
{
	const enum access access = call->method->access;

	if (access == ACCESS_ANYONE)
		return 0;
	if (access == ACCESS_ADMITTED)
		return access_check_member(call->service->settings, call->caller, err);
	return access_find(call->service, call->caller, call_next_text(call), access,
			   &call->capture, err);
}

static void serve(struct call *call)
{
	struct error err;
	const int result = authorise(call, &err) ?: call->method->handle(call, &err);

	if (result != CALL_GOES_ON)
		finish(call, result < 0 ? &err : NULL);
}

static void on_credentials(DBusPendingCall *pending, void *context)
{
	CLEANUP(dbus_message_unrefp) DBusMessage *reply = dbus_pending_call_steal_reply(pending);
	struct call *call = *(struct call **)context;
	struct error err;

	*(struct call **)context = NULL;
	if (access_admit(call->service->settings, reply, &call->caller, &err) < 0)
		finish(call, &err);
	else
		serve(call);
}

/* When the bus goes away, libdbus drops the questions that are open without a word. */
static void free_waiting(void *context)
{
	struct call *call = *(struct call **)context;

	if (call)
		call_free(call);
	free(context);
}

/* The bus answers in order, so calls are still served in the order in which they came. */
static void identify(struct call *call)
{
	const char *sender = dbus_message_get_sender(call->message);
	struct call **waiting = NULL;
	DBusPendingCall *question;
	unsigned long uid;

	if (call->service->server && dbus_connection_get_unix_user(call->connection, &uid)) {
		call->caller.uid = uid;
		serve(call);
		return;
	}
	if (!call->service->server && sender && (waiting = malloc(sizeof(struct call *))) &&
	    (question = bus_ask_credentials(call->connection, sender))) {
		const bool is_asked = dbus_pending_call_set_notify(question, on_credentials,
								   waiting, free_waiting);

		*waiting = call;
		dbus_pending_call_unref(question);
		if (is_asked)
			return;
	}
	free(waiting);
	finish(call, &(struct error){ EAGAIN, "cannot tell who is calling; try again" });
}

static const struct method *find_in(const struct method *method, DBusMessage *message)
{
	const char *interface = dbus_message_get_interface(message);

	for (; method->member; method++)
		if (dbus_message_has_member(message, method->member) &&
		    (!interface || strcmp(interface, method->interface) == 0))
			return method;
	return NULL;
}

static size_t message_bytes(DBusMessage *message)
{
	char *copy;
	int size;

	if (!dbus_message_marshal(message, &copy, &size))
		return SIZE_MAX;
	dbus_free(copy);
	return size;
}

/* Returns NULL after saying what is wrong with the call. */
static const struct method *find_method(const struct peer *peer, DBusMessage *message, size_t bytes)
{
	const struct method *method =
		find_in(tracer_methods, message) ?: find_in(standard_methods, message);
	const char *name;
	char text[800];

	if (!dbus_message_has_path(message, TRACER_PATH) &&
	    !dbus_message_has_member(message, "Introspect")) {
		name = DBUS_ERROR_UNKNOWN_OBJECT;
		snprintf(text, sizeof(text), "the only object is " TRACER_PATH);
	} else if (!method) {
		name = DBUS_ERROR_UNKNOWN_METHOD;
		snprintf(text, sizeof(text), "there is no method %s in %s",
			 dbus_message_get_member(message),
			 dbus_message_get_interface(message) ?: TRACER_INTERFACE);
	} else if (!dbus_message_has_signature(message, method->signature)) {
		name = bus_error_name(EINVAL);
		snprintf(text, sizeof(text), "%s takes '%s', not '%s'", method->member,
			 method->signature, dbus_message_get_signature(message));
	} else if (bytes > MAX_CALL_BYTES) {
		name = bus_error_name(EINVAL);
		snprintf(text, sizeof(text), "a call may have at most %d bytes", MAX_CALL_BYTES);
	} else if (peer->service->unanswered_bytes + bytes > MAX_UNANSWERED_BYTES) {
		name = bus_error_name(EAGAIN);
		snprintf(text, sizeof(text), "too many calls are waiting; try again");
	} else if (peer->service->is_leaving) {
		name = bus_error_name(EAGAIN);
		snprintf(text, sizeof(text), "ringtapd is just stopping; try again");
	} else {
		return method;
	}
	send_error(peer->connection, message, name, text);
	return NULL;
}

void call_receive(struct peer *peer, DBusMessage *message)
{
	const size_t bytes = message_bytes(message);
	const struct method *method = find_method(peer, message, bytes);
	CLEANUP(freep) struct call *call = method ? calloc(1, sizeof(*call)) : NULL;

	if (!call || !(call->reply = dbus_message_new_method_return(message)))
		return;
	call->service = peer->service;
	call->connection = dbus_connection_ref(peer->connection);
	call->message = dbus_message_ref(message);
	call->method = method;
	call->bytes = bytes;
	call->service->unanswered_bytes += bytes;
	caller_token(peer, message, call->token);
	dbus_message_iter_init(message, &call->arguments);
	dbus_message_iter_init_append(call->reply, &call->results);
	if (method->access == ACCESS_ANYONE)
		serve(TAKE(call));
	else
		identify(TAKE(call));
}
