#include "daemon/bus/callers.h"

#include <errno.h>
#include <uthash.h>

#include "daemon/bus/access.h"
#include "daemon/bus/loop.h"

#define MATCH "type='signal',sender='" DBUS_SERVICE_DBUS "',member='NameOwnerChanged'"

/* A connection to the bus. */
struct caller {
	UT_hash_handle hh;
	DBusPendingCall *question; /* for its credentials, until they are needed */
	DBusMessage *credentials;
	char name[];
};

void caller_token(const struct peer *peer, DBusMessage *message, char token[CALLER_TOKEN_SIZE])
{
	snprintf(token, CALLER_TOKEN_SIZE, "%s/%.40s", peer->id,
		 peer->service->server ? "" : dbus_message_get_sender(message) ?: "");
}

static struct caller *find(const struct peer *peer, const char *name)
{
	struct caller *caller;

	HASH_FIND_STR(peer->callers, name, caller);
	return caller;
}

static void add(struct peer *peer, const char *name)
{
	const size_t size = strlen(name) + 1;
	struct caller *caller;

	if (*name != ':' || find(peer, name) || !(caller = calloc(1, sizeof(*caller) + size)))
		return;
	memcpy(caller->name, name, size);
	caller->question = bus_ask_credentials(peer->connection, name);
	HASH_ADD_STR(peer->callers, name, caller);
}

static void caller_free(struct caller *caller)
{
	if (caller->question) {
		dbus_pending_call_cancel(caller->question);
		dbus_pending_call_unref(caller->question);
	}
	dbus_message_unrefp(&caller->credentials);
	free(caller);
}

void callers_forget(struct peer *peer)
{
	struct caller *caller = peer->callers;

	HASH_CLEAR(hh, peer->callers);
	while (caller)
		caller_free(TAKE_VALUE(caller, caller->hh.next));
}

int callers_list(struct peer *bus, struct error *err)
{
	CLEANUP(dbus_error_free) DBusError error = DBUS_ERROR_INIT;
	CLEANUP(dbus_message_unrefp) DBusMessage *question = bus_question_new("ListNames");
	CLEANUP(dbus_message_unrefp) DBusMessage *answer = NULL;
	char **names;
	int count;

	dbus_bus_add_match(bus->connection, MATCH, NULL);
	if (question)
		answer = dbus_connection_send_with_reply_and_block(
			bus->connection, question, DBUS_TIMEOUT_USE_DEFAULT, &error);
	if (!answer || !dbus_message_get_args(answer, &error, DBUS_TYPE_ARRAY, DBUS_TYPE_STRING,
					      &names, &count, DBUS_TYPE_INVALID))
		return error_set(err, EIO, "cannot list who is on the bus: %s",
				 error.message ?: "out of memory");
	for (int i = 0; i < count; i++)
		add(bus, names[i]);
	dbus_free_string_array(names);
	for (struct caller *each = bus->callers; each; each = each->hh.next)
		if (each->question)
			dbus_pending_call_block(each->question);
	return 0;
}

static bool is_connected(const struct service *service, const char *token)
{
	const size_t length = strcspn(token, "/");

	for (const struct peer *peer = service->peers; peer; peer = peer->next)
		if (token[length] && strlen(peer->id) == length &&
		    memcmp(peer->id, token, length) == 0)
			return service->server || find(peer, token + length + 1);
	return false;
}

void callers_review(struct service *service)
{
	for (struct capture *each = service->registry.captures; each; each = each->next)
		if (capture_is_running(each) && *each->manifest.caller &&
		    !is_connected(service, each->manifest.caller))
			capture_stop(each, "caller gone");
}

void callers_hear(struct peer *peer, DBusMessage *signal)
{
	const char *name, *old_owner, *new_owner;
	struct caller *gone;

	if (peer->service->server ||
	    !dbus_message_is_signal(signal, DBUS_INTERFACE_DBUS, "NameOwnerChanged") ||
	    !dbus_message_has_sender(signal, DBUS_SERVICE_DBUS) ||
	    !dbus_message_get_args(signal, NULL, DBUS_TYPE_STRING, &name, DBUS_TYPE_STRING,
				   &old_owner, DBUS_TYPE_STRING, &new_owner, DBUS_TYPE_INVALID))
		return;
	if (*new_owner) {
		add(peer, name);
	} else if ((gone = find(peer, name))) {
		HASH_DEL(peer->callers, gone);
		caller_free(gone);
		callers_review(peer->service);
	}
}

/* The bus answers in order, so whoever connected before a call is known when that is served. */
static bool may_hear(const struct service *service, struct caller *caller,
		     const struct capture *capture, struct identity *identity)
{
	struct error ignored;

	if (caller->question && dbus_pending_call_get_completed(caller->question)) {
		caller->credentials = dbus_pending_call_steal_reply(caller->question);
		dbus_pending_call_unref(TAKE(caller->question));
	}
	return caller->credentials &&
	       access_admit(service->settings, caller->credentials, identity, &ignored) == 0 &&
	       access_allows(*identity, capture, ACCESS_READ);
}

static void send_copy(const struct peer *peer, DBusMessage *signal, const char *destination)
{
	CLEANUP(dbus_message_unrefp) DBusMessage *copy = dbus_message_copy(signal);

	if (copy && dbus_message_set_destination(copy, destination))
		dbus_connection_send(peer->connection, copy, NULL);
}

void callers_tell(const struct service *service, const struct capture *capture, DBusMessage *signal,
		  DBusMessage *redacted)
{
	struct identity identity;

	for (const struct peer *peer = service->peers; peer; peer = peer->next) {
		/* Only root and our own user reach a private daemon. */
		if (service->server)
			send_copy(peer, signal, NULL);
		for (struct caller *each = peer->callers; each; each = each->hh.next)
			if (may_hear(service, each, capture, &identity))
				send_copy(peer, identity.is_feedback ? redacted : signal,
					  each->name);
	}
}
