/*
 * A digest is what `ringtap hitches` keeps of one save: a JSON array with an object for each hitch,
 * which has the keys of docs/background.md.
 */
#pragma once

#include <json-c/json.h>

#include "analysis/read/trace.h"

/* What the trace does not say of its save. Any of it may be NULL. */
struct save_facts {
	const char *name, *reason;
	const char *command;      /* that opens it */
	const char *trace, *page; /* files beside the digest */
	uint64_t saved_at_ms;     /* wall-clock time; 0 if unknown */
};

/* A save without a late frame, as of a GPU's fault, gets one row that has no cause. */
int digest_make(struct trace *trace, const struct save_facts *facts, struct json_object **digest,
		struct error *err);
