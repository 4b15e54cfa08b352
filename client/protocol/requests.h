/* What the client asks of the agent itself, and its form in a message. */
#pragma once

#include "client/protocol/fields.h"

enum {
	/* How long a kept trace lasts if it has no capture to go by. */
	KEPT_ALONE_MS = 3600 * 1000
};

enum output_copy {
	COPY_NONE,
	COPY_TEMPORARY,
	COPY_LASTING, /* where it survives a reboot */
};

struct spawn_request {
	const char *const *argv;
	const char *input;     /* its standard input, or NULL */
	bool hold;             /* it gets its pid, but waits for MESSAGE_RESUME */
	bool foreground;       /* on this machine only: it has our terminal, streams and signals */
	bool stdout_to_stderr; /* in the foreground */
	enum output_copy copy; /* of its standard output, for MESSAGE_KEEP; one to a connection */
};

enum kept_kind {
	KEPT_NONE,
	KEPT_BESIDE,   /* Perfetto's trace, which goes with ringtapd's capture of the same name */
	KEPT_PERFETTO, /* this and the next stand alone */
	KEPT_ATRACE,
};

/* Names the copy, which then outlives the connection. A later request renames it. */
struct keep_request {
	const char *name;
	enum kept_kind kind;
	const char *const *stop; /* a command that makes the program finish; NULL for SIGINT */
	uint64_t patience_ms;    /* if set, it must finish by itself, and may be silent this long */
};

struct kept_status {
	enum kept_kind kind;
	bool growing; /* its program may still write */
	uint64_t size;
};

static inline bool kept_is_alone(enum kept_kind kind)
{
	return kind > KEPT_BESIDE;
}

/* What the parsers give points into `json` and `words`. */
json_object *spawn_request_json(const struct spawn_request *request);
struct spawn_request spawn_request_parse(json_object *json, struct string_list *words);
json_object *keep_request_json(const struct keep_request *request);
struct keep_request keep_request_parse(json_object *json, struct string_list *words);
json_object *kept_status_json(const struct kept_status *status);
struct kept_status kept_status_parse(json_object *json);
