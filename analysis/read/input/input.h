/* Telling what a file is by its content. */
#pragma once

#include "analysis/read/cursor.h"

/* NULL if no format knows a file that starts with `head`. */
const struct input_format *input_format_of(struct span head);
/* Sets the error that says why such a file is not read. */
int input_refuse(struct span head, struct error *err);

/* Whether such a file may be a trace, or hold one. */
bool input_is_recognised(struct span head);
bool input_is_wrapped(struct span head);
/* Replaces `file`, which starts with `head` and is wrapped, by what it holds. */
int input_unwrap(struct trace *trace, struct span head, struct extent *file, struct error *err);
