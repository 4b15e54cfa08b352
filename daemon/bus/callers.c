#include "daemon/bus/callers.h"

#include "daemon/bus/loop.h"

/* A match for each name, since one for all would wake us whenever anything left the bus. */
#define MATCH                                                                                      \
	"type='signal',sender='" DBUS_SERVICE_DBUS "',member='NameOwnerChanged',arg0='%s',arg2=''"

static void make_token(const struct peer *peer, const char *name, char token[CALLER_TOKEN_SIZE])
{
	snprintf(token, CALLER_TOKEN_SIZE, "%s/%.40s", peer->id, name);
}

void caller_token(const struct peer *peer, DBusMessage *message, char token[CALLER_TOKEN_SIZE])
{
	make_token(peer, peer->service->server ? "" : dbus_message_get_sender(message) ?: "", token);
}

static bool stops_with(const struct capture *capture, const char *token)
{
	return capture_is_running(capture) && strcmp(capture->manifest.caller, token) == 0;
}

static void stop_captures_of(struct service *service, const char *token)
{
	for (struct capture *each = service->registry.captures; each; each = each->next)
		if (stops_with(each, token))
			capture_stop(each, "caller gone");
}

void callers_hear(struct peer *peer, DBusMessage *signal)
{
	char token[CALLER_TOKEN_SIZE];
	const char *name;

	if (dbus_message_is_signal(signal, DBUS_INTERFACE_DBUS, "NameOwnerChanged") &&
	    dbus_message_has_sender(signal, DBUS_SERVICE_DBUS) &&
	    dbus_message_get_args(signal, NULL, DBUS_TYPE_STRING, &name, DBUS_TYPE_INVALID)) {
		make_token(peer, name, token);
		stop_captures_of(peer->service, token);
	}
}

static void set_match(const struct peer *peer, const char *name, bool is_wanted)
{
	char rule[sizeof(MATCH) + CALLER_TOKEN_SIZE];

	snprintf(rule, sizeof(rule), MATCH, name);
	(is_wanted ? dbus_bus_add_match : dbus_bus_remove_match)(peer->connection, rule, NULL);
}

struct question {
	struct service *service;
	char token[CALLER_TOKEN_SIZE];
};

static void on_has_owner(DBusPendingCall *pending, void *context)
{
	CLEANUP(dbus_message_unrefp) DBusMessage *reply = dbus_pending_call_steal_reply(pending);
	const struct question *question = context;
	dbus_bool_t is_there;

	if (dbus_message_get_args(reply, NULL, DBUS_TYPE_BOOLEAN, &is_there, DBUS_TYPE_INVALID) &&
	    !is_there)
		stop_captures_of(question->service, question->token);
}

/* The caller may have left before the match was in place. */
static void watch(struct peer *peer, const char *name)
{
	CLEANUP(freep) struct question *question = calloc(1, sizeof(*question));

	if (!question || string_list_add(&peer->watched, name) < 0)
		return;
	set_match(peer, name, true);
	question->service = peer->service;
	make_token(peer, name, question->token);
	if (bus_ask_about(peer->connection, "NameHasOwner", name, on_has_owner, question, free))
		question = NULL;
}

static void forget_unneeded(struct peer *peer)
{
	for (size_t i = peer->watched.count; i-- > 0;) {
		const struct capture *capture = peer->service->registry.captures;
		char token[CALLER_TOKEN_SIZE];

		make_token(peer, peer->watched.items[i], token);
		while (capture && !stops_with(capture, token))
			capture = capture->next;
		if (capture)
			continue;
		set_match(peer, peer->watched.items[i], false);
		string_list_remove(&peer->watched, peer->watched.items[i]);
	}
}

static struct peer *peer_of(const struct service *service, const char *token)
{
	const size_t length = strcspn(token, "/");

	for (struct peer *peer = service->peers; peer; peer = peer->next)
		if (token[length] && strlen(peer->id) == length &&
		    memcmp(peer->id, token, length) == 0)
			return peer;
	return NULL;
}

void callers_review(struct service *service)
{
	for (struct capture *each = service->registry.captures; each; each = each->next) {
		const char *token = each->manifest.caller;
		struct peer *peer;

		if (!capture_is_running(each) || !*token)
			continue;
		peer = peer_of(service, token);
		if (!peer)
			capture_stop(each, "caller gone");
		else if (!service->server &&
			 !string_list_has(&peer->watched, strchr(token, '/') + 1))
			watch(peer, strchr(token, '/') + 1);
	}
	for (struct peer *peer = service->peers; peer; peer = peer->next)
		forget_unneeded(peer);
}
