/* The events of a redacted trace. Private to redact/. */
#pragma once

#include "analysis/read/cursor.h"
#include "common/redact/redactor.h"

/* What becomes of one type of the original. */
struct kept_type {
	const struct event_type *type; /* in the redacted trace; NULL if it is dropped */
	enum treatment *treatments;    /* of a type from text, by field */
	const struct text_layout *layout;
};

/* Where an event is written anew. */
struct rewriter {
	struct redactor *redactor;
	GString *bytes;
	struct span values[LIMIT_FIELDS];
};

/* These make `event`, which is a copy of the original, point into the rewriter. */
void rewrite_text_event(struct rewriter *rewriter, const struct kept_type *kept,
			struct event *event);
void rewrite_chrome_event(struct rewriter *rewriter, struct event *event);

/* Appends what is left of `text` to the rewriter's bytes. */
void rewriter_add(struct rewriter *rewriter, enum treatment treatment, int32_t tid,
		  struct span text);
