/* What a redacted trace may keep: the files of policy/, and a device's own. See docs/redaction.md.
 */
#pragma once

#include "common/redact/pattern.h"
#include "common/util/error.h"

#define REDACTION_POLICY_DIR SYSCONFDIR "/ringtap/redact.d"

enum treatment {
	TREAT_DROP,
	TREAT_UNREVIEWED, /* kept, but for what looks like an address; no policy says this */
	TREAT_NUMBER,     /* kept, unless it is a string */
	TREAT_TEXT,       /* kept: the kernel or a driver chose it */
	TREAT_ADDRESS,    /* of the kernel's code or data */
	TREAT_NAME,       /* of a thread, or made from one */
	TREAT_PROGRAM,    /* a command line or a path, of which the file's name is left */
	TREAT_PATH,       /* only its depth is left */
	TREAT_SECRET,     /* always a pseudonym, or for a number an id */
	TREAT_MARKER,     /* text as it is written to trace_marker */
	TREAT_SLICE,      /* the name in such a marker */
	TREAT_USER_STACK, /* call sites, of which the mappings are left */
};

/* Zeroed, it keeps nothing. */
struct redaction_policy {
	struct pattern_set names, slices;
	struct event_review *reviews;
	size_t review_count;
};

/* Reads the built-in files, then each *.conf of `dir`, which may be NULL or absent. */
int redaction_policy_load(struct redaction_policy *policy, const char *dir, struct error *err);
void redaction_policy_deinit(struct redaction_policy *policy);

/* An empty `system`, as text has for some events, matches any. */
bool redaction_policy_keeps(const struct redaction_policy *policy, const char *system,
			    const char *event);
/* The last word on a field stands. */
enum treatment redaction_policy_treatment(const struct redaction_policy *policy, const char *system,
					  const char *event, struct span field);
