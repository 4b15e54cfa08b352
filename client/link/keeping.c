#include "client/link/keeping.h"

int keeping_name(struct session *session, const struct keep_request *request, struct error *err)
{
	return session_ask(session, MESSAGE_KEEP, 0, keep_request_json(request), NULL, err);
}

static int ask(struct session *session, enum message_type type, const char *name,
	       struct kept_status *status, struct error *err)
{
	CLEANUP(json_object_putp) json_object *results = NULL;
	const struct keep_request request = { .name = name };
	const int result =
		session_ask(session, type, 0, keep_request_json(&request), &results, err);

	*status = kept_status_parse(list_item(results, 0));
	return result;
}

/* An agent that is too old for the request keeps nothing. */
int keeping_find(struct session *session, const char *name, struct kept_status *status,
		 struct error *err)
{
	const int result = ask(session, MESSAGE_FIND_KEPT, name, status, err);

	return session->broken ? result : 0;
}

int keeping_release(struct session *session, const char *name, struct kept_status *status,
		    struct error *err)
{
	const int result = ask(session, MESSAGE_RELEASE_KEPT, name, status, err);

	return session->broken ? result : 0;
}

int keeping_fetch(struct session *session, const char *name, struct sink sink, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list warnings = { 0 };
	struct kept_status status;

	return ask(session, MESSAGE_FETCH_KEPT, name, &status, err)
		       ?: session_receive(session, sink, &warnings, err);
}
