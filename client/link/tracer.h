/* The daemon's methods, over a session. Results are JSON, with the keys of the D-Bus interface. */
#pragma once

#include "client/link/session.h"
#include "common/options/options.h"

/* For a method whose arguments are none, `name`, or `name` and `text`. `result` may be NULL. */
int tracer_call(struct session *session, const char *method, const char *name, const char *text,
		json_object **result, struct error *err);
/* The report also has the key "name". */
int tracer_start(struct session *session, const struct capture_options *options,
		 json_object **report, struct error *err);
/* ENOENT if there is no such capture. */
int tracer_status(struct session *session, const char *name, json_object **status,
		  struct error *err);

/* 0 is no limit. */
struct fetch_limits {
	uint64_t last_ms;
	uint64_t max_bytes;
	bool compressed; /* by the daemon, so that max_bytes counts compressed bytes */
};

/* Follow it with session_receive(). */
int tracer_fetch(struct session *session, const char *name, const struct fetch_limits *limits,
		 json_object **report, struct error *err);

/* The device may send anything, so these give "", 0 or NULL for what is absent or mistyped. */
const char *field_text(json_object *object, const char *key);
uint64_t field_number(json_object *object, const char *key);
bool field_flag(json_object *object, const char *key);
size_t list_length(json_object *list);
json_object *list_item(json_object *list, size_t index);
const char *list_text(json_object *list, size_t index);
