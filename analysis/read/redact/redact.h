/* A trace of any format, seen through a redactor. */
#pragma once

#include "analysis/read/trace.h"
#include "common/redact/redactor.h"

/*
 * Replaces `*trace` by one that shows only what `level` leaves, and that owns the other. The window
 * is kept. `policy_dir` may be NULL. After a failure `*trace` is fit only for closing.
 */
int trace_redact(struct trace **trace, enum redaction level, const char *policy_dir,
		 struct error *err);
